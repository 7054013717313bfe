"""Each visitor's latest events, and a tally for every item that they touched."""

import narwhals as nw
import numpy as np
import polars as pl

from intently.app.events import Kind
from intently.app.kernels import LongTable
from intently.app.lists import offsets_of
from intently.app.snapshot.models import Histories
from intently.app.store.protocol import PROFILE_EVENTS
from intently.app.vocabulary import Vocabulary
from intently.offline.frames import Frame, collect
from intently.offline.logs.sessions import TIME_ORDER
from intently.offline.train.log import ON_ITEM, Log

_EVENT = ["key", "timestamp", "session_hash", "kind", "thing"]
_TALLY = ["thing", "views", "purchases", "last_view", "last_purchase", "last_touch"]


def train_histories(log: Log) -> Histories:
    visitors = len(log.visitors)
    events = collect(_latest(log.events)).sort("visitor", *TIME_ORDER, "thing")
    event_offsets, event_table = (
        offsets_of(events["visitor"].to_numpy(), visitors),
        _table(events, _EVENT),
    )
    del events
    tallies = collect(_tallies(log.events)).sort("visitor", "thing")
    return Histories(
        visitors=Vocabulary.of(log.visitors),
        event_offsets=event_offsets,
        events=event_table,
        tally_offsets=offsets_of(tallies["visitor"].to_numpy(), visitors),
        tallies=_table(tallies, _TALLY),
    )


def _latest(events: Frame) -> Frame:
    later = nw.col("key").cum_count(reverse=True).over("visitor", order_by=[*TIME_ORDER, "thing"])
    return events.with_columns(later=later).filter(nw.col("later") <= PROFILE_EVENTS).drop("later")


def _tallies(events: Frame) -> Frame:
    view = (nw.col("kind") == Kind.VIEW.value).cast(nw.Int64)
    purchase = (nw.col("kind") == Kind.PURCHASE.value).cast(nw.Int64)
    time = nw.col("timestamp")
    return (
        events.filter(ON_ITEM)
        .with_columns(
            views=view,
            purchases=purchase,
            last_view=time * view,
            last_purchase=time * purchase,
            last_touch=time,
        )
        .group_by("visitor", "thing")
        .agg(
            nw.col("views", "purchases").sum(),
            nw.col("last_view", "last_purchase", "last_touch").max(),
        )
    )


def _table(frame: pl.DataFrame, columns: list[str]) -> LongTable:
    table = np.empty((len(frame), len(columns)), np.int64)
    for index, name in enumerate(columns):
        table[:, index] = frame[name].to_numpy()
    return table
