"""A shop with the real engine, recorder and periodic tasks, on a clock that a test sets."""

import asyncio
from hashlib import sha256

import sqlalchemy as sa

from intently.app.earnings.recorder import Recorder
from intently.app.earnings.report import earnings
from intently.app.engine import Engine
from intently.clock import now
from intently.core.catalog.item import Item
from intently.core.clients import client_id
from intently.core.events import Event
from intently.core.fields import DAY, SECOND
from intently.core.query import Query
from intently.core.serving import Snapshot
from intently.core.snapshot.models import Models
from intently.offline.archive.draining import drain
from intently.offline.earnings.crediting import credit
from intently.storage.database import earnings as tables
from intently.storage.database.catalog import CatalogDatabase
from tests.support.storage import storage_at

ITEMS = [
    {"item_id": "mug", "price": 10, "aliases": ["4001"]},
    {"item_id": "hat-s", "group_id": "hat", "price": 20},
    {"item_id": "hat-l", "group_id": "hat", "price": 25},
    {"item_id": "bag", "price": 50},
]
TWO_ARMS = {"arms": {"old": {}, "new": {"strategy": "poprank"}}}
TABLES = [one for one in vars(tables).values() if isinstance(one, sa.Table)]


class Books:
    def __init__(self, data, items=ITEMS, env=None, **settings):
        self.storage = storage_at(data, env, **settings)
        self.settings = self.storage.settings
        self.time = (now() // DAY - 20) * DAY
        self.catalog = CatalogDatabase(self.storage)
        self.catalog.put(map(Item.model_validate, items))
        store, snapshot = self.storage.live(patient=True), Snapshot(None, Models.untrained())
        self.engine = Engine(store, snapshot, self.catalog, self.settings)
        self.recorder = Recorder(self.storage)
        self._runner = asyncio.Runner()
        self.run = self._runner.run

    def close(self):
        self.run(self.recorder.close())
        self.run(self.engine.store.close())
        self.storage.close()
        self._runner.close()

    def client(self, address):
        return client_id(self.time, sha256(str(address).encode()).digest())

    def ask(
        self, visitor="ann", *, from_page=True, address=None, recorder=None, rules_of=None, **query
    ):
        """By default each visitor has an address of their own. `rules_of` names items' rules."""
        self.time += SECOND
        query = Query(visitor_id=visitor, **query)
        served = self.run(self.engine.serve(query, self.time))
        served = served._replace(rules=rules_of) if rules_of else served
        client = self.client(address or visitor) if from_page else None
        (recorder or self.recorder).served(query, served, self.time, client)
        return served.reply

    def serve(self, *arguments, **query):
        return self.ask(*arguments, **query)["recommendation_id"]

    def send(self, type_, item, visitor="ann", *, from_page=False, address=None, **fields):
        self.time += SECOND
        event = Event(type=type_, item_id=item, visitor_id=visitor, **fields)
        client = self.client(address or visitor) if from_page or address else None
        self.run(self.engine.track([event], self.time, client))

    def click(self, list_id, item, visitor="ann", **fields):
        self.send("view", item, visitor, recommendation_id=list_id, **fields)

    def buy(self, *arguments, **fields):
        self.send("purchase", *arguments, **fields)

    def settle(self):
        """One round of the worker, and the report after it."""
        self.run(self.recorder.write())
        drain(self.storage)
        credit(self.storage, self.time)
        return earnings(self.storage, 3650, self.time)

    def figures(self, *names):
        report = self.settle()
        return tuple(getattr(report, name) for name in names or ("clicks", "bought", "revenue"))

    def rows(self, table):
        with self.storage.database.reading() as connection:
            return connection.execute(sa.select(table)).all()

    def stored(self):
        """The ledger's ids and pseudonyms, in hex."""
        rows = (row for table in TABLES for row in self.rows(table))
        return " ".join(one.hex() for row in rows for one in row if isinstance(one, bytes))
