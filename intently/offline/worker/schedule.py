"""When the worker starts a training by itself."""

import json
from contextlib import suppress

from filelock import FileLock

from intently.app.jobs.job import TrainingRequest
from intently.core.fields import DAY, MINUTE, to_micros
from intently.offline.archive.origin import current_in, origin_of
from intently.settings import Settings
from intently.storage.database.archive import Manifest
from intently.storage.database.erasures import read_erasures
from intently.storage.database.jobs import Jobs
from intently.storage.database.snapshots import CURRENT, HELD, MANIFEST

# A new shop's archive doubles again and again, and each time it has much more to teach.
SOONEST = 10 * MINUTE
RETRY = 60 * MINUTE  # after a first training that failed
# Between trainings, while the current snapshot holds someone who has been erased.
AFTER_ERASURE = 60 * MINUTE
# So long such a snapshot may serve when no training is scheduled. It leaves a week out of 30 days.
ERASED_KEPT_FOR = 21 * DAY


def train_if_due(settings: Settings, jobs: Jobs, time: int) -> str | None:
    """The id of the training that was queued, if any."""
    archive, snapshots = settings.data / "archive" / "manifest.json", settings.data / "snapshots"
    if not archive.exists():
        return None
    with FileLock(settings.path("schedule.lock")):  # or two workers would each queue one
        manifest, known, last = Manifest.load(archive), 0, 0
        holds_erased = overdue = False
        with suppress(OSError, ValueError, LookupError):  # a snapshot that is to be replaced
            if current := current_in(snapshots):
                origin, erasures = origin_of(current), read_erasures(settings)
                holds_erased = origin.missed(erasures, time)
                overdue = origin.missed(erasures, time - ERASED_KEPT_FOR)
                known = json.loads((current / MANIFEST).read_bytes())["counts"]["events"]
                last = (current / MANIFEST).stat().st_mtime_ns // 1000
        # An archive that purges have emptied still has a snapshot to replace.
        events, emptied = manifest.events, known and manifest.purged.events
        for job in jobs.latest("training", 1):
            if not job.ended_at:
                return None
            last = max(last, to_micros(job.created_at))
            known = max(known, TrainingRequest.model_validate_json(jobs.request(job.id)[1]).events)
        if overdue and time - last >= DAY:
            # Nothing holds this one back: not `train_hours`, a rollback, or a smaller archive.
            return jobs.add("training", TrainingRequest(force=True).model_dump_json())
        if not settings.train_hours or (snapshots / HELD).exists() or not (events or emptied):
            return None
        wait = settings.train_hours * 60 * MINUTE
        if not (snapshots / CURRENT).exists():
            wait = min(wait, RETRY)
        if holds_erased:
            wait = min(wait, AFTER_ERASURE)
        if time - last < (min(wait, SOONEST) if events >= 2 * known else wait):
            return None
        return jobs.add(
            "training", TrainingRequest(scheduled=True, events=events).model_dump_json()
        )
