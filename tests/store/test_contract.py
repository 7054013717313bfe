"""What every store must do, on every kind of Redis."""

import asyncio
import random

import pytest

from intently.core.events import Event
from intently.core.profile.entries import PROFILE_BYTES, PROFILE_EVENTS, to_write
from intently.settings import Settings
from intently.storage.errors import OtherShop
from intently.storage.live import open_store, redis, sqlite
from intently.storage.live.protocol import Mark, StoreUnavailable
from tests.support import redis_setups
from tests.support.writes import MARK, closing_store, items, numbers, profile, view

pytestmark = pytest.mark.anyio

KINDS = [
    "sqlite",
    "plain",
    "password_and_tls",
    "valkey",
    "oldest",
    "managed",
    "sentinel",
    "cluster",
]


@pytest.fixture(scope="module", params=KINDS)
def setup(request, tmp_path_factory):
    if request.param == "sqlite":
        yield redis_setups.Setup(None, [])
    else:
        with getattr(redis_setups, request.param)(tmp_path_factory.mktemp("redis")) as found:
            yield found


@pytest.fixture
def settings(setup, tmp_path):
    for master in setup.masters:
        master.client.flushall()
    return Settings(data=tmp_path, redis_url=setup.url)


@pytest.fixture
async def store(settings):
    store = open_store(settings, MARK, patient=True)
    yield store
    await store.close()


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
    assert sorted(numbers(backlog.records + rest.records)) == list(range(101))


async def test_ids_that_look_like_keys_or_queries_stay_apart(store):
    owners = ["stream", "{1}:stream", "a' OR '1'='1", "*", "A", "a"]
    await store.exchange([view(owner, str(number)) for number, owner in enumerate(owners)])
    assert [await profile(store, owner) for owner in owners] == [[str(n)] for n in range(6)]


async def test_two_connections_lose_no_concurrent_write(store, settings):
    other = open_store(settings, MARK, patient=True)
    await asyncio.gather(*((store, other)[n % 2].exchange([view("a", str(n))]) for n in range(300)))
    assert sorted(map(int, await profile(other, "a"))) == list(range(300))
    await other.close()


@pytest.mark.parametrize("shuffled", [False, True])
async def test_long_texts_cannot_make_a_profile_large(store, shuffled):
    times = list(range(200))
    if shuffled:
        random.Random(0).shuffle(times)
    searches = {time: Event(type="search", visitor_id="a", value=f"{time:01000}") for time in times}
    writes = [to_write(search.record(time)) for time, search in searches.items()]
    _, (entries,) = await store.exchange(writes, ["a"])
    fit = PROFILE_BYTES // len(writes[0].entry)
    assert sorted(map(int, items(entries))) == list(range(200 - fit, 200))


async def test_a_large_batch_over_many_visitors_is_stored_and_read_in_one_exchange(store):
    writes = [view(f"v{number % 250}", str(number)) for number in range(1000)]
    accepted, profiles = await store.exchange(writes, ["v249", "nobody", "v0"])
    expected = [["249", "499", "749", "999"], [], ["0", "250", "500", "750"]]
    assert (accepted, list(map(items, profiles))) == (1000, expected)


async def test_a_backlog_of_many_pages_is_counted_read_and_trimmed_whole(store):
    assert (await store.waiting(), await store.records(), await store.newest(5)) == (0, [], [])
    await store.exchange([view("a", str(number), number) for number in range(2100)])
    assert (await store.waiting(), numbers(await store.records())) == (2100, list(range(2100)))
    await store.trim((await store.backlog(100_000)).marks)
    await store.exchange([view("b", "7")])
    assert (await store.waiting(), numbers(await store.records())) == (1, [7])


async def test_the_newest_records_come_latest_first(store):
    for number in range(8):
        await store.exchange([view(f"v{number}", str(number))])
        await asyncio.sleep(0.002)  # Redis orders shards by the millisecond
    assert (numbers(await store.newest(3)), await store.newest(0)) == ([7, 6, 5], [])


async def test_forgetting_deletes_those_profiles_and_no_record(store):
    await store.exchange([view(owner, "1") for owner in "abc"])
    await store.forget(["a", "c", "nobody"])
    assert [await profile(store, owner) for owner in "abc"] == [[], ["1"], []]
    assert await store.waiting() == 3


async def test_a_caller_that_gives_up_does_not_mix_up_the_others_replies(store):
    await store.exchange([view(f"v{number}", str(number)) for number in range(20)])
    reads = [asyncio.create_task(profile(store, f"v{number}")) for number in range(20)]
    await asyncio.sleep(0)
    for read in reads[::2]:
        read.cancel()
    assert await asyncio.gather(*reads[1::2]) == [[str(number)] for number in range(1, 20, 2)]


async def test_served_lists_have_a_stream_of_their_own(store):
    batches = [b"%03d" % number for number in range(40)]
    await store.exchange([view("a", "1")])
    for batch in batches:
        await store.add_served(batch)
    assert (await store.served(1)).records == batches[:1]
    taken = await store.served(90)
    assert taken.records == batches[:30]
    await store.trim(taken.marks)
    rest = await store.served(10**6)
    assert (rest.records, await store.waiting()) == (batches[30:], 1)
    await store.trim(rest.marks)
    await store.add_served(b"x")
    await store.trim(rest.marks)  # as a second worker would
    assert (await store.served(10**6)).records == [b"x"]


async def test_with_no_worker_the_oldest_served_lists_make_room(store, monkeypatch):
    for module in (redis, sqlite):
        monkeypatch.setattr(module, "SERVED_BYTES", 30)
    batches = [b"%03d" % number for number in range(25)]
    for batch in batches:
        await store.add_served(batch)
    assert (await store.served(10**6)).records == batches[-10:]


async def test_served_lists_grow_old(store):
    store._served_lifetime = 1000  # a millisecond
    await store.add_served(b"old")
    await asyncio.sleep(0.01)
    await store.add_served(b"new")
    assert (await store.served(10**6)).records == [b"new"]


async def test_another_shop_can_neither_read_nor_write(store, settings):
    await store.exchange([view("a", "1")])
    await store.add_served(b"lists")
    marks = (await store.backlog(100)).marks | (await store.served(100)).marks
    async with closing_store(open_store(settings, Mark("other", True), patient=True)) as other:
        for call in [
            other.check,
            other.records,
            other.forget_everyone,
            other.waiting,
            lambda: other.exchange([], ["a"]),
            lambda: other.exchange([view("a", "2")]),
            lambda: other.newest(5),
            lambda: other.add_served(b"more"),
            lambda: other.served(100),
            lambda: other.trim(marks),
            lambda: other.forget(["a"]),
        ]:
            with pytest.raises(OtherShop, match="another shop's") as refused:
                await call()
            assert not isinstance(refused.value, StoreUnavailable)  # which a job would wait out
    assert (await profile(store, "a"), numbers(await store.records())) == (["1"], [1])
    assert (await store.served(100)).records == [b"lists"]


async def test_a_restore_takes_over_the_store_and_drops_only_its_profiles(store, settings):
    again = view("a", "1", event_id="e")
    await store.exchange([again, view("b", "2")])
    async with closing_store(open_store(settings, Mark("restored"), patient=True)) as restored:
        for _ in range(2):
            await restored.take_over()
            assert await profile(restored, "a") == await profile(restored, "b") == []
            assert (await restored.exchange([again, view("a", "3")]))[0] == 2
            assert (await restored.exchange([again, view("a", "4")]))[0] == 1
            assert await profile(restored, "a") == ["1", "3", "4"]
        assert await restored.waiting() == 8
    with pytest.raises(OtherShop):
        await profile(store, "a")
