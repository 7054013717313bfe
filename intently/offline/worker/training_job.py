"""A training as a job."""

import json

from intently.app.jobs.job import RESULT, TrainingRequest
from intently.offline.train.publish import train_and_publish
from intently.settings import Settings
from intently.storage.database.jobs import Jobs

# Where the two long stages begin and end, roughly.
_SHARES = {"Learning auto": (0.05, 0.5), "BPR": (0.6, 0.9)}


def run(settings: Settings, jobs: Jobs, job_id: str, request: str) -> None:
    def report(stage: str, done: int, total: int) -> None:
        start, end = _SHARES.get(stage, (0, 0))
        jobs.advance(job_id, stage, round(start + (end - start) * done / max(total, 1), 3))

    asked = TrainingRequest.model_validate_json(request)
    snapshot_id, summary = train_and_publish(
        settings, report, force=asked.force, scheduled=asked.scheduled
    )
    result = {"snapshot": snapshot_id, **summary.model_dump(mode="json")}
    (jobs.results(job_id) / RESULT).write_text(json.dumps(result), encoding="utf-8")
