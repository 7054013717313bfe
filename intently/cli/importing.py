"""`intently import`: add files to the data folder, list the imports, or undo one."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from pydantic import ValidationError
from rich.table import Table

from intently.app.reading import AS_IS, Reading
from intently.cli.terminal import DataFlag, messages, open_storage, progress_bars, results
from intently.core.errors import UserError, field_errors
from intently.settings import load_settings

if TYPE_CHECKING:
    from intently.offline.ingest.importing import LogSummary
    from intently.offline.ingest.sheet import Account
    from intently.storage.storage import Storage

EventFiles = Annotated[
    list[Path] | None,
    typer.Argument(metavar="[EVENTS...]", help="Files, folders or globs.", show_default=False),
]
CatalogFlag = Annotated[
    Path | None, typer.Option("--catalog", metavar="FILE", help="A catalog or product feed.")
]


def _reading_flag(name: str, metavar: str, help_: str) -> Any:
    return typer.Option(name, metavar=metavar, help=help_, rich_help_panel="Reading files")


ColumnFlag = Annotated[
    list[str] | None,
    _reading_flag("--column", "FIELD=NAME", "A field's column, by name or number; repeatable."),
]
TypeFlag = Annotated[
    list[str] | None,
    _reading_flag("--type", "THEIRS=OURS", "What a type means, such as pv=view; repeatable."),
]
TimezoneFlag = Annotated[
    str | None, _reading_flag("--timezone", "ZONE", "The zone of times that name none; UTC.")
]
DatesFlag = Annotated[
    str | None, _reading_flag("--dates", "ORDER", "day-first or month-first, for 03/05/2024.")
]
EncodingFlag = Annotated[
    str | None, _reading_flag("--encoding", "NAME", "Of files that are not Unicode; cp1252.")
]


def reading_from(
    column: Sequence[str] | None,
    type_: Sequence[str] | None,
    timezone: str | None,
    dates: str | None,
    encoding: str | None,
) -> Reading:
    """The flags as a `Reading`. Flags that were not given stay unset, so a spec can fill them."""
    given = {
        "columns": _pairs("--column", column, "item_id=Artikelnr"),
        "types": _pairs("--type", type_, "pv=view"),
        "timezone": timezone,
        "dates": dates,
        "encoding": encoding,
    }
    try:
        return Reading.model_validate({name: one for name, one in given.items() if one})
    except ValidationError as error:
        found = field_errors(error)[0]
        name = found.field.partition(".")[0]
        flag = {"columns": "column", "types": "type"}.get(name, name)
        raise UserError(f"Check --{flag}: {found.message}.") from None


def _pairs(flag: str, given: Sequence[str] | None, example: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in given or []:
        left, _, right = map(str.strip, text.partition("="))
        if not (left and right):
            raise UserError(f"Write {flag} as in `{flag} {example}`; found {text!r}.")
        if pairs.setdefault(left, right) != right:
            raise UserError(f"{flag} gives {left} twice. Keep one.")
    return pairs


def print_account(path: Path, account: "Account") -> None:
    """How a file was understood, and which of its rows were not taken."""
    for note in account.notes():
        results.print(f"{path}: {note}")
    for reason, rows in account.left_out.most_common():
        results.print(f"{path}: {_count(rows, 'row')} left out: {reason}.")
    if account.broken:
        results.print(f"{path}: {_count(account.broken, 'broken row')} skipped.")
        for example in account.broken_examples:
            messages.print(f"  {example}")
        if more := account.broken - len(account.broken_examples):
            messages.print(f"  and {more:,} more")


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
    column: ColumnFlag = None,
    type_: TypeFlag = None,
    timezone: TimezoneFlag = None,
    dates: DatesFlag = None,
    encoding: EncodingFlag = None,
    data: DataFlag = None,
) -> None:
    """Add event logs to the archive, and items to the catalog."""
    if [bool(events or catalog), list_, undo is not None].count(True) != 1:
        raise UserError("Give one of: files to import (EVENTS, --catalog), --list, or --undo ID.")
    if (replace and not catalog) or (force and not replace):
        raise UserError("--replace goes with --catalog FILE, and --force with --replace.")
    with open_storage(load_settings(data=data)) as storage:
        if list_:
            _list(storage)
        elif undo is not None:
            _undo(storage, undo)
        else:
            reading = reading_from(column, type_, timezone, dates, encoding)
            run_import(storage, events, catalog, reading, replace=replace, force=force)


def run_import(
    storage: "Storage",
    events: Sequence[Path] | None,
    catalog: Path | None,
    reading: Reading = AS_IS,
    *,
    replace: bool = False,
    force: bool = False,
) -> None:
    """Import with progress bars, and print what came of each file."""
    from intently.offline.ingest.importing import import_files

    with progress_bars() as report:
        summary = import_files(
            storage, events or [], catalog, report, replace=replace, force=force, reading=reading
        )
    for log in summary.logs:
        if log.account.shape:
            messages.print(f"{log.path}: read as {log.account.shape}.")
        elif log.account.ignored_columns:
            ignored = ", ".join(map(repr, log.account.ignored_columns))
            messages.print(f"{log.path}: these columns are not event fields: {ignored}.")
        results.print(f"{log.path}: {_outcome(log)}.")
        print_account(log.path, log.account)
    if items := summary.catalog:
        if items.account.shape:
            messages.print(f"{items.path}: read as {items.account.shape}.")
        absent = f", {items.withdrawn:,} absent and now unavailable" if replace else ""
        counts = f"{_count(items.items, 'item')}, {items.changed:,} changed{absent}"
        results.print(f"{items.path}: {counts}.")
        print_account(items.path, items.account)
    if summary.from_logs:
        results.print(f"The logs gave new features for {_count(summary.from_logs, 'item')}.")
    results.print(f"The archive holds {_count(summary.archived_events, 'event')}.")


def _outcome(log: "LogSummary") -> str:
    rows = _count(log.account.rows, "row")
    if log.import_id is None:
        return f"{rows}, nothing added"
    if log.imported_before:
        return f"{rows}, nothing added (the same as import {log.import_id})"
    repeats = f", {_count(log.events - log.added, 'repeat')}" if log.events > log.added else ""
    return f"{rows}, {_count(log.added, 'new event')}{repeats} (import {log.import_id})"


def _list(storage: "Storage") -> None:
    from intently.offline.archive.archive import Archive
    from intently.offline.checks.findings import date_of

    imports = Archive(storage).manifest().imports
    if not imports:
        results.print("Nothing has been imported.")
        return
    table = Table(box=None, pad_edge=False)
    for name in ("ID", "File", "Imported", "Events", "New", "From", "To"):
        table.add_column(name, overflow="fold", no_wrap=name != "File")
    for one in imports:
        days = [date_of(time) for time in (one.imported_at, one.first_time, one.last_time)]
        counts = f"{one.events:,}", f"{one.added:,}"
        table.add_row(str(one.id), one.source, days[0], *counts, *days[1:])
    results.print(table)


def _undo(storage: "Storage", import_id: int) -> None:
    from intently.offline.ingest.importing import undo_import

    removed, left = undo_import(storage, import_id)
    results.print(
        f"Undid import {import_id}: {_count(removed, 'event')} removed, "
        f"{left:,} left. Run `intently train` to update the models."
    )


def _count(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'s' * (number != 1)}"
