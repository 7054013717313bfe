"""Served lists, recorded off the request's path: a request only appends to a buffer."""

import asyncio
import logging
from collections.abc import Sequence
from operator import itemgetter

from pydantic_core import to_json

from intently.app.earnings.batch import FORMAT, ITEM_SEPARATOR, Batch, Row
from intently.app.engine import Served
from intently.core.clients import CRAWLER
from intently.core.errors import UserError
from intently.core.query import Query
from intently.storage.live.protocol import Store, StoreUnavailable
from intently.storage.storage import Storage

log = logging.getLogger("intently")

WRITE_SECONDS = 1.0
# What may wait in memory while the live store fails. Reports have room of their own, so that
# forged ones cannot crowd out the lists.
MAX_SERVED_BYTES = 32_000_000
MAX_SHOWN = 50_000
_ROW_BYTES, _RULE_BYTES = 500, 150

_item_id = itemgetter("item_id")


class Recorder:
    def __init__(self, storage: Storage, store: Store | None = None) -> None:
        """It closes the `store`. By default it opens one when there is something to write."""
        self._storage, self._pseudonym = storage, storage.pseudonyms
        self._store = store
        self._served: list[Row] = []  # with plain ids, until they are written
        self._shown: set[str] = set()
        self._room = MAX_SERVED_BYTES
        self._unsent = b""
        self._failing = False
        self._writing = asyncio.Lock()

    def served(self, query: Query, served: Served, time: int, client: int | None = None) -> None:
        """`client` is given for a request with the public key."""
        if query.at or client == CRAWLER or self._room < 0:
            return
        reply = served.reply
        items = ITEM_SEPARATOR.join(map(_item_id, reply["items"]))
        self._room -= _ROW_BYTES + len(items) + _RULE_BYTES * len(served.rules)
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
                served.test,
                served.rules,
            )
        )

    def shown(self, list_ids: Sequence[str]) -> None:
        if len(self._shown) < MAX_SHOWN:
            self._shown.update(list_ids)

    async def write(self) -> None:
        """Add what has been recorded to the live store. If that fails, the next call retries."""
        try:
            await self.flush()
            self._failing = False
        except (StoreUnavailable, UserError) as error:
            if not self._failing:
                log.warning("Served lists cannot be recorded for now. %s", error)
            self._failing = True

    async def flush(self) -> None:
        """As `write`, but a failure is raised."""
        async with self._writing:
            if self._unsent:
                await self._send()
            if self._served or self._shown:
                taken = self._served, self._shown
                self._served, self._shown, self._room = [], set(), MAX_SERVED_BYTES
                self._unsent = await asyncio.to_thread(self._packed, *taken)
                await self._send()

    async def close(self) -> None:
        await self.write()
        if self._store:
            await self._store.close()

    async def _send(self) -> None:
        # A connection of its own, so that a large batch does not hold up the lists' profiles.
        self._store = self._store or self._storage.live()
        await self._store.add_served(self._unsent)
        self._unsent = b""

    def _packed(self, served: list[Row], shown: set[str]) -> bytes:
        rows = list(map(self._without_ids, served))
        return to_json(Batch(format=FORMAT, served=rows, shown=list(shown)))

    def _without_ids(self, row: Row) -> Row:
        list_id, time, placement, arm, client, items, visitor, customer, test, rules = row
        if test or (visitor and customer):
            visitor = visitor and self._pseudonym(visitor).hex()
            customer = customer and self._pseudonym(customer).hex()
        else:
            visitor = customer = None
        return list_id, time, placement, arm, client, items, visitor, customer, test, rules
