"""A training as a job."""

import json

from intently.app.jobs.job import RESULT, TrainingRequest
from intently.offline.progress import Report
from intently.offline.train.publish import ROLLED_BACK, train_and_publish
from intently.storage.database.jobs import Jobs, StoredJob


def run(jobs: Jobs, job: StoredJob) -> None:
    def advance(stage: str, _done: int, _total: int, share: float) -> None:
        jobs.advance(job, stage, round(share, 3))

    report = Report(advance, start=0.05, end=0.95)  # checks come before, and publishing after
    request = TrainingRequest.model_validate_json(job.request)
    snapshot_id, summary = train_and_publish(
        jobs.storage, report, force=request.force, rollbacks=request.rollbacks
    )
    promoted = ROLLED_BACK not in summary.notes
    result = {"snapshot": snapshot_id, "promoted": promoted, **summary.model_dump(mode="json")}
    with jobs.storage.scratch() as folder:
        (folder / RESULT).write_text(json.dumps(result), encoding="utf-8")
        jobs.finish(job, folder)
