"""The log without its bots and bulk buyers, which `auto` and the placements learn from."""

from dataclasses import replace

import narwhals as nw
import numpy as np
import polars as pl

from intently.core.kernels import Mask
from intently.core.snapshot.models import Factors, Histories, Neighbourhoods, Peers, Screened
from intently.offline.frames import beside, collect, keep
from intently.offline.train.bpr import lists_by
from intently.offline.train.log import VIEW_OR_PURCHASE, Log
from intently.offline.train.neighbourhoods import train_neighbourhoods
from intently.offline.train.peers import train_peers
from intently.offline.train.trainer import Trainer
from intently.settings import Training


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


def _peers(log: Log, screened: Log, settings: Training) -> Peers | None:
    return None if screened is log else train_peers(screened, settings)


def _screened(
    log: Log,
    screened: Log,
    peers: Peers | None,
    neighbourhoods: Neighbourhoods | None,
    bpr: Factors | None,
    histories: Histories,
) -> Screened | None:
    if screened is log:
        return None
    lists = lists_by(screened.popularity, bpr, histories, log.popularity) if bpr else None
    return Screened(peers, neighbourhoods, lists)


_LABEL = "Models without bots"
TRAINERS = [
    Trainer("screened_peers", _peers, ["log", "screened_log", "settings"], _LABEL),
    Trainer(
        "screened_neighbourhoods",
        train_neighbourhoods,
        ["screened_log", "screened_peers", "progress"],
        _LABEL,
    ),
    Trainer(
        "screened",
        _screened,
        [
            "log",
            "screened_log",
            "screened_peers",
            "screened_neighbourhoods",
            "bpr",
            "shared_histories",
        ],
        _LABEL,
    ),
]
