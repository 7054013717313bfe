"""Pairs are counted for a range of rows at a time, so that memory does not grow with them."""

import polars as pl

PAIRS_AT_ONCE = 8_000_000


def ranges(counts: pl.DataFrame, row: str) -> list[tuple[int, int]]:
    """The first and last row of each range. `counts` is in row order, with a column `pairs`."""
    groups = counts.group_by(pl.col("pairs").cum_sum() // PAIRS_AT_ONCE, maintain_order=True)
    return groups.agg(first=pl.col(row).min(), last=pl.col(row).max()).drop("pairs").rows()
