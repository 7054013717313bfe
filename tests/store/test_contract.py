"""What every store must do."""

import asyncio
import json
import random

import pytest

from intently.app.events import Event
from intently.app.settings import Settings
from intently.app.store import open_store
from intently.app.store.entries import HEADER, to_write
from intently.app.store.protocol import PROFILE_EVENTS

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def settings(store_env, tmp_path):
    return Settings(data=tmp_path, redis_url=store_env.get("INTENTLY_REDIS_URL"))


@pytest.fixture
async def store(settings):
    store = open_store(settings)
    yield store
    await store.close()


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


async def test_an_unknown_owner_has_an_empty_profile(store):
    assert await store.exchange([], ["nobody"]) == (0, [b""])


async def test_a_read_sees_the_writes_of_its_own_exchange(store):
    writes = [view("a", "x"), view("b", "y"), view("a", "größe/007")]
    accepted, profiles = await store.exchange(writes, ["b", "a"])
    assert (accepted, [items(one) for one in profiles]) == (3, [["y"], ["x", "größe/007"]])


async def test_a_repeat_counts_once_in_profile_and_stream(store):
    first, retry = view("a", "x", 1, event_id="e"), view("a", "x", 2, event_id="e")
    assert (await store.exchange([first, retry]))[0] == 1
    assert (await store.exchange([retry, view("a", "y")]))[0] == 1
    assert await profile(store, "a") == ["x", "y"]
    assert len((await store.backlog(100)).records) == 2


async def test_a_customers_event_is_not_kept_under_the_browser(store):
    await store.exchange([view("browser", "x", user_id="customer")])
    assert await profile(store, "browser") == []
    assert await profile(store, "customer") == ["x"]


@pytest.mark.parametrize("shuffled", [False, True])
async def test_a_profile_keeps_the_latest_events_and_the_stream_keeps_all(store, shuffled):
    times = list(range(PROFILE_EVENTS + 60))
    if shuffled:
        random.Random(0).shuffle(times)
    writes = [view("a", str(time), time) for time in times]
    await store.exchange(writes[:-5])
    for write in writes[-5:]:
        await store.exchange([write])
    assert sorted(map(int, await profile(store, "a"))) == sorted(times)[60:]
    assert len((await store.backlog(100_000)).records) == len(times)


async def test_trimming_drops_only_what_was_taken(store):
    await store.exchange([view(f"v{number}", str(number)) for number in range(100)])
    backlog = await store.backlog(32)
    await store.exchange([view("v0", "100")])
    await store.trim(backlog.marks)
    rest = await store.backlog(10_000)
    assert 0 < len(backlog.records) <= 32
    streamed = [int(json.loads(record)["item_id"]) for record in backlog.records + rest.records]
    assert sorted(streamed) == list(range(101))


async def test_ids_that_look_like_keys_or_queries_stay_apart(store):
    owners = ["stream", "{1}:stream", "a' OR '1'='1", "*", "A", "a"]
    await store.exchange([view(owner, str(number)) for number, owner in enumerate(owners)])
    assert [await profile(store, owner) for owner in owners] == [[str(n)] for n in range(6)]


async def test_two_connections_lose_no_concurrent_write(store, settings):
    other = open_store(settings)
    await asyncio.gather(*((store, other)[n % 2].exchange([view("a", str(n))]) for n in range(300)))
    assert sorted(map(int, await profile(other, "a"))) == list(range(300))
    await other.close()
