"""Lists for many customers, as the API would give them now, written as CSV or JSON Lines."""

import csv
import json
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import partial
from typing import Any, NamedTuple, TextIO, cast

from intently.app.earnings.recorder import Recorder
from intently.app.engine import Engine, Reply
from intently.clock import now
from intently.compiling import usable_cores
from intently.core.batched import batched
from intently.core.errors import UserError
from intently.core.merchandising import Merchandising
from intently.core.plan import Plans
from intently.core.query import Query
from intently.core.spreadsheets import cell
from intently.offline.helpers import Helpers, result_of
from intently.storage.catalog import caught_up
from intently.storage.database.catalog import CatalogDatabase
from intently.storage.database.erasures import read_erasures
from intently.storage.database.merchandising import load_merchandising
from intently.storage.live.protocol import Store, StoreUnavailable
from intently.storage.snapshots import Snapshots
from intently.storage.storage import Storage

Writer = Callable[[str, Reply], None]

_LISTS_AT_ONCE = 200
# A process takes as long to start as some thousand lists do, and has a catalog of its own.
_LISTS_A_PROCESS, _MOST_PROCESSES = 7500, 8
# The batches that may wait for an earlier one, as while a helper starts.
_MOST_WAITING = 100


async def write_lists(
    storage: Storage, customers: Sequence[str], query: Query, write: Writer
) -> int:
    """Each list is recorded for earnings just before it is written, so that every id can earn.

    The customers must differ. Many are shared among processes, and still written in order.
    Returns how many of the customers have touched no item.
    """
    if not (current := Snapshots(storage).current()):
        raise UserError("There is no snapshot. Run `intently train` first.")
    start = partial(_ListMaker, storage, current, load_merchandising(storage), query)
    processes = min(usable_cores(), _MOST_PROCESSES, len(customers) // _LISTS_A_PROCESS + 1)
    store, unknown = storage.live(patient=True), 0
    waiting: deque[Future[_Lists]] = deque()

    async def write_oldest() -> int:
        lists = result_of(waiting.popleft())
        await store.add_served(lists.record)
        for customer, reply in lists.replies.items():
            write(customer, reply)
        return lists.unknown

    try:
        make = start()
        with Helpers(processes - 1, start) as helpers:
            for number, some in enumerate(batched(customers, _LISTS_AT_ONCE)):
                profiles = dict(zip(some, (await store.exchange([], some))[1], strict=True))
                # A mistake in the query shows in the first batch, before any helper starts.
                if not (made := number and helpers.offer(profiles)):
                    made = Future()
                    made.set_result(await make(profiles))
                waiting.append(made)
                while waiting and (waiting[0].done() or len(waiting) > _MOST_WAITING):
                    unknown += await write_oldest()
            while waiting:
                unknown += await write_oldest()
    except StoreUnavailable as error:
        # Without the live profile, a mail could offer what the customer has just bought.
        raise UserError(
            f"The store is unavailable. Run this again once it is back. {error}"
        ) from None
    finally:
        await store.close()
    return unknown


class _Lists(NamedTuple):
    replies: dict[str, Reply]  # by customer
    record: bytes  # for `Store.add_served`
    unknown: int  # the customers who have touched no item


class _Record:
    """Stands in for the store, and holds back the record of a batch's lists."""

    record = b""

    async def add_served(self, batch: bytes) -> None:
        self.record = batch


class _ListMaker:
    """One process's means to make lists. It never goes to the store."""

    def __init__(
        self, storage: Storage, snapshot_id: str, merchandising: Merchandising, query: Query
    ) -> None:
        self._storage, self._query, self._catalog = storage, query, CatalogDatabase(storage)
        snapshot, erasures = Snapshots(storage).load(snapshot_id), read_erasures(storage)
        self._held = _Record()
        store = cast(Store, self._held)
        self._engine = Engine(store, snapshot, self._catalog, storage.settings, erasures)
        self._engine.state = self._engine.state.with_plans(Plans(merchandising))

    async def __call__(self, profiles: dict[str, bytes]) -> _Lists:
        """The lists of these customers, each given with their entries in the store."""
        engine = self._engine
        engine.state = engine.state.with_catalog(caught_up(self._catalog, engine.catalog))
        recorder, replies, unknown = Recorder(self._storage, engine.store), {}, 0
        for customer, entries in profiles.items():
            query, time = self._query.model_copy(update={"user_id": customer}), now()
            profile = engine.profile(query, [entries], time, engine.at(time))
            served = await engine.serve_known(query, profile)
            recorder.served(query, served, time)
            replies[customer] = served.reply
            unknown += not len(profile.touched)
        await recorder.flush()
        return _Lists(replies, self._held.record, unknown)


def json_writer(out: TextIO) -> Writer:
    def write(customer: str, reply: Reply) -> None:
        print(json.dumps({"user_id": customer, **reply}, ensure_ascii=False), file=out)

    return write


def csv_writer(out: TextIO, query: Query) -> Writer:
    """One row for each item. The header waits for the first list, so an error leaves no output."""
    own = ["user_id", "rank", "item_id", "score", "recommendation_id"]
    fields = [name for name in dict.fromkeys(query.fields or ()) if name != "item_id"]
    if taken := [name for name in fields if name in own]:
        raise UserError(
            f"--fields: the CSV has a column {taken[0]} of its own. Use --format jsonl."
        )
    rows = csv.writer(out)
    pending: list[list[Any]] = [[*own, *map(cell, fields), *["reason"] * query.explain]]

    def write(customer: str, reply: Reply) -> None:
        items: Sequence[Any] = reply["items"]
        who, list_id = cell(customer), reply["recommendation_id"]
        for rank, item in enumerate(items, 1):
            row = [who, rank, cell(item["item_id"]), item["score"], list_id]
            for name in fields:
                row.append(cell(item[name]))
            pending.append([*row, cell(item["reason"]["text"])] if query.explain else row)
        rows.writerows(pending)
        pending.clear()

    return write
