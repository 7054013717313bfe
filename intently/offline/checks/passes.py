"""Grouping a large log in bounded memory. Spark needs none of this: it spills to disk."""

from collections.abc import Iterator

import narwhals as nw
import polars as pl

from intently.offline.frames import Frame, collect, is_local

IS_VIEW, IS_PURCHASE = nw.col("type") == "view", nw.col("type") == "purchase"
TIME = nw.col("timestamp")
_ROWS_A_PASS = 2_000_000


def count(frame: Frame) -> int:
    return int(collect(frame.select(nw.len())).item())


def ones(condition: nw.Expr) -> nw.Expr:
    """A condition as 0 or 1, since Spark cannot sum booleans."""
    return condition.cast(nw.Int64)


def hashed(frame: Frame, *columns: str) -> Frame:
    """Replace text columns by their hashes, so that grouping by them takes less memory."""
    if not is_local(frame):
        return frame
    numbers: Frame = nw.from_native(frame.to_native().with_columns(pl.col(columns).hash()))
    return numbers


def passes(events: Frame, by: str) -> Iterator[Frame]:
    """The log in parts, for groupings with about as many groups as events. Rows with one value
    of `by` are in one part."""
    parts = count(events) // _ROWS_A_PASS + 1 if is_local(events) else 1
    if parts == 1:
        yield events
        return
    for part in range(parts):
        yield nw.from_native(events.to_native().filter(pl.col(by).hash() % parts == part))
