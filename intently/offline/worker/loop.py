"""The worker: short steps that never wait for a job."""

import logging
import os
import signal
import sqlite3
import threading
from contextlib import closing, suppress

from intently.app.json_log import log_as_json
from intently.core.errors import UserError
from intently.offline.worker import child
from intently.offline.worker.tasks import Chores
from intently.settings import Settings
from intently.storage.database.jobs import CUT_OFF, Jobs
from intently.storage.database.leases import Hold

log = logging.getLogger("intently")

_STEP_SECONDS = 0.2
_RETRY_SECONDS = 5


def work(settings: Settings, stop: threading.Event) -> None:
    """Run jobs, one at a time, until `stop` is set or a signal asks for the same."""
    log_as_json()
    signalled: list[int] = []  # an Event's lock must not be taken in a signal handler
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: signalled.append(number))
    with (
        closing(Jobs(settings)) as jobs,
        closing(_Runner(settings, jobs)) as runner,
        closing(Chores(settings, jobs)) as chores,
    ):
        while not (signalled or stop.is_set()):
            try:
                runner.step()
                chores.step()
            except (UserError, OSError, sqlite3.OperationalError) as error:
                log.error("The worker cannot use the data folder, and will try again: %s", error)
                stop.wait(_RETRY_SECONDS)
            stop.wait(_STEP_SECONDS)


class _Runner:
    def __init__(self, settings: Settings, jobs: Jobs) -> None:
        self._settings = settings
        self._jobs = jobs
        self._run: _Run | None = None

    def step(self) -> None:
        if run := self._run:
            if (code := run.process.poll()) is not None:
                self._end(run, _death(code))
            elif self._jobs.status(run.hold.job_id) != "running":
                self._end(run, CUT_OFF)
        self._jobs.sweep()
        if not self._run and (hold := self._jobs.claim()):
            self._run = _Run(self._settings, hold)
            log.info("Job %s: running as process %d.", hold.job_id, self._run.process.pid)

    def close(self) -> None:
        if self._run:
            self._end(self._run, CUT_OFF)
            self._jobs.sweep()

    def _end(self, run: "_Run", error: str) -> None:
        """`error` counts only for a job that had neither ended nor been cancelled."""
        self._run = None
        try:
            run.kill()
            self._jobs.end(run.hold.job_id, "failed", error)
        finally:
            run.hold.release()
        log.info("Job %s: %s.", run.hold.job_id, self._jobs.status(run.hold.job_id))


class _Run:
    def __init__(self, settings: Settings, hold: Hold) -> None:
        self.hold = hold
        self.process = child.start(
            "intently.offline.worker.job", settings, hold.job_id, keep=[hold.lock.fileno()]
        )

    def kill(self) -> None:
        """The whole group, so that a server that the job started goes too."""
        # macOS refuses to signal a group whose members have all exited.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        child.let_go(self.process)


def _death(code: int) -> str:
    if code == -signal.SIGKILL:
        return (
            "The job was cut off: its process was killed, as happens when memory runs out. "
            "Submit it again, if need be with a smaller log."
        )
    how = f"on signal {-code}" if code < 0 else f"with status {code}"
    return f"The job was cut off: its process ended {how}. See the worker's log."
