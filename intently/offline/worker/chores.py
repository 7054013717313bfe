"""What the worker does again and again, whether or not a job runs."""

import logging
import subprocess
import time

from intently.app.fields import now
from intently.app.jobs.queue import Jobs
from intently.app.settings import Settings
from intently.offline.worker import tether
from intently.offline.worker.schedule import train_if_due

log = logging.getLogger("intently")


class Chores:
    """A chore is a module of this package with `run(settings)`.

    Each run has a process of its own, which gives its memory back and cannot hold up the others.
    """

    def __init__(self, settings: Settings, jobs: Jobs) -> None:
        self._settings = settings
        self._jobs = jobs
        self._next = time.monotonic() + settings.drain_seconds
        self._running: dict[str, subprocess.Popen[bytes]] = {}

    def step(self) -> None:
        if time.monotonic() < self._next:
            return
        self._next = time.monotonic() + self._settings.drain_seconds
        for name in ("drain", "credit", "purge"):
            self._start(name)
        if job_id := train_if_due(self._settings, self._jobs, now()):
            log.info("Job %s: a scheduled training is queued.", job_id)

    def close(self) -> None:
        for process in self._running.values():
            tether.let_go(process)
            process.wait()

    def _start(self, name: str) -> None:
        if last := self._running.get(name):
            if last.poll() is None:
                return
            tether.let_go(last)
        self._running[name] = tether.start("intently.offline.worker.chore", self._settings, name)
