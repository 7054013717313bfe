"""Pairs are counted for a range of rows at a time, so that memory does not grow with them."""

import polars as pl

from intently.offline.frames import Frame, is_local

PAIRS_AT_ONCE = 4_000_000


def ranges(frame: Frame, counts: pl.DataFrame, row: str) -> list[tuple[int, int]]:
    """The first and last row of each range. `counts` is in row order, with a column `pairs`."""
    at_once = PAIRS_AT_ONCE if is_local(frame) else 2**62  # Spark spills to disk
    groups = counts.group_by(pl.col("pairs").cum_sum() // at_once, maintain_order=True)
    return groups.agg(first=pl.col(row).min(), last=pl.col(row).max()).drop("pairs").rows()
