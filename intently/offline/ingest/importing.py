"""Shop files into the data folder: all of them, or none."""

import shutil
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from intently.app.reading import AS_IS, Reading
from intently.core.catalog.item import Item
from intently.core.errors import FieldError, UserError
from intently.offline.archive.archive import Archive, Change
from intently.offline.archive.parts import scan_parts
from intently.offline.ingest.account import Account
from intently.offline.ingest.catalog.reading import read_catalog
from intently.offline.ingest.events.log_items import forget_unnamed
from intently.offline.ingest.events.reading import Log, read_log
from intently.offline.ingest.formats.opening import expand
from intently.offline.progress import Report, silent
from intently.settings import Settings
from intently.storage.database.catalog import CatalogDatabase
from intently.storage.database.catalog_feed import TruncatedFeed, replace_catalog


@dataclass(frozen=True, slots=True)
class LogSummary:
    path: Path
    account: Account
    events: int
    added: int
    # None for a file with no events.
    import_id: int | None = None
    imported_before: bool = False


@dataclass(frozen=True, slots=True)
class CatalogSummary:
    path: Path
    account: Account
    items: int
    changed: int
    withdrawn: int


@dataclass(frozen=True, slots=True)
class ImportSummary:
    logs: list[LogSummary]
    catalog: CatalogSummary | None
    archived_events: int
    # Items whose features the logs added or changed.
    from_logs: int


def import_files(
    settings: Settings,
    events: Sequence[Path],
    catalog: Path | None,
    report: Report = silent,
    *,
    replace: bool = False,
    force: bool = False,
    reading: Reading = AS_IS,
) -> ImportSummary:
    """Read every file to its end, and only then write the archive and the catalog.

    With `replace` the catalog file is complete; `force` takes it even if it looks truncated.
    """
    paths, account = expand(events), Account()
    items = sum(1 for _ in read_catalog(catalog, report, reading, account)) if catalog else 0
    with _scratch(settings) as scratch:
        # A folder of exports may hold the catalog too.
        paths = [path for path in paths if not (catalog and path.resolve() == catalog.resolve())]
        logs = [read_log(path, scratch, report, reading) for path in paths]
        logged = [item for log in logs for item in log.items]
        with Archive(settings.path("archive")).writing() as change:
            added = [_add(change, log, report) for log in logs]
            # Last, and inside the change: if the catalog is refused, the events are too.
            stored, from_logs = None, 0
            if catalog or logged:
                with _catalog(settings) as database:
                    if catalog:
                        listed = read_catalog(catalog, silent, reading)
                        outcome = _put(database, catalog, listed, replace, force)
                        stored = CatalogSummary(catalog, account, items, *outcome)
                    from_logs = database.put_logged(logged)
    return ImportSummary(added, stored, change.manifest.events, from_logs)


def undo_import(settings: Settings, import_id: int) -> tuple[int, int]:
    """Returns how many events went, and how many are left."""
    with Archive(settings.path("archive")).writing() as change:
        removed = change.undo(import_id)
        left = scan_parts([settings.path("archive") / name for name in change.manifest.files])
        with _catalog(settings) as database:
            forget_unnamed(database, left)
    return removed, change.manifest.events


@contextmanager
def _scratch(settings: Settings) -> Iterator[Path]:
    """On the data folder's disk, since the system's temporary folder may be held in memory."""
    folder = settings.path("importing")
    with FileLock(settings.path("importing.lock")):
        shutil.rmtree(folder, ignore_errors=True)  # what a killed import left
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def _add(change: Change, log: Log, report: Report) -> LogSummary:
    if not log.rows:
        return LogSummary(log.path, log.account, 0, 0)
    held, new = change.add(log, report)
    events = log.rows - log.merged
    return LogSummary(log.path, log.account, events, held.added if new else 0, held.id, not new)


@contextmanager
def _catalog(settings: Settings) -> Iterator[CatalogDatabase]:
    """For one change: all of the block, or none of it."""
    try:
        with closing(CatalogDatabase(settings.path("catalog.db"))) as database, database.writing():
            yield database
    except sqlite3.OperationalError as error:
        raise UserError(f"The catalog cannot be written: {error}. Run this again.") from None


def _put(
    database: CatalogDatabase, path: Path, items: Iterable[Item], replace: bool, force: bool
) -> tuple[int, int]:
    try:
        if replace:
            return replace_catalog(database, items, force=force)
        return database.put(items), 0
    except TruncatedFeed as error:
        raise UserError(
            f"{path} looks truncated: {error}. Nothing was imported. "
            "Export it again or, if it is complete, add --force."
        ) from None
    except FieldError as error:
        raise UserError(f"{path}, column {error.field}: {error.message}") from None
