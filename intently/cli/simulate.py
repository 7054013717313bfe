"""`intently simulate`."""

import shlex
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

import typer

from intently.cli.terminal import progress_bars, results

EVENTS_PER_VISITOR = 20


def simulate(
    folder: Annotated[Path, typer.Argument(help="Where the files go.", file_okay=False)],
    events: Annotated[int, typer.Option(help="Events in the log.")] = 40_000,
    visitors: Annotated[
        int | None,
        typer.Option(help="Visitors.", show_default=f"one for {EVENTS_PER_VISITOR} events"),
    ] = None,
    items: Annotated[int, typer.Option(help="Items in the catalog.")] = 300,
    days: Annotated[int, typer.Option(help="Days that the log covers.")] = 60,
    end: Annotated[
        datetime | None,
        typer.Option(
            parser=datetime.fromisoformat,
            metavar="TIME",
            help="When the log ends, in ISO 8601.",
            show_default="2025-01-01",
        ),
    ] = None,
    seed: Annotated[int, typer.Option(help="Another seed gives another shop.")] = 0,
    format: Annotated[Literal["csv", "parquet"], typer.Option(help="The files' format.")] = "csv",
) -> None:
    """Write the event log and catalog of a simulated shop."""
    from intently.offline.simulate.shop import END, write_shop

    if visitors is None:
        visitors = max(1, events // EVENTS_PER_VISITOR)
    with progress_bars() as report:
        files = write_shop(
            folder,
            events=events,
            visitors=visitors,
            items=items,
            days=days,
            seed=seed,
            format=format,
            end=end or END,
            report=report,
        )
    results.print(
        f"Wrote a simulated shop: {events:,} events, {visitors:,} visitors, {items:,} items.\n"
        "To train on it, in a data folder apart from any real shop's:\n"
    )
    train = [files.events, "--catalog", files.catalog, "--data", folder / "intently-data"]
    results.print(f"    intently train {shlex.join(map(str, train))}")
