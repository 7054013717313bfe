"""Writes for a store, and what a store holds."""

import json
from contextlib import asynccontextmanager

from intently.core.events import Event
from intently.core.profile.entries import HEADER, to_write
from intently.storage.live.protocol import Mark

MARK = Mark("shop")


def view(visitor, item, time=1, **more):
    return to_write(Event(type="view", visitor_id=visitor, item_id=item, **more).record(time))


def items(entries):
    found = []
    while entries:
        end = HEADER.size + HEADER.unpack_from(entries)[-1]
        found.append(entries[HEADER.size : end].decode())
        entries = entries[end:]
    return found


async def profile(store, owner):
    return items((await store.exchange([], [owner]))[1][0])


def numbers(records):
    return [int(json.loads(record)["item_id"]) for record in records]


@asynccontextmanager
async def closing_store(store):
    try:
        yield store
    finally:
        await store.close()
