"""A store that is slow, full, locked or loses a reply."""

import asyncio
import shutil
import sqlite3
import threading
import time
from contextlib import closing

import pytest

from intently.storage.errors import StorageUnavailable
from intently.storage.live.protocol import StoreUnavailable
from intently.storage.live.redis import RedisStore
from intently.storage.live.sqlite import SqliteStore
from tests.support.proxy import proxy_to
from tests.support.redis_setups import Server
from tests.support.storage import storage_at
from tests.support.writes import MARK, closing_store, items, numbers, profile, view

pytestmark = pytest.mark.anyio


@pytest.fixture
def server(tmp_path):
    with Server(tmp_path) as server:
        yield server


@pytest.fixture
async def store(server):
    async with closing_store(RedisStore(server.url, MARK)) as store:
        await store.exchange([view("a", "1")])
        yield store


async def test_while_redis_hangs_a_list_gives_up_and_an_event_waits(server, store):
    with server.paused():
        event = asyncio.create_task(store.exchange([view("a", "2")]))
        with pytest.raises(StoreUnavailable, match="does not answer in time"):
            await profile(store, "a")
        with pytest.raises(StoreUnavailable):
            profile(store, "a").send(None)  # the next list fails before it would first wait
        assert not event.done()
    assert await event == (1, [])
    await store.waiting()
    assert await profile(store, "a") == ["1", "2"]


async def test_a_busy_process_does_not_blame_redis(store):
    async def hog():
        for _ in range(3):
            time.sleep(0.15)
            await asyncio.sleep(0)

    assert (await asyncio.gather(profile(store, "a"), hog()))[0] == ["1"]


async def test_a_flushed_script_and_a_closed_connection_go_unnoticed(server, store):
    server.client.script_flush()
    server.client.client_kill_filter(_type="normal", skipme=True)
    assert await store.exchange([view("a", "2")]) == (1, [])


async def test_a_lost_reply_is_made_up_for_and_doubles_no_event_even_without_an_id(server):
    async with proxy_to(server.port) as proxy, closing_store(RedisStore(proxy.url, MARK)) as store:
        await store.exchange([], ["a"])
        proxy.to_lose = 1
        await store.exchange([view("a", "1")])
        assert (proxy.to_lose, numbers(await store.records())) == (0, [1])

        proxy.to_lose = 2
        with pytest.raises(StoreUnavailable, match="closed the connection"):
            await store.exchange([view("a", "2", event_id="e")])
        assert await store.exchange([view("a", "2", event_id="e")]) == (0, [])
        assert numbers(await store.records()) == [1, 2]


async def test_a_full_redis_refuses_events_but_still_gives_profiles(server, store, caplog):
    server.client.config_set("maxmemory", 1)
    for count in (1, 150):
        with pytest.raises(StoreUnavailable, match="Redis is full") as refused:
            await store.exchange([view("a", "2") for _ in range(count)], ["a"])
        assert list(map(items, refused.value.profiles)) == [["1"]]
    assert caplog.text.count("Redis is full") == 1


async def test_settings_that_lose_events_are_warned_of_once(server, caplog):
    server.client.config_set("maxmemory-policy", "allkeys-lru")
    async with closing_store(RedisStore(server.url, MARK)) as store:
        for item in "xy":
            await store.exchange([view("a", item)])
    assert caplog.text.count("appendonly off") == caplog.text.count("allkeys") == 1


async def test_a_locked_sqlite_holds_up_only_those_who_write(tmp_path):
    async with closing_store(SqliteStore(tmp_path / "store.db")) as store:
        await store.exchange([view("a", "1")])
        with closing(sqlite3.connect(tmp_path / "store.db")) as other:
            other.execute("BEGIN IMMEDIATE")
            event = asyncio.create_task(store.exchange([view("a", "2")]))
            with pytest.raises(StoreUnavailable, match="locked") as refused:
                await store.exchange([view("a", "3")], ["a"])
            assert list(map(items, refused.value.profiles)) == [["1"]]
            assert (await profile(store, "a"), event.done()) == (["1"], False)
        assert await event == (1, [])


async def test_a_slow_sync_holds_up_only_those_who_write_and_they_share_the_next(tmp_path):
    def slow_disk(statement):
        if statement == "COMMIT":
            commits.append(statement)
            synced.wait(30)

    commits, synced = [], threading.Event()
    async with closing_store(SqliteStore(tmp_path / "store.db")) as store:
        await store.exchange([view("a", "1")])
        store._db._writer.set_trace_callback(slow_disk)
        first = asyncio.create_task(store.exchange([view("b", "0")]))
        with pytest.raises(StoreUnavailable, match="disk does not answer") as refused:
            await store.exchange([view("c", "0")], ["a"])
        assert list(map(items, refused.value.profiles)) == [["1"]]
        later = asyncio.gather(*(store.exchange([view("b", str(n))]) for n in range(1, 20)))
        await asyncio.sleep(0)
        assert (await profile(store, "a"), first.done()) == (["1"], False)
        synced.set()
        await asyncio.gather(first, later)
        assert (len(await profile(store, "b")), len(commits)) == (20, 2)


@pytest.mark.parametrize("replaced", [False, True])
async def test_a_deleted_data_folder_takes_no_events(tmp_path, replaced):
    with storage_at(data := tmp_path / "data") as storage:
        async with closing_store(storage.live()) as store:
            await store.exchange([view("a", "1")])
            shutil.copytree(data, tmp_path / "copy")
            shutil.rmtree(data)
            if replaced:
                (tmp_path / "copy").rename(data)
            for writes, owners in [([view("a", "2")], []), ([], ["a"])]:
                with pytest.raises(StoreUnavailable, match="deleted or replaced"):
                    await store.exchange(writes, owners)
        with pytest.raises(StorageUnavailable, match="deleted or replaced"):
            storage.live()
    assert data.exists() == replaced


async def test_served_lists_leave_a_limited_memory_to_the_events(server, store):
    server.client.config_set("maxmemory", 5_000_000)
    for _ in range(100):
        await store.add_served(b"x" * 100_000)
    assert len((await store.served(10**9)).records) == 5
    assert await store.exchange([view("a", "2")]) == (1, [])
