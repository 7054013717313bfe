"""Event logs into the events table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

import polars as pl

from intently.app.catalog.item import Item
from intently.app.errors import UserError
from intently.app.reading import AS_IS, Reading
from intently.offline.logs import catalog, ga4, names
from intently.offline.logs.account import Account
from intently.offline.logs.columns import Layout
from intently.offline.logs.event_rows import FIELDS, EventRows
from intently.offline.logs.formats import expand, open_sheet
from intently.offline.logs.keys import unique_parts, with_keys
from intently.offline.logs.log_items import Features
from intently.offline.logs.parts import scan_parts, split_known
from intently.offline.logs.sheet import Sheet
from intently.offline.progress import Report, silent


class _EventLayout(Layout):
    def missing(self, header: Sequence[str]) -> list[str]:
        """A needed field can be missing where another column stands in for it."""
        present = self.names(header)
        found = set(present)
        if found & {"user_id", "email"}:
            found.add("visitor_id")
        if "value" in found or ga4.is_ga4(present):
            found.add("item_id")
        return [name for name in self.needed if name not in found]

    def check(self, header: Sequence[str], place: str) -> None:
        # The usual message lists the header, which here is a customer's row.
        if self.missing(header) and any("@" in cell for cell in header):
            raise UserError(
                f"{place}: the file has no header. Export it with one, or give each of "
                f"{', '.join(self.needed)} a number, as in --column timestamp=1."
            )
        # A flag for a feature may be meant for the catalog that is read beside the log.
        found = self.places(header)
        chosen = {k: v for k, v in self.chosen.items() if k in found or k not in names.FEATURES}
        Layout.check(replace(self, chosen=chosen), header, place)


LAYOUT = _EventLayout("An event log", FIELDS, ("timestamp", "visitor_id", "item_id"), names.COLUMNS)


@dataclass(slots=True)
class Log:
    """One file, read whole and found valid."""

    path: Path
    account: Account
    # Parquet files with each of its keys once. `position` counts its events from 0.
    parts: list[Path] = field(default_factory=list)
    rows: int = 0  # its events, with their repeats
    items: list[Item] = field(default_factory=list)  # those whose features rode in it


def read_events(paths: Sequence[Path], scratch: Path, report: Report = silent) -> pl.LazyFrame:
    """The events of these files, each key once. The frame reads from `scratch`: keep that."""
    return read_logs(paths, scratch, report)[0]


def read_logs(
    paths: Sequence[Path], scratch: Path, report: Report = silent, reading: Reading = AS_IS
) -> tuple[pl.LazyFrame, list[Log]]:
    logs: list[Log] = []
    kept: list[Path] = []
    start = 0
    for path in expand(paths):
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
    for name in reading.columns:
        if name not in FIELDS and name not in (*Item.model_fields, *catalog.LAYOUT.fields):
            raise UserError(f"--column {name}: there is no such field. Use {', '.join(FIELDS)}.")
    sheet = open_sheet(path, LAYOUT, reading)
    log = Log(path, sheet.account)
    scratch.mkdir(parents=True, exist_ok=True)
    folder = Path(mkdtemp(dir=scratch, prefix="log-")).absolute()
    batches = _batches(sheet, log, report)
    for part in unique_parts(batches, folder, partial(report, f"Sorting {path.name}")):
        log.parts.append(folder / f"{len(log.parts)}.parquet")
        part.write_parquet(log.parts[-1], compression="lz4")
    return log


def _batches(sheet: Sheet, log: Log, report: Report) -> Iterator[pl.DataFrame]:
    rows, features = EventRows(sheet), Features()
    for batch in sheet.batches(rows.columns):
        if len(events := rows.read(batch.rows)):
            features.note(events)
            yield with_keys(events).with_columns(position=pl.int_range(pl.len()) + log.rows)
            log.rows += len(events)
        report(f"Reading {sheet.path.name}", batch.done, batch.total)
    rows.finish()
    log.items = features.items()
