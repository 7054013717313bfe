"""The chore that deletes what may not be kept. It loads polars only when it has work."""

import logging
import sqlite3
from contextlib import closing

from filelock import FileLock, Timeout

from intently.core.fields import DAY, SECOND, now
from intently.offline.archive.readers import RETIRED_FOR, is_being_read
from intently.offline.replay.erasing import erase_from_replays
from intently.offline.worker.expiry import expire
from intently.settings import Settings
from intently.storage.database.archive import Manifest
from intently.storage.database.erasures import read_erasures

log = logging.getLogger("intently")

# A purge may rewrite most of the archive, so a large one gathers its erasures for a while.
_EVENTS_A_SECOND, _LONGEST_PAUSE = 10_000, DAY // 4
# Events pass the retention limit all the time. They go in a few batches a day.
_BATCH = DAY // 4


def run(settings: Settings) -> None:
    run_at(settings, now())


def run_at(settings: Settings, time: int) -> None:
    lock = FileLock(settings.path("purge.lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:  # another worker is at it, or a backup is being made
        return
    try:
        try:
            expire(settings, time)
            erase_from_replays(settings)  # what a request left undone, or a restore brought back
        finally:
            if (settings.data / "archive" / "manifest.json").exists():
                _purge_if_due(settings, time)
    finally:
        lock.release()


def _purge_if_due(settings: Settings, time: int) -> None:
    folder = settings.data / "archive"
    manifest = Manifest.load(folder / "manifest.json")
    last, days = manifest.purged, settings.retention_days
    pause = min(manifest.events * SECOND // _EVENTS_A_SECOND, _LONGEST_PAUSE)
    outdated = days is not None and last.holds_older(time - days * DAY - _BATCH)
    oldest_retired = min(manifest.retired.values(), default=time)
    if time - last.at >= pause and (outdated or last.misses(read_erasures(settings))):
        from intently.offline.archive.purging import purge

        log.info("Events purged from the archive: %d.", purge(settings, time))
    elif manifest.retired and (
        oldest_retired < now() - RETIRED_FOR
        or (oldest_retired <= last.at and not is_being_read(folder))
    ):
        from intently.offline.archive.archive import Archive
        from intently.offline.archive.purging import delete_replaced

        delete_replaced(Archive(folder))
    elif time - last.at > DAY:
        return
    _empty_write_logs(settings)


def _empty_write_logs(settings: Settings) -> None:
    """SQLite's log keeps earlier versions of pages. If it is busy, the next round tries again."""
    for path in settings.data.glob("*.db"):
        with closing(sqlite3.connect(path, timeout=0)) as database:
            try:
                # First without the write lock, which the second then holds for only a moment.
                database.execute("PRAGMA wal_checkpoint(PASSIVE)")
                database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            except sqlite3.OperationalError:
                continue
