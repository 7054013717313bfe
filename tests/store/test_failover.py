"""Sentinel and Cluster, when a master goes."""

import asyncio
from contextlib import suppress

import pytest

from intently.storage.live.protocol import StoreUnavailable
from intently.storage.live.redis import RedisStore
from tests.support import redis_setups
from tests.support.proxy import proxy_to
from tests.support.redis_setups import Server, node_id
from tests.support.servers import free_port, wait_for
from tests.support.writes import MARK, closing_store, numbers, profile, view

pytestmark = pytest.mark.anyio


def views(start, end):
    return [view(f"v{number % 50}", str(number)) for number in range(start, end)]


async def send_until_taken(store, writes):
    async with asyncio.timeout(90):
        while True:
            with suppress(StoreUnavailable):
                return await store.exchange(writes)
            await asyncio.sleep(0.05)


def wait_until_copied(master, replica):
    written = master.client.info()["master_repl_offset"]
    wait_for(lambda: replica.client.info()["slave_repl_offset"] >= written)


def wait_until_watched(setup):
    def knows_all(sentinel):
        state = sentinel.client.sentinel_master("shop")
        return (state["num-other-sentinels"], state["num-slaves"]) == (2, 1)

    wait_for(lambda: all(map(knows_all, setup.sentinels)))


async def test_sentinels_replace_a_killed_master_and_one_of_them_may_be_gone(tmp_path):
    with redis_setups.sentinel(tmp_path) as setup:
        (master,), (replica,) = setup.masters, setup.replicas
        async with closing_store(RedisStore(setup.url, MARK, patient=True)) as store:
            await store.exchange(views(0, 100))
            wait_until_watched(setup)
            wait_until_copied(master, replica)
            master.kill()
            setup.sentinels[0].kill()
            await send_until_taken(store, views(100, 200))
            assert replica.client.info()["role"] == "master"
            assert sorted(numbers(await store.records())) == list(range(200))
            assert await profile(store, "v7") == ["7", "57", "107", "157"]


async def test_a_master_that_sentinels_have_replaced_is_left_though_it_still_runs(tmp_path):
    with redis_setups.sentinel(tmp_path) as setup:
        (master,), (replica,) = setup.masters, setup.replicas
        async with closing_store(RedisStore(setup.url, MARK, patient=True)) as store:
            await store.exchange(views(0, 1))
            wait_until_watched(setup)
            # So that nothing but the Sentinels' word can move the store.
            master.client.execute_command("ACL SETUSER default -slaveof -replicaof -client")
            setup.sentinels[0].client.execute_command("SENTINEL FAILOVER shop")
            async with asyncio.timeout(90):
                while not replica.client.info("commandstats").get("cmdstat_evalsha"):
                    await send_until_taken(store, views(1, 2))
                    await asyncio.sleep(0.05)
            assert master.client.info()["role"] == replica.client.info()["role"] == "master"


async def test_a_cluster_moves_a_shard_and_replaces_the_one_node_that_was_named(tmp_path):
    with redis_setups.cluster(tmp_path, replicas=1) as setup:
        first, source, target = setup.masters
        async with closing_store(RedisStore(setup.url, MARK, patient=True)) as store:
            await store.exchange(views(0, 100))
            assert all(master.client.dbsize() for master in setup.masters)

            def command(node, *words):
                return node.client.execute_command("CLUSTER", *words)

            slot = command(source, "KEYSLOT", next(source.client.scan_iter()))
            command(target, "SETSLOT", slot, "IMPORTING", node_id(source))
            command(source, "SETSLOT", slot, "MIGRATING", node_id(target))
            keys = command(source, "GETKEYSINSLOT", slot, 100)
            source.client.migrate(
                "127.0.0.1", target.port, keys, 0, 9000, auth=redis_setups.PASSWORD
            )
            assert await store.waiting() == 100
            for node in (target, source):
                command(node, "SETSLOT", slot, "NODE", node_id(target))
            await send_until_taken(store, views(100, 200))

            wait_until_copied(first, setup.replicas[0])
            first.kill()
            await send_until_taken(store, views(200, 300))
            assert sorted(numbers(await store.records())) == list(range(300))


async def test_a_cluster_under_a_plain_url_is_named_as_the_mistake(tmp_path):
    with Server(tmp_path, "--cluster-enabled", "yes", "--cluster-port", free_port()) as node:
        node.client.execute_command("CLUSTER", "ADDSLOTSRANGE", 0, 16383)
        async with closing_store(RedisStore(node.url, MARK)) as store:
            with pytest.raises(StoreUnavailable, match=r"start redis_url with redis\+cluster://"):
                await store.exchange(views(0, 50))


@pytest.mark.parametrize("oldest", [False, True])
@pytest.mark.parametrize("worker", [False, True])
async def test_an_address_that_moves_to_a_new_master_is_followed(tmp_path, oldest, worker):
    binary = redis_setups.oldest_redis() if oldest else None
    with Server(tmp_path, binary=binary) as old, Server(tmp_path, binary=binary) as new:
        async with (
            proxy_to(old.port) as address,
            closing_store(RedisStore(address.url, MARK)) as store,
        ):
            await store.exchange(views(0, 1))
            old.client.replicaof("127.0.0.1", free_port())
            address.target = new.port
            with pytest.raises(StoreUnavailable, match="is a replica"):
                await (store.forget(["v0"]) if worker else store.exchange(views(1, 2)))
            assert (await store.exchange(views(1, 2)))[0] == 1


async def test_a_removed_node_may_be_first_in_the_url(tmp_path):
    options = "--cluster-enabled", "yes", "--cluster-port", free_port()
    with redis_setups.cluster(tmp_path) as setup:
        (tmp_path / "removed").mkdir()
        tls = redis_setups.Tls(tmp_path / "certificate.pem", tmp_path / "key.pem")
        # As `redis-cli --cluster del-node` leaves it: it runs, and knows no other node.
        with Server(tmp_path / "removed", *options, tls=tls) as removed:
            removed.client.execute_command(
                "ACL SETUSER shop on ~* +@all", f">{redis_setups.PASSWORD}"
            )
            url = setup.url.replace("@", f"@127.0.0.1:{removed.port},")
            for start in range(0, 80, 10):  # redis-py asks the nodes in a random order
                if start == 60:
                    removed.kill()
                async with closing_store(RedisStore(url, MARK)) as store:
                    assert (await store.exchange(views(start, start + 10)))[0] == 10


async def test_a_cluster_replaces_a_master_that_hangs(tmp_path):
    with redis_setups.cluster(tmp_path, replicas=1) as setup:
        async with closing_store(RedisStore(setup.url, MARK)) as store:
            await store.exchange(views(0, 100))
            wait_until_copied(setup.masters[0], setup.replicas[0])
            with setup.masters[0].paused():
                lists = [profile(store, f"v{number}") for number in range(50)]
                outcomes = await asyncio.gather(*lists, return_exceptions=True)
                assert set(map(type, outcomes)) == {list, StoreUnavailable}
                await send_until_taken(store, views(100, 200))
                assert sorted(numbers(await store.records())) == list(range(200))


async def test_a_cluster_user_without_its_rights_is_told(tmp_path):
    with redis_setups.cluster(tmp_path) as setup:
        setup.masters[0].client.execute_command("ACL SETUSER shop -cluster")
        async with closing_store(RedisStore(setup.url, MARK)) as store:
            with pytest.raises(StoreUnavailable, match="may not run a command"):
                await store.exchange(views(0, 1))
