"""`intently import`: add files to the data folder, list the imports, or undo one."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.table import Table

from intently.app.errors import UserError
from intently.app.fields import to_datetime
from intently.app.settings import Settings, load_settings
from intently.cli.terminal import DataFlag, messages, progress_bars, results

if TYPE_CHECKING:
    from intently.offline.logs.importing import LogSummary

EventFiles = Annotated[
    list[Path] | None,
    typer.Argument(metavar="[EVENTS...]", help="Event logs, CSV or Parquet.", show_default=False),
]
CatalogFlag = Annotated[
    Path | None, typer.Option("--catalog", metavar="FILE", help="A catalog, CSV or Parquet.")
]


def import_(
    events: EventFiles = None,
    catalog: CatalogFlag = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="The catalog is complete: mark the rest unavailable.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Replace even if the catalog looks truncated.")
    ] = False,
    list_: Annotated[bool, typer.Option("--list", help="List the imports.")] = False,
    undo: Annotated[
        int | None, typer.Option("--undo", metavar="ID", help="Take this import's events out.")
    ] = None,
    data: DataFlag = None,
) -> None:
    """Add event logs to the archive, and items to the catalog."""
    if [bool(events or catalog), list_, undo is not None].count(True) != 1:
        raise UserError("Give one of: files to import (EVENTS, --catalog), --list, or --undo ID.")
    if (replace and not catalog) or (force and not replace):
        raise UserError("--replace goes with --catalog FILE, and --force with --replace.")
    settings = load_settings(data=data)
    if list_:
        _list(settings)
    elif undo is not None:
        _undo(settings, undo)
    else:
        run_import(settings, events, catalog, replace=replace, force=force)


def run_import(
    settings: Settings,
    events: Sequence[Path] | None,
    catalog: Path | None,
    *,
    replace: bool = False,
    force: bool = False,
) -> None:
    """Import with progress bars, and print what came of each file."""
    from intently.offline.logs.importing import import_files

    with progress_bars() as report:
        summary = import_files(
            settings, events or [], catalog, report, replace=replace, force=force
        )
    for log in summary.logs:
        if log.ignored_columns:
            ignored = ", ".join(map(repr, log.ignored_columns))
            messages.print(f"{log.path}: these columns are not event fields: {ignored}.")
        results.print(f"{log.path}: {_outcome(log)}.")
    if items := summary.catalog:
        absent = f", {items.withdrawn:,} absent and now unavailable" if replace else ""
        counts = f"{_count(items.rows, 'item')}, {items.changed:,} changed{absent}"
        results.print(f"{items.path}: {counts}.")
    results.print(f"The archive holds {_count(summary.archived_events, 'event')}.")


def _outcome(log: "LogSummary") -> str:
    if log.import_id is None:
        return "no rows, nothing added"
    if log.imported_before:
        return f"{_count(log.rows, 'row')}, nothing added (the same as import {log.import_id})"
    repeats = f", {_count(log.rows - log.added, 'repeat')}" if log.rows > log.added else ""
    added = _count(log.added, "new event")
    return f"{_count(log.rows, 'row')}, {added}{repeats} (import {log.import_id})"


def _list(settings: Settings) -> None:
    from intently.offline.logs.archive import Archive

    imports = Archive(settings.path("archive")).manifest().imports
    if not imports:
        results.print("Nothing has been imported.")
        return
    table = Table(box=None, pad_edge=False)
    for name in ("ID", "File", "Imported", "Events", "New", "From", "To"):
        table.add_column(name, overflow="fold", no_wrap=name != "File")
    for one in imports:
        days = [_day(time) for time in (one.imported_at, one.first_time, one.last_time)]
        counts = f"{one.events:,}", f"{one.added:,}"
        table.add_row(str(one.id), one.source, days[0], *counts, *days[1:])
    results.print(table)


def _undo(settings: Settings, import_id: int) -> None:
    from intently.offline.logs.archive import Archive

    with Archive(settings.path("archive")).writing() as change:
        removed = change.undo(import_id)
    results.print(
        f"Undid import {import_id}: {_count(removed, 'event')} removed, "
        f"{change.manifest.events:,} left. Run `intently train` to update the models."
    )


def _day(time: int) -> str:
    return to_datetime(time).date().isoformat()


def _count(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'s' * (number != 1)}"
