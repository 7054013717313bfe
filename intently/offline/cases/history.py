"""A whole log in time order, as the protocols split it."""

from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np
import polars as pl

from intently.core.errors import UserError
from intently.core.events import Event
from intently.core.fields import to_datetime
from intently.offline.archive.sessions import (
    OWNER,
    TIME_ORDER,
    product_names,
    with_products,
    with_sessions,
)
from intently.offline.frames import collect
from intently.storage.database.catalog import CatalogDatabase

IS_VIEW = pl.col("type") == "view"
IS_PURCHASE = pl.col("type") == "purchase"

_SENT = ["type", "visitor_id", "user_id", "session_id", "item_id", "value", "order_id", "price"]


class NoCases(UserError):
    """The log gives a protocol no test cases. The message says why."""


@dataclass(frozen=True, slots=True)
class Case:
    """One request for a list, and the items that would count as hits."""

    number: int
    visitor: str
    session_id: str
    known: bool  # the training part has this visitor
    views: int
    shown: list[str]
    targets: list[str]
    send: list[Event]  # to be tracked before the request
    query: dict[str, Any]


def order_history(events: pl.LazyFrame, catalog: CatalogDatabase) -> pl.DataFrame:
    """The events with items resolved to products, every session named, and these columns added:

    row: the place in time order. session: the row of the session's first event. owner: whose
    profile holds the event. person: the session's customer or, with none, its visitor.
    """
    frame = with_sessions(with_products(nw.from_native(events), product_names(catalog)))
    history = collect(frame.with_columns(owner=OWNER)).sort(TIME_ORDER).with_row_index("row")
    first = pl.col("row").min().over("session")
    return history.with_columns(
        pl.col("row").cast(pl.Int64),
        session=first.cast(pl.Int64),
        session_id=pl.coalesce(pl.col("session_id").max().over("session"), pl.format("#{}", first)),
        person=pl.coalesce(pl.col("user_id").max().over("session"), "visitor_id"),
    )


def to_event(row: dict[str, Any], **changes: Any) -> Event:
    sent = {name: row[name] for name in _SENT}
    return Event(**sent | changes, timestamp=to_datetime(row["timestamp"]), event_id=row["row"])


def sample_visitors(cases: pl.DataFrame, most: int, seed: int) -> pl.DataFrame:
    """The rows of randomly chosen people: as many as have `most` rows between them, and one at
    least. People are taken in the order of `cases`, so that renaming them changes nothing."""
    if len(cases) <= most:
        return cases
    counts = cases.group_by("person", maintain_order=True).len()
    counts = counts[np.random.default_rng(seed).permutation(len(counts))]
    chosen = counts.filter((pl.col("len").cum_sum() <= most) | (pl.int_range(pl.len()) == 0))
    return cases.join(chosen, on="person", how="semi", maintain_order="left")
