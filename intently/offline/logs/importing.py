"""Shop files into the data folder: all of them, or none."""

import shutil
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from intently.app.catalog.database import CatalogDatabase
from intently.app.catalog.feed import TruncatedFeed, replace_catalog
from intently.app.errors import FieldError, UserError
from intently.app.settings import Settings
from intently.offline.logs.archive import Archive, Change
from intently.offline.logs.catalog import read_catalog
from intently.offline.logs.events import Log, read_log
from intently.offline.progress import Report, silent


@dataclass(frozen=True, slots=True)
class LogSummary:
    path: Path
    rows: int
    added: int
    ignored_columns: list[str]
    # None for a file with no rows.
    import_id: int | None = None
    imported_before: bool = False


@dataclass(frozen=True, slots=True)
class CatalogSummary:
    path: Path
    rows: int
    changed: int
    withdrawn: int


@dataclass(frozen=True, slots=True)
class ImportSummary:
    logs: list[LogSummary]
    catalog: CatalogSummary | None
    archived_events: int


def import_files(
    settings: Settings,
    events: Sequence[Path],
    catalog: Path | None,
    report: Report = silent,
    *,
    replace: bool = False,
    force: bool = False,
) -> ImportSummary:
    """Read every file to its end, and only then write the archive and the catalog.

    With `replace` the catalog file is complete; `force` takes it even if it looks truncated.
    """
    items = sum(1 for _ in read_catalog(catalog, report)) if catalog else 0
    with _scratch(settings) as scratch:
        logs = [read_log(path, scratch, report) for path in events]
        with Archive(settings.path("archive")).writing() as change:
            added = [_add(change, log, report) for log in logs]
            # Last, and inside the change: if the catalog is refused, the events are too.
            stored = None
            if catalog:
                stored = CatalogSummary(catalog, items, *_put(settings, catalog, replace, force))
    return ImportSummary(added, stored, change.manifest.events)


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
        return LogSummary(log.path, 0, 0, log.account.ignored_columns)
    held, new = change.add(log, report)
    added = held.added if new else 0
    return LogSummary(log.path, log.rows, added, log.account.ignored_columns, held.id, not new)


def _put(settings: Settings, catalog: Path, replace: bool, force: bool) -> tuple[int, int]:
    with closing(CatalogDatabase(settings.path("catalog.db"))) as database:
        try:
            if replace:
                return replace_catalog(database, read_catalog(catalog), force=force)
            return database.put(read_catalog(catalog)), 0
        except TruncatedFeed as error:
            raise UserError(
                f"{catalog} looks truncated: {error}. Nothing was imported. "
                "Export it again or, if it is complete, add --force."
            ) from None
        except sqlite3.OperationalError as error:
            raise UserError(f"The catalog cannot be written: {error}. Run this again.") from None
        except FieldError as error:
            raise UserError(f"{catalog}, column {error.field}: {error.message}") from None
