"""`intently check`: what was understood of a shop's files, and what looks wrong."""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from intently.cli.importing import (
    CatalogFlag,
    ColumnFlag,
    DatesFlag,
    EncodingFlag,
    EventFiles,
    TimezoneFlag,
    TypeFlag,
    print_account,
    reading_from,
)
from intently.cli.terminal import DataFlag, existing_storage, progress_bars, results
from intently.settings import load_settings

if TYPE_CHECKING:
    from intently.offline.checks.checkup import File, Overview


def check(
    events: EventFiles = None,
    catalog: CatalogFlag = None,
    json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
    column: ColumnFlag = None,
    type_: TypeFlag = None,
    timezone: TimezoneFlag = None,
    dates: DatesFlag = None,
    encoding: EncodingFlag = None,
    data: DataFlag = None,
) -> None:
    """Say what these files, or else the archive, hold and what looks wrong. Changes nothing."""
    settings = load_settings(data=data)
    reading = reading_from(column, type_, timezone, dates, encoding)
    from intently.offline.checks.checkup import check_up

    with existing_storage(settings) or nullcontext() as storage, progress_bars() as report:
        found = check_up(storage, events or [], catalog, report, reading)
    if json:
        print(found.model_dump_json(indent=1))
        return
    for file in [*found.files, *filter(None, [found.catalog])]:
        _print_file(file)
    _print_overview("The log" if events else "The archive", found.data)
    for finding in found.checks:
        results.print(f"{finding.status:<8} {finding}".replace("\n", "\n" + " " * 9))


def _print_file(file: "File") -> None:
    account = file.account
    shape = f", read as {account.shape}" if account.shape else ""
    results.print(f"{file.path}: {account.rows:,} row{'s' * (account.rows != 1)}{shape}.")
    for field, column in account.columns.items():
        results.print(f"  {field:<18}from {column}")
    if account.ignored_columns:
        results.print(f"  not used: {', '.join(account.ignored_columns)}")
    if file.already_imported:
        results.print(f"  events already in the archive: {file.already_imported:,}")
    print_account(Path(file.path), account)
    results.print()


def _print_overview(title: str, data: "Overview") -> None:
    span = f", {data.first:%Y-%m-%d %H:%M} to {data.last:%Y-%m-%d %H:%M} UTC" if data.events else ""
    results.print(f"{title}{span}:")
    counts = {"events": data.events} | {f"  {name}": count for name, count in data.types.items()}
    counts |= {"visitors": data.visitors, "sessions": data.sessions, "items": data.items}
    for name, count in counts.items():
        results.print(f"  {name:<10}{count:>12,}")
    results.print()
