"""A shop's data folder with the real engine, recorder and chores, on a clock that a test sets."""

import asyncio
from contextlib import closing
from hashlib import sha256

from intently.app.earnings.ledger import open_ledger
from intently.app.earnings.recorder import Recorder
from intently.app.earnings.report import earnings
from intently.app.engine import Engine
from intently.clock import now
from intently.core.catalog.item import Item
from intently.core.clients import client_id
from intently.core.events import Event
from intently.core.fields import DAY, SECOND
from intently.core.query import Query
from intently.core.snapshot.models import Models
from intently.offline.archive.draining import drain
from intently.offline.earnings.crediting import credit
from intently.settings import Settings
from intently.storage.database.catalog import CatalogDatabase
from intently.storage.live import open_store
from intently.storage.snapshot_format import Snapshot

ITEMS = [
    {"item_id": "mug", "price": 10, "aliases": ["4001"]},
    {"item_id": "hat-s", "group_id": "hat", "price": 20},
    {"item_id": "hat-l", "group_id": "hat", "price": 25},
    {"item_id": "bag", "price": 50},
]
TWO_ARMS = {"arms": {"old": {}, "new": {"strategy": "poprank"}}}


class Books:
    def __init__(self, data, items=ITEMS, **settings):
        self.settings = Settings(data=data, **settings)
        self.time = (now() // DAY - 20) * DAY
        self.catalog = CatalogDatabase(self.settings.path("catalog.db"))
        self.catalog.put(map(Item.model_validate, items))
        store, snapshot = open_store(self.settings), Snapshot(None, Models.untrained())
        self.engine = Engine(store, snapshot, self.catalog, self.settings)
        self.recorder = Recorder(self.settings)
        self._runner = asyncio.Runner()
        self.run = self._runner.run

    def close(self):
        self.run(self.recorder.close())
        self.run(self.engine.store.close())
        self.catalog.close()
        self._runner.close()

    def client(self, address):
        return client_id(self.time, sha256(str(address).encode()).digest())

    def ask(self, visitor="ann", *, from_page=True, address=None, recorder=None, **query):
        """By default each visitor has an address of their own."""
        self.time += SECOND
        query = Query(visitor_id=visitor, **query)
        reply = self.run(self.engine.recommend(query, self.time))
        client = self.client(address or visitor) if from_page else None
        (recorder or self.recorder).served(query, reply, self.time, client)
        return reply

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
        drain(self.settings)
        credit(self.settings, self.time)
        return earnings(self.settings, 365, self.time)

    def figures(self, *names):
        report = self.settle()
        return tuple(getattr(report, name) for name in names or ("clicks", "bought", "revenue"))

    def stored(self):
        """The ledger's rows, as SQL text."""
        with closing(open_ledger(self.settings)) as ledger:
            return "\n".join(ledger.iterdump()).lower()
