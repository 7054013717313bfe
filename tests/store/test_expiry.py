import asyncio

import redis

from intently.core.events import Event
from intently.core.fields import DAY, SECOND
from intently.core.profile.entries import to_write
from intently.storage.live.redis import RedisStore
from intently.storage.live.sqlite import SqliteStore


def view():
    return to_write(Event(type="view", visitor_id="a", item_id="x").record(1))


def test_sqlite_forgets_a_profile_thirty_days_after_its_last_write():
    def read_on(day, *writes):
        clock[0] = day * DAY
        return asyncio.run(store.exchange(writes, ["a"]))[1][0]

    clock = [0]
    store = SqliteStore(clock=lambda: clock[0])
    one = len(read_on(0, view()))
    assert len(read_on(29, view())) == len(read_on(58)) == 2 * one
    assert read_on(59) == b""
    assert len(read_on(60, view())) == one


def test_redis_expires_profiles_and_never_the_stream(redis_url):
    async def write():
        store = RedisStore(redis_url)
        await store.exchange([view()])
        await store.close()

    asyncio.run(write())
    with redis.from_url(redis_url) as client:
        lifetimes = {client.type(key): client.ttl(key) for key in client.scan_iter()}
    assert lifetimes[b"stream"] == -1
    assert 29 * DAY < lifetimes[b"string"] * SECOND <= 30 * DAY
