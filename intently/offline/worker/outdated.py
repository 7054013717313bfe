"""Queues a training if the current snapshot's ranker needs a feature that this release lacks.

Knowing the features takes `auto`'s kernels, which the worker does not load. So the check runs in a
process of its own, `python -m` of this module.
"""

import logging
import os
import subprocess
import sys

from intently.app.jobs.job import TrainingRequest
from intently.clock import now
from intently.core.errors import UserError
from intently.offline.worker import child
from intently.storage.database.archive import Manifest
from intently.storage.database.jobs import Jobs
from intently.storage.database.snapshots import list_snapshots
from intently.storage.errors import StorageUnavailable
from intently.storage.storage import Storage

log = logging.getLogger("intently")


class RankerCheck:
    """Checks, once each, the current snapshots that are older than this worker."""

    def __init__(self, storage: Storage) -> None:
        self._storage, self._started = storage, now()
        self._checked: set[str] = set()
        self._running: tuple[str, subprocess.Popen[bytes]] | None = None

    def start_if_due(self) -> None:
        if self._running or not self._storage.settings.train_hours:
            return
        snapshots = list_snapshots(self._storage)
        if not (current := snapshots.current) or snapshots.pointer.held:
            return
        if current.created_at < self._started and current.id not in self._checked:
            self._running = current.id, child.start(__name__, self._storage)

    def step(self) -> None:
        """Takes the outcome of a check that has ended. One that failed is due again."""
        if self._running and (code := self._running[1].poll()) is not None:
            if not code:
                self._checked.add(self._running[0])
            self.close()

    def close(self) -> None:
        if self._running:
            (_, process), self._running = self._running, None
            child.end(process, self._storage)


def train_if_outdated(storage: Storage) -> str | None:
    """The id of the training that was queued, if any. A snapshot gets one, even if it fails."""
    from intently.storage.snapshots import Snapshots

    with storage.leases.hold("schedule"):
        pointer, jobs = list_snapshots(storage).pointer, Jobs(storage)
        if not pointer.id or pointer.held or not storage.settings.train_hours:
            return None
        for job in jobs.latest("training"):
            asked = TrainingRequest.model_validate_json(job.request)
            if not job.ended_at or asked.replaces == pointer.id:
                return None
        if not (auto := Snapshots(storage).manifest(pointer.id).auto) or not auto.missing_features:
            return None
        events = Manifest.read(storage.database).events
        request = TrainingRequest(events=events, rollbacks=pointer.rollbacks, replaces=pointer.id)
        return jobs.add("training", request.model_dump_json())


def _main() -> None:
    try:
        (storage,) = child.attach(lambda: os._exit(1))
        with storage:
            if job := train_if_outdated(storage):
                log.info("Job %s: a training is queued, since the ranker is outdated.", job)
    except StorageUnavailable as error:
        log.error("The current ranker cannot be checked now, and will be later. %s", error)
        sys.exit(os.EX_TEMPFAIL)
    except UserError as error:  # the snapshot is damaged, which another try would not change
        log.error("The current ranker cannot be checked. %s", error)


if __name__ == "__main__":
    _main()
