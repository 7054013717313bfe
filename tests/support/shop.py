"""A shop in memory: real training and the real engine, on events written out in a test."""

import asyncio

import polars as pl

from intently.app.engine import Engine
from intently.core.catalog.item import Item
from intently.core.events import ITEM_TYPES, Event
from intently.core.fields import DAY, SECOND
from intently.core.query import Query
from intently.core.serving import Snapshot
from intently.offline.archive.table import EVENTS
from intently.offline.train.training import train, train_models
from intently.settings import Training
from intently.storage.catalog import caught_up
from intently.storage.database.catalog import CatalogDatabase
from intently.storage.live.sqlite import SqliteStore

START = 20_000 * DAY
NOW = START + 10 * DAY
# For tests that are not about how good the models are.
QUICK = {"factors": 4, "iterations": 5, "embedding_effort": 0.1}


def event(visitor, type_, thing, **more):
    field = "item_id" if type_ in ITEM_TYPES else "value"
    return {"visitor_id": visitor, "type": type_, field: thing, **more}


def table(events):
    """An events table. Events without a timestamp are a second apart, from START."""
    records = [
        Event(**{"event_id": f"row-{row}", **one}).record(START + row * SECOND) | {"position": row}
        for row, one in enumerate(events)
    ]
    return pl.DataFrame(records, schema=EVENTS)


class Shop:
    def __init__(self, events=(), items=(), shop=None, *, ranker=True, **training):
        """Learning a ranker takes most of the time, in a log that is long enough for one."""
        self.catalog = CatalogDatabase()
        self.put(*items)
        events = events if isinstance(events, pl.DataFrame) else table(events)
        settings = Training(**QUICK | training)
        trainer = train if ranker else train_models
        self._settings = shop
        models, self.summary = trainer(events.lazy(), self.catalog, settings, shop=shop)
        self.serve(models)

    def serve(self, models):
        """From these models, and with an empty store."""
        self.models = models
        self.engine = Engine(SqliteStore(), Snapshot("test", models), self.catalog, self._settings)
        return self

    def put(self, *items):
        self.catalog.put(Item.model_validate(item) for item in items)

    def send(self, *events, time=NOW):
        return asyncio.run(self.engine.track([Event(**one) for one in events], time))

    def catch_up(self):
        """Take in the catalog's changes, as the service does before a list."""
        state = self.engine.state
        self.engine.state = state.with_catalog(caught_up(self.catalog, state.catalog))

    def ask(self, time=NOW, **query):
        self.catch_up()
        return asyncio.run(self.engine.recommend(Query(**query), time))

    def ids(self, **query):
        return [item["item_id"] for item in self.ask(**query)["items"]]
