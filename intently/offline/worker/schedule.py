"""When the worker starts a training by itself."""

from intently.app.jobs.job import TrainingRequest
from intently.clock import now
from intently.core.fields import DAY, MINUTE, to_micros
from intently.storage.database.archive import Manifest
from intently.storage.database.erasures import read_erasures
from intently.storage.database.jobs import Jobs
from intently.storage.database.snapshots import list_snapshots
from intently.storage.storage import Storage

# The wait once the archive has doubled, which is often in a new shop.
SOONEST = 10 * MINUTE
RETRY = 60 * MINUTE  # after a first training that failed
# Between trainings, while the current snapshot holds someone who has been erased.
AFTER_ERASURE = 60 * MINUTE
# How long such a snapshot may serve with no training scheduled. A week of the 30 days is left.
ERASED_KEPT_FOR = 21 * DAY


def train_if_due(storage: Storage, time: int) -> str | None:
    """The id of the training that was queued, if any."""
    with storage.leases.attempt("schedule") as taken:  # or two workers would each queue one
        if taken and (due := _due(storage, time)):
            return Jobs(storage).add("training", due.model_dump_json())
    return None


def _due(storage: Storage, time: int) -> TrainingRequest | None:
    manifest, snapshots = Manifest.read(storage.database), list_snapshots(storage)
    known, started, holds_erased, overdue = 0, [0], False, False
    if current := snapshots.current:
        erasures = read_erasures(storage)
        holds_erased = current.origin.missed(erasures)
        overdue = current.origin.missed(erasures, time - ERASED_KEPT_FOR)
        known, started = current.events, [current.created_at]
    # An archive that purges have emptied still has a snapshot to replace.
    events, emptied = manifest.events, known and manifest.purged.events
    for job in Jobs(storage).latest("training", 1):
        if not job.ended_at:
            return None
        started.append(to_micros(job.created_at))
        known = max(known, TrainingRequest.model_validate_json(job.request).events)
    since = _since(started, time)
    if overdue and since >= DAY:
        # Erased people must leave the snapshot, despite `train_hours`, a rollback or less data.
        return TrainingRequest(force=True)
    hours = storage.settings.train_hours
    if not hours or snapshots.pointer.held or not (events or emptied):
        return None
    waits = [
        hours * 60 * MINUTE,
        *[RETRY] * (not current),
        *[AFTER_ERASURE] * holds_erased,
        *[SOONEST] * (events >= 2 * known),
    ]
    if since < min(waits):
        return None
    return TrainingRequest(events=events, rollbacks=snapshots.pointer.rollbacks)


def _since(times: list[int], time: int) -> int:
    """How long ago the latest of these times was, leaving out those of a clock that was ahead.

    While a step of the clock is in doubt, `time` lags, so times from after the step are measured
    by the system's clock.
    """
    clocks = time, max(time, now())
    ages = (clock - one for clock in clocks for one in times if one <= clock + DAY)
    return min(ages, default=time)
