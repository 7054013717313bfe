"""Take erased people out of saved replays. It loads polars only when it has work."""

from contextlib import closing, suppress

from intently.app.jobs.job import CASES
from intently.settings import Settings
from intently.storage.database.archive import erasures_mark
from intently.storage.database.erasures import Erasures, read_erasures
from intently.storage.database.jobs import Jobs

_CHECKED = "erasures.txt"  # beside a replay's cases: the erasures that they were last checked for


def erase_from_replays(settings: Settings) -> None:
    """Returns once no replay's cases or report hold anyone who was erased before the call."""
    if not (mark := erasures_mark(read_erasures(settings)).encode()):
        return
    with closing(Jobs(settings)) as jobs, closing(Erasures(settings)) as erasures:
        for job_id in jobs.with_file(CASES):
            checked = jobs.results(job_id) / _CHECKED
            if not (checked.exists() and checked.read_bytes() == mark):
                _erase_from(jobs, job_id, erasures)
                with suppress(FileNotFoundError):  # the job has been deleted
                    checked.write_bytes(mark)


def _erase_from(jobs: Jobs, job_id: str, erasures: Erasures) -> None:
    import polars as pl

    try:
        people = pl.read_parquet(jobs.results(job_id) / CASES, columns=["visitor_id"]).to_series()
        if any(erasures.times(people.unique().to_list())):
            from intently.offline.replay.saved import save_again  # its charts are slow to load

            save_again(jobs, job_id, erasures)
    except (FileNotFoundError, ValueError, pl.exceptions.PolarsError):
        jobs.delete(job_id)  # it is damaged, and may hold them
