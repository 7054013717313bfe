"""Whose Redis it is."""

import asyncio
import os
import subprocess

import pytest
import redis

from intently.storage.errors import OtherShop
from intently.storage.live import check_and_close
from intently.storage.live.protocol import Mark
from intently.storage.live.redis import RedisStore
from tests.support.command import COMMAND
from tests.support.redis_setups import Server
from tests.support.servers import api_server, free_port
from tests.support.storage import storage_at
from tests.support.writes import MARK, closing_store, numbers, profile, view

pytestmark = pytest.mark.anyio


@pytest.fixture
def client(redis_url):
    with redis.from_url(redis_url) as client:
        yield client


def write_as_before_marks(client):
    write = view("a", "1")
    client.set("intently:1:{3}:profile:a", write.entry)
    client.xadd("intently:1:{3}:stream", {"e": write.record})


async def test_an_emptied_redis_is_marked_again(redis_url, client):
    async with closing_store(RedisStore(redis_url, MARK)) as store:
        await store.exchange([view("a", "1")])
        client.flushall()
        await asyncio.gather(*(store.exchange([view("a", "2")]) for _ in range(5)))
        assert await profile(store, "a") == ["2"] * 5
    async with closing_store(RedisStore(redis_url, Mark("other", True))) as other:
        with pytest.raises(OtherShop):
            await other.check()


async def test_of_two_shops_that_come_at_once_one_is_refused(redis_url):
    stores = [RedisStore(redis_url, Mark(name)) for name in "ab"]
    writes = [store.exchange([view("v", "1")]) for store in stores]
    outcomes = await asyncio.gather(*writes, return_exceptions=True)
    assert sorted(isinstance(outcome, OtherShop) for outcome in outcomes) == [False, True]
    assert await stores[outcomes.index((1, []))].waiting() == 1
    await asyncio.gather(*(store.close() for store in stores))


@pytest.mark.parametrize("drained", [False, True])
async def test_data_without_a_mark_is_only_for_an_upgraded_shop(redis_url, client, drained):
    write_as_before_marks(client)
    if drained:
        client.xtrim("intently:1:{3}:stream", 0, approximate=False)
    async with closing_store(RedisStore(redis_url, Mark("new"))) as new:
        with pytest.raises(OtherShop):
            await profile(new, "a")
    async with closing_store(RedisStore(redis_url, Mark("old", upgraded=True))) as old:
        assert await profile(old, "a") == ["1"]
        assert numbers(await old.records()) == ([] if drained else [1])


async def test_a_full_redis_can_be_marked_and_so_drained(tmp_path):
    with Server(tmp_path) as server:
        write_as_before_marks(server.client)
        server.client.config_set("maxmemory", 1)
        async with closing_store(RedisStore(server.url, Mark("old", upgraded=True))) as store:
            await store.trim((await store.backlog(100)).marks)
        assert server.client.xlen("intently:1:{3}:stream") == 0


async def test_a_restore_deletes_the_profiles_if_it_may_scan(redis_url, client):
    write_as_before_marks(client)
    async with closing_store(RedisStore(redis_url, MARK)) as store:
        await store.take_over()
    assert client.keys("*profile*") == []


async def test_training_in_the_wrong_directory_leaves_the_events_where_they_are(
    redis_url, tmp_path
):
    env = {"INTENTLY_REDIS_URL": redis_url}
    with storage_at(tmp_path / "shop", env) as storage:
        async with closing_store(storage.live()) as store:
            await store.exchange([view(f"v{number}", "1") for number in range(200)])
            done = subprocess.run(
                [*COMMAND, "train"], cwd=tmp_path, env=os.environ | env, capture_output=True
            )
            assert (done.returncode, await store.waiting()) == (2, 200)
    assert b"another shop's data" in done.stderr


async def test_a_running_api_leaves_a_redis_that_another_shop_has_taken(
    redis_url, client, tmp_path
):
    event = {"type": "view", "visitor_id": "a", "item_id": "ours"}
    with api_server(tmp_path, env={"INTENTLY_REDIS_URL": redis_url}) as api:
        async with closing_store(RedisStore(redis_url, Mark("other"))) as other:
            await other.take_over()
            await other.exchange([view("a", "theirs")])
            refused = api.post("/v1/events", json=event)
            assert (refused.status_code, "another shop's" in refused.text) == (503, True)
            assert api.ask(visitor_id="a", events=[event])["degraded"]
            assert api.get("/readyz").json()["status"] == "degraded"
            assert await profile(other, "a") == ["theirs"]
        client.flushall()
        assert api.track(event)["accepted"] == 1


def test_a_start_refuses_another_shops_redis_but_not_one_that_is_down(redis_url):
    check_and_close(RedisStore(redis_url, MARK, patient=True))
    check_and_close(RedisStore(f"redis://127.0.0.1:{free_port()}", MARK, patient=True))
    with pytest.raises(OtherShop):
        check_and_close(RedisStore(redis_url, Mark("other"), patient=True))
