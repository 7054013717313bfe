"""Lists for many customers, as the API would give them now, written as CSV or JSON Lines."""

import csv
import json
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Any, TextIO

from intently.app.earnings.recorder import Recorder
from intently.app.engine import Engine, Reply
from intently.clock import now
from intently.core.batched import batched
from intently.core.errors import UserError
from intently.core.plan import Plans
from intently.core.query import Query
from intently.core.spreadsheets import cell
from intently.storage.catalog import caught_up
from intently.storage.database.catalog import CatalogDatabase
from intently.storage.database.erasures import read_erasures
from intently.storage.database.merchandising import load_merchandising
from intently.storage.live.protocol import StoreUnavailable
from intently.storage.snapshots import Snapshots
from intently.storage.storage import Storage

Writer = Callable[[str, Reply], None]

_LISTS_AT_ONCE = 200


async def write_lists(
    storage: Storage, customers: Sequence[str], query: Query, write: Writer
) -> int:
    """Each list is recorded for earnings before it is written, so that every id can earn.

    Returns how many of the customers have touched no item.
    """
    snapshots = Snapshots(storage)
    if not (current := snapshots.current()):
        raise UserError("There is no snapshot. Run `intently train` first.")
    snapshot, store, unknown = snapshots.load(current), storage.live(patient=True), 0
    recorder = Recorder(storage, store)
    try:
        with closing(CatalogDatabase(storage)) as catalog:
            engine = Engine(store, snapshot, catalog, storage.settings, read_erasures(storage))
            engine.state = engine.state.with_plans(Plans(load_merchandising(storage)))
            for some in batched(customers, _LISTS_AT_ONCE):
                replies = []
                for customer in some:
                    theirs = query.model_copy(update={"user_id": customer})
                    engine.state = engine.state.with_catalog(caught_up(catalog, engine.catalog))
                    reply, known = await _serve(engine, recorder, theirs)
                    replies.append(reply)
                    unknown += not known
                await recorder.flush()
                for customer, reply in zip(some, replies, strict=True):
                    write(customer, reply)
    except StoreUnavailable as error:
        # Without the live profile, a mail could offer what the customer has just bought.
        raise UserError(
            f"The store is unavailable. Run this again once it is back. {error}"
        ) from None
    finally:
        await store.close()
    return unknown


async def _serve(engine: Engine, recorder: Recorder, query: Query) -> tuple[Reply, bool]:
    """The customer's list, and whether they have touched an item."""
    time = now()
    _, entries = await engine.store.exchange([], query.owners)
    served = await engine.serve(query, time)
    if served.reply["degraded"]:
        raise StoreUnavailable("It stopped answering.")
    recorder.served(query, served, time)
    return served.reply, bool(len(engine.profile(query, entries, time).touched))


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
    pending: list[list[Any]] = [[*own, *fields, *["reason"] * query.explain]]

    def write(customer: str, reply: Reply) -> None:
        items: Sequence[Any] = reply["items"]
        for rank, item in enumerate(items, 1):
            row = [customer, rank, item["item_id"], item["score"], reply["recommendation_id"]]
            row += [item[name] for name in fields]
            pending.append([*row, item["reason"]["text"]] if query.explain else row)
        rows.writerows(map(cell, row) for row in pending)
        pending.clear()

    return write
