"""The log without its bots and bulk buyers, which `auto` and the placements learn from."""

from dataclasses import replace

import narwhals as nw
import numpy as np
import polars as pl

from intently.core.kernels import Mask
from intently.offline.frames import beside, collect, keep
from intently.offline.train.log import VIEW_OR_PURCHASE, Log


def ordinary_visitors(log: Log, outliers: pl.DataFrame) -> Mask:
    return ~pl.Series(log.visitors, dtype=pl.String).is_in(outliers["owner"].implode()).to_numpy()


def screen(log: Log, ordinary: Mask) -> Log:
    """Items, words and visitors keep their rows; sessions are numbered anew."""
    if ordinary.all():
        return log
    events = log.events.filter(~nw.col("visitor").is_in(np.flatnonzero(~ordinary).tolist()))
    left = collect(events.select("session").unique()).sort("session")
    numbers = left.with_columns(number=pl.int_range(pl.len(), dtype=pl.Int32))
    events = events.join(beside(events, numbers), on="session").drop("session")
    counts = collect(events.filter(VIEW_OR_PURCHASE).group_by("thing").agg(events=nw.len()))
    popularity = np.zeros_like(log.popularity)
    popularity[counts["thing"].to_numpy()] = counts["events"].to_numpy()
    return replace(
        log,
        events=keep(events.rename({"number": "session"})),
        popularity=popularity,
        sessions=log.sessions[left["session"]],
    )
