"""Reading a log of any size without holding it."""

from collections.abc import Iterator

import polars as pl

OWNER = pl.coalesce("user_id", "visitor_id")
IS_VIEW, IS_PURCHASE = pl.col("type") == "view", pl.col("type") == "purchase"
_ROWS_A_PASS = 2_000_000


def streamed(frame: pl.LazyFrame) -> pl.DataFrame:
    return frame.collect(engine="streaming")


def count(frame: pl.LazyFrame) -> int:
    return int(streamed(frame.select(pl.len())).item())


def passes(events: pl.LazyFrame, by: pl.Expr) -> Iterator[pl.LazyFrame]:
    """The log in parts, for groupings with about as many groups as events. Rows with one value
    of `by` are in one part."""
    parts = count(events) // _ROWS_A_PASS + 1
    for part in range(parts):
        yield events if parts == 1 else events.filter(by.hash() % parts == part)
