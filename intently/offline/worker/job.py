"""The process of one job."""

import logging
import os
import signal
from contextlib import closing, suppress
from importlib import import_module
from pathlib import Path

from intently.app.jobs.job import Kind
from intently.app.json_log import log_as_json
from intently.core.errors import UserError
from intently.offline.worker import child
from intently.settings import Settings
from intently.storage.database.jobs import Jobs
from intently.storage.files import sync

_NICENESS = 10
# Each has `run(settings, jobs, job_id, request)`, which fills the job's folder of results.
_MODULES: dict[Kind, str] = {
    "replay": "intently.offline.worker.replay_job",
    "training": "intently.offline.worker.training_job",
}


def _give_way() -> None:
    """To the API: for the processor, and as the first to be killed when memory runs out."""
    os.nice(_NICENESS)  # before any thread starts, since on Linux each has its own
    with suppress(OSError):  # Linux alone has it
        Path("/proc/self/oom_score_adj").write_text("1000")


def _run(settings: Settings, jobs: Jobs, job_id: str) -> None:
    kind, request = jobs.request(job_id)
    jobs.advance(job_id, "Starting", 0)
    results = jobs.results(job_id)
    results.mkdir()
    import_module(_MODULES[kind]).run(settings, jobs, job_id, request)
    for path in (*results.iterdir(), results, results.parent):
        sync(path)


def _explain(error: BaseException, settings: Settings) -> str:
    """For a caller of the API, who is not to learn the server's paths."""
    if isinstance(error, UserError):
        return str(error).replace(f"{settings.data}{os.sep}", "")
    logging.getLogger("intently").error("A job ran into a fault.", exc_info=error)
    cause = error.strerror if isinstance(error, OSError) else None
    return f"The job failed ({cause or type(error).__name__}). See the worker's log."


def main() -> None:
    _give_way()
    log_as_json()
    settings, job_id = child.attach(lambda: os.killpg(os.getpid(), signal.SIGKILL))
    settings = settings.model_copy(update={"data": settings.data.absolute()})
    with closing(Jobs(settings)) as jobs:
        try:
            _run(settings, jobs, job_id)
        except BaseException as error:  # a panic in polars is no Exception
            jobs.end(job_id, "failed", _explain(error, settings))
        else:
            jobs.end(job_id, "done")


if __name__ == "__main__":
    main()
