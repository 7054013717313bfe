"""Aggregations are written with narwhals, so that polars and Spark run the same ones.

These are the three places where a frame meets this process.
"""

from typing import Any

import narwhals as nw
import polars as pl

Frame = nw.LazyFrame[Any]
# The events table as a caller has it. `nw.from_native` makes a `Frame` of either.
Events = pl.LazyFrame | Frame


def is_local(frame: Frame) -> bool:
    return frame.implementation.is_polars()


def collect(frame: Frame) -> pl.DataFrame:
    """Bring a finished table into this process."""
    native = frame.to_native()
    table: pl.DataFrame = native.collect() if is_local(frame) else pl.DataFrame(native.toArrow())
    return table


def keep(frame: Frame) -> Frame:
    """Compute a frame once, for the many aggregations that read it."""
    # Unlike Spark's cache, a checkpoint ends the plan, which every later query would plan again.
    kept = collect(frame).lazy() if is_local(frame) else frame.to_native().localCheckpoint()
    return nw.from_native(kept)


def beside(frame: Frame, table: pl.DataFrame) -> Frame:
    """A small table of this process, in a form that `frame` can be joined with."""
    if is_local(frame):
        return nw.from_native(table.lazy())
    sent: Frame = nw.from_native(frame.to_native().sparkSession.createDataFrame(table.to_arrow()))
    return sent
