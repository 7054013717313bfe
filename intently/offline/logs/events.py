"""Event logs, checked as the API checks an `Event`, into the events table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

import polars as pl

from intently.app.catalog.item import Item
from intently.app.events import ITEM_TYPES, KINDS, TYPE_NAMES, Event
from intently.app.fields import MAX_VALUE_LENGTH
from intently.app.reading import AS_IS, Reading
from intently.offline.logs.account import Account
from intently.offline.logs.cells import NULLS, Cells
from intently.offline.logs.columns import Layout
from intently.offline.logs.formats import open_sheet
from intently.offline.logs.keys import unique_parts, with_keys
from intently.offline.logs.parts import scan_parts, split_known
from intently.offline.logs.sheet import Sheet
from intently.offline.logs.times import read_times
from intently.offline.progress import Report, silent

LAYOUT = Layout("An event log", tuple(Event.model_fields), ("timestamp", "visitor_id", "type"))
_IDS = [name for name in LAYOUT.fields if name.endswith("_id")]


@dataclass(slots=True)
class Log:
    """One file, read whole and found valid."""

    path: Path
    account: Account
    # Parquet files with each of its keys once. `position` counts its rows from 0.
    parts: list[Path] = field(default_factory=list)
    rows: int = 0
    items: list[Item] = field(default_factory=list)


def read_events(paths: Sequence[Path], scratch: Path, report: Report = silent) -> pl.LazyFrame:
    """The events of these files, each key once. The frame reads from `scratch`: keep that."""
    return read_logs(paths, scratch, report)[0]


def read_logs(
    paths: Sequence[Path], scratch: Path, report: Report = silent, reading: Reading = AS_IS
) -> tuple[pl.LazyFrame, list[Log]]:
    logs: list[Log] = []
    kept: list[Path] = []
    start = 0
    for path in paths:
        log = read_log(path, scratch, report, reading)
        logs.append(log)
        if start:
            for part in log.parts:
                new, _ = split_known(scan_parts([part]).collect(), kept)
                new.with_columns(pl.col("position") + start).write_parquet(part.with_suffix(".new"))
                part.with_suffix(".new").replace(part)
        kept += log.parts
        start += log.rows
    return scan_parts(kept), logs


def read_log(path: Path, scratch: Path, report: Report = silent, reading: Reading = AS_IS) -> Log:
    sheet = open_sheet(path, LAYOUT)
    log = Log(path, Account(ignored_columns=[n for n in sheet.columns if n not in LAYOUT.fields]))
    scratch.mkdir(parents=True, exist_ok=True)
    folder = Path(mkdtemp(dir=scratch, prefix="log-")).absolute()
    batches = _batches(sheet, log, report)
    for part in unique_parts(batches, folder, partial(report, f"Sorting {path.name}")):
        log.parts.append(folder / f"{len(log.parts)}.parquet")
        part.write_parquet(log.parts[-1], compression="lz4")
    return log


def _batches(sheet: Sheet, log: Log, report: Report) -> Iterator[pl.DataFrame]:
    cells = Cells(sheet)
    present = [name for name in sheet.columns if name in LAYOUT.fields]
    absent = [pl.lit(None, pl.String).alias(name) for name in LAYOUT.fields if name not in present]
    for batch in sheet.batches(present):
        events = _events(cells, batch.rows.with_columns(absent), first_batch=not log.rows)
        yield with_keys(events).with_columns(position=pl.int_range(pl.len()) + log.rows)
        log.rows += len(events)
        report(f"Reading {sheet.path.name}", batch.done, batch.total)


def _events(cells: Cells, rows: pl.DataFrame, *, first_batch: bool) -> pl.DataFrame:
    times = read_times(cells, rows["timestamp"], first_batch=first_batch)
    types = cells.text(rows["type"]).str.to_lowercase()
    types = types.replace_strict(TYPE_NAMES, default=None, return_dtype=pl.String)
    cells.refuse("type", types.is_null(), f"use one of {', '.join(KINDS)}")
    on_item = types.is_in(ITEM_TYPES)
    ids = {name: cells.ids(rows[name]) for name in _IDS}
    values = cells.text(rows["value"])
    # NULL is an empty cell beside an item, but someone may well search for it.
    values = values.set((on_item & values.is_in(NULLS)).fill_null(False), None)
    cells.refuse("visitor_id", ids["visitor_id"].is_null(), "every event needs it")
    cells.refuse("item_id", on_item & ids["item_id"].is_null(), _needed_by(on_item=True))
    cells.refuse("value", ~on_item & values.is_null(), _needed_by(on_item=False))
    too_long = values.str.len_chars() > MAX_VALUE_LENGTH
    cells.refuse("value", too_long, f"a value has at most {MAX_VALUE_LENGTH} characters")
    amounts = {name: cells.amounts(rows[name]) for name in ("price", "quantity")}
    cells.check(rows)
    return pl.DataFrame({"timestamp": times, "type": types, "value": values} | ids | amounts)


def _needed_by(*, on_item: bool) -> str:
    types = [name for name in KINDS if (name in ITEM_TYPES) == on_item]
    return f"{', '.join(types[:-1])} and {types[-1]} events need it"
