"""What is made from people's events, and is not the current snapshot, goes within 30 days."""

import shutil
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock, Timeout

from intently.core.fields import DAY, to_micros
from intently.offline.archive.origin import current_in, origin_of
from intently.settings import Settings
from intently.storage.database.erasures import read_erasures
from intently.storage.database.jobs import Jobs

# A day short of the promise, for a worker that is busy or was stopped for a while.
LIFETIME = 29 * DAY


def expire(settings: Settings, time: int) -> None:
    with closing(Jobs(settings)) as jobs:
        jobs.expire(time - LIFETIME)
    if (settings.data / "importing").exists():
        with suppress(Timeout), FileLock(settings.path("importing.lock"), blocking=False):
            shutil.rmtree(settings.data / "importing", ignore_errors=True)  # of a killed import
    if (snapshots := settings.data / "snapshots").exists():
        with suppress(Timeout), FileLock(snapshots / ".lock", blocking=False):
            _expire_snapshots(settings, snapshots, time - LIFETIME)


def _expire_snapshots(settings: Settings, folder: Path, before: int) -> None:
    draft = folder / ".draft"
    shutil.rmtree(draft, ignore_errors=True)  # of a killed training, or a deletion cut short
    if not (current := current_in(folder)):
        return  # the others are all that the API can fall back on
    snapshots = sorted(path for path in folder.glob("[0-9]*") if path.is_dir())
    erasures = read_erasures(settings)
    for snapshot, following in zip(snapshots, [*snapshots[1:], None], strict=True):
        # One that is newer than the current one was rolled back, or never served.
        replaced = _created(following if following and snapshot < current else snapshot)
        if snapshot != current and (
            replaced < before or origin_of(snapshot).missed(erasures, before)
        ):
            shutil.rmtree(snapshot.rename(draft))


def _created(snapshot: Path) -> int:
    """From its id, which a copy of the folder does not change."""
    try:
        return to_micros(datetime.strptime(snapshot.name[:15], "%Y%m%d-%H%M%S").replace(tzinfo=UTC))
    except ValueError:
        return snapshot.stat().st_mtime_ns // 1000
