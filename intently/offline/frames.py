"""Aggregations are written with narwhals, so that they do not depend on what runs them.

These are the three places where a frame meets this process.
"""

from typing import Any

import narwhals as nw
import polars as pl

Frame = nw.LazyFrame[Any]


def collect(frame: Frame) -> pl.DataFrame:
    """Bring a finished table into this process."""
    table: pl.DataFrame = frame.collect(backend="polars").to_native()
    return table


def keep(frame: Frame) -> Frame:
    """Compute a frame once, for the many aggregations that read it."""
    return nw.from_native(collect(frame).lazy())


def beside(frame: Frame, table: pl.DataFrame) -> Frame:
    """A small table of this process, in a form that `frame` can be joined with."""
    return nw.from_native(table).lazy(frame.implementation)
