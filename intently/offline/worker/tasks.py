"""What the worker does again and again, whether or not a job runs."""

import logging
import subprocess
import time
from collections.abc import Sequence

from intently.core.fields import now
from intently.offline.worker import child
from intently.offline.worker.schedule import train_if_due
from intently.settings import Settings
from intently.storage.database.jobs import Jobs

log = logging.getLogger("intently")


class Chores:
    """A chore is a module of this package with `run(settings)`."""

    def __init__(self, settings: Settings, jobs: Jobs) -> None:
        self._settings = settings
        self._jobs = jobs
        seconds = settings.drain_seconds
        self._archive = _Round(settings, ("drain", "credit", "purge"), seconds, first_in=seconds)
        self._feed = _Round(settings, ("feed",), settings.catalog_feed_minutes * 60, first_in=0)

    def step(self) -> None:
        if self._settings.catalog_feed:
            self._feed.step()
        if self._archive.step() and (job_id := train_if_due(self._settings, self._jobs, now())):
            log.info("Job %s: a scheduled training is queued.", job_id)

    def close(self) -> None:
        self._archive.close()
        self._feed.close()


class _Round:
    """Chores that run in turn, each time in a new process, which then gives its memory back."""

    def __init__(
        self, settings: Settings, chores: Sequence[str], seconds: float, *, first_in: float
    ) -> None:
        self._arguments = settings, chores
        self._seconds = seconds
        self._next = time.monotonic() + first_in
        self._process: subprocess.Popen[bytes] | None = None

    def step(self) -> bool:
        """Whether a round was due. One that is still running is not doubled."""
        if time.monotonic() < self._next:
            return False
        self._next = time.monotonic() + self._seconds
        if not self._process or self._process.poll() is not None:
            self.close()
            self._process = child.start("intently.offline.worker.task_process", *self._arguments)
        return True

    def close(self) -> None:
        if self._process:
            child.let_go(self._process)
            self._process.wait()
