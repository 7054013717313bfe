"""Take erased people out of saved replays. It loads polars only when it has work."""

from intently.app.jobs.job import CASES
from intently.core.erasures import Erasures
from intently.storage.database.erasures import read_erasures
from intently.storage.database.jobs import Jobs, StoredJob
from intently.storage.storage import Storage


def erase_from_replays(storage: Storage) -> None:
    """Returns once no replay's cases or report hold anyone who was erased before the call."""
    jobs, erasures = Jobs(storage), read_erasures(storage)

    def is_behind(job: StoredJob) -> bool:
        return job.status == "done" and job.erasures < erasures.version

    # Another process may rewrite one meanwhile, for an earlier erasure.
    while behind := list(filter(is_behind, jobs.latest("replay"))):
        for job in behind:
            _erase_from(jobs, job, erasures)
        jobs.delete_unneeded()


def _erase_from(jobs: Jobs, job: StoredJob, erasures: Erasures) -> None:
    import polars as pl

    try:
        people = pl.read_parquet(jobs.result(job, CASES), columns=["visitor_id"]).to_series()
        if any(erasures.times(people.unique().to_list())):
            from intently.offline.replay.saved import save_again  # its charts are slow to load

            save_again(jobs, job)
        else:
            jobs.checked(job, erasures)
    except (FileNotFoundError, ValueError, pl.exceptions.PolarsError):
        jobs.delete(job)  # it is damaged, and may hold them
