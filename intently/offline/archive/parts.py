"""Parquet files that hold the events table, and how to keep a key in only one of them."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from intently.offline.archive.table import EVENTS


def scan_parts(paths: Iterable[Path]) -> pl.LazyFrame:
    files = [path.absolute() for path in paths]
    if not files:
        return pl.LazyFrame(schema=EVENTS)
    # A file lacks the columns that were added after it was written.
    return pl.scan_parquet(files, glob=False, schema=EVENTS, missing_columns="insert")


def split_known(rows: pl.DataFrame, known: Iterable[Path]) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The rows whose keys are not in these files, and those whose keys are."""
    key, keys = pl.col("key"), rows["key"]
    if rows.is_empty():
        return rows, rows
    # A part of a large log spans a narrow range of keys, so most files need not be read.
    near = scan_parts(known).select(key).filter(key.is_between(keys.min(), keys.max()))
    found = near.filter(key.is_in(keys.implode())).collect(engine="streaming")["key"]
    repeated = keys.is_in(found.implode())
    return rows.filter(~repeated), rows.filter(repeated)
