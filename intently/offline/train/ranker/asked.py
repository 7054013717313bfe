"""The few visitors of a fold whose events are played, so that no more need be fetched."""

import narwhals as nw
import numpy as np
import polars as pl

from intently.offline.archive.sessions import OWNER, TIME_ORDER
from intently.offline.frames import Frame, beside, collect


def choose_visitors(reached: Frame, end: int, most: int, seed: int) -> pl.DataFrame:
    """The `visitor_id`s of these events; if over `most` come before `end`, a sample of those."""
    # In the order of time, so that renaming them changes nothing.
    firsts = collect(reached.group_by("visitor_id").agg(nw.col(*TIME_ORDER).min()))
    firsts = firsts.sort(*TIME_ORDER, "visitor_id")
    if (inside := firsts["timestamp"].search_sorted(end, "left")) > most:
        firsts = firsts[np.random.default_rng(seed).choice(inside, most, replace=False)]
    return firsts.select("visitor_id")


def events_around(events: Frame, visitors: pl.DataFrame) -> pl.DataFrame:
    """All events of these visitors, and of the other devices of their customers."""

    def among(frame: Frame, ids: pl.DataFrame) -> Frame:
        return frame.join(beside(frame, ids), on=ids.columns, how="semi")

    customers = collect(among(events, visitors).select(owner=OWNER).unique())
    owners = pl.concat([customers, visitors.rename({"visitor_id": "owner"})]).unique()
    devices = among(events.with_columns(owner=OWNER), owners).select("visitor_id").unique()
    return collect(among(events, collect(devices)))
