import asyncio

import pytest
import redis

from intently.core.fields import DAY, SECOND
from intently.storage.live.redis import RedisStore
from intently.storage.live.sqlite import SqliteStore
from tests.support.writes import MARK, closing_store, profile, view


def test_sqlite_forgets_a_profile_thirty_days_after_its_last_write():
    def read_on(day, *writes):
        clock[0] = day * DAY
        return asyncio.run(store.exchange(writes, ["a"]))[1][0]

    clock = [0]
    store = SqliteStore(clock=lambda: clock[0])
    one = len(read_on(0, view("a", "x")))
    assert len(read_on(29, view("a", "x"))) == len(read_on(58)) == 2 * one
    assert read_on(59) == b""
    assert len(read_on(60, view("a", "x"))) == one


def test_redis_expires_profiles_and_never_the_stream(redis_url):
    async def write():
        store = RedisStore(redis_url, MARK)
        await store.exchange([view("a", "x")])
        await store.add_served(b"lists")
        await store.close()

    asyncio.run(write())
    with redis.from_url(redis_url) as client:
        lifetimes = {key.split(b":")[3]: client.ttl(key) for key in client.scan_iter()}
    assert lifetimes[b"stream"] == lifetimes[b"shop"] == -1
    assert 29 * DAY < lifetimes[b"profile"] * SECOND <= 30 * DAY
    assert 29 * DAY < lifetimes[b"served"] * SECOND < 30 * DAY


@pytest.mark.anyio
@pytest.mark.parametrize("jump", [365, 20, -365])
async def test_a_clock_that_jumps_and_comes_back_deletes_nothing(tmp_path, jump):
    async def on(day, *writes):
        """What a new process reads, after it has written and trimmed."""
        store = SqliteStore(tmp_path / "store.db", clock=lambda: int((1000 + day) * DAY))
        async with closing_store(store):
            await store.exchange(writes)
            await store.add_served(b"%d" % day)
            await store.trim({})
            return await profile(store, "a"), await profile(store, "b"), await store.served(99)

    await on(0, view("a", "1"), view("b", "2"))
    for day in range(1, 15):
        await on(day)
    await on(15 + jump, view("a", "3"))
    await on(15.5 + jump)
    a, b, served = await on(15.6)
    assert (a, b, served.records[0]) == (["1", "3"], ["2"], b"0")

    await on(50)
    await on(52)
    a, b, served = await on(15.7)  # back, to see what is really gone
    assert (a, b, b"0" in served.records) == ([], [], False)
