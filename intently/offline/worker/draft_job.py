"""The replay of a draft as a job. Its result names no visitor."""

from intently.app.jobs.draft import DraftRequest
from intently.app.jobs.job import RESULT
from intently.offline.progress import Report
from intently.offline.replay.draft import replay_draft
from intently.storage.database.jobs import Jobs, StoredJob


def run(jobs: Jobs, job: StoredJob) -> None:
    saved = "", 0.0

    def advance(stage: str, _done: int, _total: int, share: float) -> None:
        nonlocal saved
        if saved != (reached := (stage, round(share, 2))):
            jobs.advance(job, *(saved := reached))

    jobs.advance(job, "Loading the log", 0)
    asked = DraftRequest.model_validate_json(job.request)
    result = replay_draft(jobs.storage, asked, Report(advance, start=0.05, end=0.99))
    with jobs.storage.scratch() as folder:
        (folder / RESULT).write_text(result.model_dump_json(), encoding="utf-8")
        jobs.finish(job, folder)
