"""Write a simulated shop's files."""

import os
import tempfile
from dataclasses import astuple, dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl

from intently.core.errors import UserError
from intently.core.fields import DAY, to_micros
from intently.offline.progress import Report, silent
from intently.offline.simulate.log import event_batches
from intently.offline.simulate.stock import COLUMNS, Stock, describe
from intently.offline.simulate.visits import plan_visits

Format = Literal["csv", "parquet"]

END = datetime(2025, 1, 1, tzinfo=UTC)
# The items and the plan of all sessions are held in memory.
LIMITS = {"events": 200_000_000, "visitors": 20_000_000, "items": 5_000_000, "days": 3650}

NOTE = """\
{files.events.name} and {files.catalog.name} are simulated.
No visitor, order, item or brand in them is real, and a figure measured on them says nothing
about a real shop. They were written by:

    intently simulate FOLDER {flags}
"""


@dataclass(frozen=True)
class ShopFiles:
    events: Path
    catalog: Path
    note: Path


def write_shop(
    folder: Path,
    *,
    events: int,
    visitors: int,
    items: int,
    days: int = 60,
    seed: int = 0,
    format: Format = "csv",
    end: datetime = END,
    report: Report = silent,
) -> ShopFiles:
    """Write exactly so many events, visitors and items, over the `days` before `end`.

    The same arguments give the same bytes. An `end` without a zone is in UTC.
    """
    end = end if end.tzinfo else end.replace(tzinfo=UTC)
    until = to_micros(end)
    sizes = {"events": events, "visitors": visitors, "items": items, "days": days}
    _check(sizes, seed, until)
    files = _files(folder, format)
    for path in astuple(files):
        if os.path.lexists(path):
            raise UserError(f"{path} exists already. Name another folder, or remove it.")
    folder.mkdir(parents=True, exist_ok=True)

    # Drafts first, so that an interrupted run leaves nothing that looks like a whole shop.
    with tempfile.TemporaryDirectory(dir=folder, prefix=".simulating-") as scratch:
        drafts = _files(Path(scratch), format)
        random = np.random.default_rng(seed)
        report("Simulating items", 0, items)
        stock = Stock(random, items)
        described = describe(random, stock)
        _write(described.lazy().select(COLUMNS).sort("item_id"), drafts.catalog, format)
        report("Simulating items", items, items)

        report("Simulating events", 0, events)
        visits = plan_visits(random, stock, events=events, visitors=visitors, days=days, end=until)
        parts: list[Path] = []
        done = 0
        for batch in event_batches(random, stock, described, visits, until):
            parts.append(Path(scratch) / f"{len(parts)}.parquet")
            batch.write_parquet(parts[-1], compression="lz4")
            done += len(batch)
            report("Simulating events", done, events)
        report("Writing the log", 0, 1)
        _write(pl.scan_parquet(parts, glob=False), drafts.events, format)
        report("Writing the log", 1, 1)

        given = sizes | {"seed": seed, "format": format, "end": end.isoformat()}
        flags = " ".join(f"--{name} {value}" for name, value in given.items())
        drafts.note.write_text(NOTE.format(files=files, flags=flags), encoding="utf-8")
        for draft, path in zip(astuple(drafts), astuple(files), strict=True):
            path.touch(exist_ok=False)  # It may have appeared since the check above.
            draft.replace(path)
    return files


def _files(folder: Path, format: Format) -> ShopFiles:
    names = (f"simulated-events.{format}", f"simulated-catalog.{format}", "SIMULATED.txt")
    return ShopFiles(*(folder / name for name in names))


def _check(sizes: dict[str, int], seed: int, end: int) -> None:
    for name, most in LIMITS.items():
        if not 1 <= sizes[name] <= most:
            raise UserError(f"Give --{name} a number from 1 to {most:,}.")
    if sizes["visitors"] > sizes["events"]:
        raise UserError("Every visitor needs an event. Lower --visitors, or raise --events.")
    if seed < 0:
        raise UserError("Give --seed a number from 0 up.")
    if end < sizes["days"] * DAY:
        raise UserError("The log would begin before 1970. Give a later --end, or fewer --days.")


def _write(rows: pl.LazyFrame, path: Path, format: Format) -> None:
    if format == "csv":
        rows.sink_csv(path, datetime_format="%Y-%m-%dT%H:%M:%S%.3fZ", float_precision=2)
    else:
        rows.sink_parquet(path, row_group_size=250_000)
