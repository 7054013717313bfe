"""Simulated sessions as the rows of an event log, in batches and in time order."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.random import Generator

from intently.core.events import KINDS, Kind
from intently.offline.simulate.goods import COLOURS
from intently.offline.simulate.sessions import act
from intently.offline.simulate.stock import Stock
from intently.offline.simulate.visits import Visits

SESSIONS_PER_BATCH = 50_000


def event_batches(
    random: Generator, stock: Stock, items: pl.DataFrame, visits: Visits, end: int
) -> Iterator[pl.DataFrame]:
    waiting: list[pl.DataFrame] = []
    for first in range(0, len(visits), SESSIONS_PER_BATCH):
        following = first + SESSIONS_PER_BATCH
        rows = _rows(random, stock, items, visits[first:following], first, end)
        rows = pl.concat([*waiting, rows]).sort("timestamp", maintain_order=True)
        # Sessions that are still running when the next batch begins mingle with that one.
        due = pl.col("timestamp") < (visits.start[following] if following < len(visits) else end)
        waiting = [rows.filter(~due)]
        yield rows.filter(due).with_columns(
            (pl.col("timestamp") // 1000).cast(pl.Datetime("ms", "UTC"))
        )


def _rows(
    random: Generator, stock: Stock, items: pl.DataFrame, visits: Visits, first: int, end: int
) -> pl.DataFrame:
    actions = act(random, stock, visits, end)
    session, item = actions["session"].to_numpy(), actions["item"].to_numpy()
    extra = random.poisson(np.where(stock.consumable[item], 0.7, 0.04))
    facts = items[item].with_columns(
        *actions.select("time", "kind"),
        type=pl.Series(list(KINDS)).gather(actions["kind"]),
        visitor=visits.visitor[session] + 1,
        session=first + session + 1,
        loyal=visits.loyal[session],
        preference=pl.Series([f"colour:{name}" for name in COLOURS]).gather(visits.colour[session]),
        quantity=1 + extra,
    )
    kind = pl.col("kind")
    purchase = pl.when(kind == Kind.PURCHASE.value)
    return facts.select(
        timestamp="time",
        visitor_id=pl.format("sim-visitor-{}", "visitor"),
        session_id=pl.format("sim-session-{}", "session"),
        type="type",
        item_id=pl.when(kind <= Kind.PURCHASE.value).then("item_id"),
        value=pl.when(kind == Kind.NAVIGATE.value)
        .then("category")
        .when(kind == Kind.SEARCH.value)
        .then(pl.when("loyal").then("brand_query").otherwise("style_query"))
        .when(kind == Kind.CONTEXT.value)
        .then("preference"),
        order_id=purchase.then(pl.format("sim-order-{}", "session")),
        price=purchase.then("price"),
        quantity=purchase.then("quantity"),
    )
