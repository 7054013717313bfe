"""Served lists, recorded off the request's path: a request only appends to a buffer."""

import asyncio
import logging
import sqlite3
from collections.abc import Callable, Sequence
from operator import itemgetter

from pydantic_core import to_json

from intently.app.earnings.batch import FORMAT, ITEM_SEPARATOR, Batch, Served
from intently.app.earnings.inbox import Inbox
from intently.app.engine import Reply
from intently.core.clients import CRAWLER
from intently.core.errors import UserError
from intently.core.placements.split import splits_of
from intently.core.query import Query
from intently.storage.storage import Storage

log = logging.getLogger("intently")

WRITE_SECONDS = 1.0
# What may wait in memory while the sink fails. Reports have room of their own, so that forged
# ones cannot crowd out the lists.
MAX_SERVED_BYTES = 32_000_000
MAX_SHOWN = 50_000
_ROW_BYTES = 500

# Takes a batch, in a thread. If it raises OSError, it is given the same batch again.
Sink = Callable[[bytes], None]

_item_id = itemgetter("item_id")


class Recorder:
    def __init__(self, storage: Storage, sink: Sink | None = None) -> None:
        self._settings = settings = storage.settings
        self._sink = sink or self._to_inbox
        self._inbox: Inbox | None = None
        self._pseudonym = storage.pseudonyms
        self._tests = {name: one.id for name, one in splits_of(settings.placements).items()}
        self._served: list[Served] = []  # with plain ids, until they are written
        self._shown: set[str] = set()
        self._room = MAX_SERVED_BYTES
        self._unsent = b""
        self._failing = False
        self._writing = asyncio.Lock()

    def served(self, query: Query, reply: Reply, time: int, client: int | None = None) -> None:
        """`client` is given for a request with the public key."""
        if query.at or client == CRAWLER or self._room < 0:
            return
        items = ITEM_SEPARATOR.join(map(_item_id, reply["items"]))
        self._room -= _ROW_BYTES + len(items)
        self._served.append(
            (
                reply["recommendation_id"],
                time,
                query.placement,
                reply.get("arm"),
                client,
                items,
                query.visitor_id,
                query.user_id,
            )
        )

    def shown(self, list_ids: Sequence[str]) -> None:
        if len(self._shown) < MAX_SHOWN:
            self._shown.update(list_ids)

    async def write(self) -> None:
        async with self._writing:
            try:
                if self._unsent:
                    await asyncio.to_thread(self._send)
                if self._served or self._shown:
                    taken = self._served, self._shown
                    self._served, self._shown, self._room = [], set(), MAX_SERVED_BYTES
                    await asyncio.to_thread(self._pack_and_send, *taken)
                self._failing = False
            except (OSError, sqlite3.Error, UserError) as error:
                if not self._failing:
                    log.warning("Served lists cannot be recorded for now. %s", error)
                self._failing = True

    async def close(self) -> None:
        await self.write()
        if self._inbox:
            self._inbox.close()

    def _pack_and_send(self, served: list[Served], shown: set[str]) -> None:
        rows = list(map(self._without_ids, served))
        batch = Batch(format=FORMAT, tests=self._tests, served=rows, shown=list(shown))
        self._unsent = to_json(batch)
        self._send()

    def _send(self) -> None:
        self._sink(self._unsent)
        self._unsent = b""

    def _without_ids(self, row: Served) -> Served:
        list_id, time, placement, arm, client, items, visitor, customer = row
        if arm or (visitor and customer):
            visitor = visitor and self._pseudonym(visitor).hex()
            customer = customer and self._pseudonym(customer).hex()
        else:
            visitor = customer = None
        return list_id, time, placement, arm, client, items, visitor, customer

    def _to_inbox(self, batch: bytes) -> None:
        # Opened here, so that a damaged file does not keep the service from starting.
        self._inbox = self._inbox or Inbox(self._settings)
        self._inbox.add(batch)
