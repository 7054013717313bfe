"""A training as a job."""

import json

from intently.app.jobs.job import RESULT, TrainingRequest
from intently.offline.train.publish import train_and_publish
from intently.storage.database.jobs import Jobs, StoredJob

# Where the two long stages begin and end, roughly.
_SHARES = {"Learning auto": (0.05, 0.5), "BPR": (0.6, 0.9)}


def run(jobs: Jobs, job: StoredJob) -> None:
    def report(stage: str, done: int, total: int) -> None:
        start, end = _SHARES.get(stage, (0, 0))
        jobs.advance(job, stage, round(start + (end - start) * done / max(total, 1), 3))

    asked = TrainingRequest.model_validate_json(job.request)
    snapshot_id, summary = train_and_publish(
        jobs.storage, report, force=asked.force, rollbacks=asked.rollbacks
    )
    result = {"snapshot": snapshot_id, **summary.model_dump(mode="json")}
    with jobs.storage.scratch() as folder:
        (folder / RESULT).write_text(json.dumps(result), encoding="utf-8")
        jobs.finish(job, folder)
