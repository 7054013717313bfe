"""The store in Redis or Valkey: a string for each profile, and a stream for each shard."""

import asyncio
from collections.abc import Awaitable, Sequence
from importlib.resources import files
from typing import Any
from zlib import crc32

from redis.asyncio import BlockingConnectionPool, Redis
from redis.exceptions import RedisError

from intently.app.errors import UserError
from intently.app.fields import SECOND
from intently.app.store.protocol import (
    FORMAT,
    PROFILE_EVENTS,
    PROFILE_LIFETIME,
    Backlog,
    StoreUnavailable,
    Write,
)

# The braces keep a shard's keys in one cluster slot, as a script needs.
_SHARDS = [f"intently:{FORMAT}:{{{shard}}}:" for shard in range(16)]
_STREAMS = [shard + "stream" for shard in _SHARDS]
_SCRIPT = (files(__package__) / "exchange.lua").read_text(encoding="utf-8")
_TIMEOUT_SECONDS = 2


def _keys(owner: str) -> tuple[str, str]:
    """The owner's profile, and its stream."""
    shard = crc32(owner.encode()) % len(_SHARDS)
    return f"{_SHARDS[shard]}profile:{owner}", _STREAMS[shard]


class RedisStore:
    def __init__(self, url: str) -> None:
        # Made from a URL, the client never retries by itself; a plain pool would raise when full.
        try:
            pool = BlockingConnectionPool.from_url(url, max_connections=64, socket_timeout=None)
        except ValueError:
            raise UserError("redis_url must look like redis://HOST:6379/0.") from None
        self._redis = Redis.from_pool(pool)
        self._exchange = self._redis.register_script(_SCRIPT)

    async def exchange(
        self, writes: Sequence[Write], owners: Sequence[str] = ()
    ) -> tuple[int, list[bytes]]:
        by_owner: dict[str, list[bytes]] = {}
        for owner, entry, record in writes:
            by_owner.setdefault(owner, []).extend((entry, record))
        keys: list[str] = []
        arguments: list[int | bytes] = [PROFILE_LIFETIME // SECOND, PROFILE_EVENTS, len(by_owner)]
        for owner, pairs in by_owner.items():
            keys += _keys(owner)
            arguments += (len(pairs) // 2, *pairs)
        keys += (_keys(owner)[0] for owner in owners)
        accepted, *profiles = await _answer(self._exchange(keys, arguments))
        return accepted, profiles

    async def backlog(self, limit: int) -> Backlog:
        backlog = Backlog([], {})
        for stream in _STREAMS:
            found = await _answer(self._redis.xrange(stream, count=-(-limit // len(_STREAMS))))
            if found:
                backlog.records.extend(fields[b"e"] for _, fields in found)
                backlog.marks[stream] = found[-1][0].decode()
        return backlog

    async def trim(self, marks: dict[str, str]) -> None:
        for stream, mark in marks.items():
            time, _, count = mark.partition("-")
            after = f"{time}-{int(count) + 1}"
            await _answer(self._redis.xtrim(stream, minid=after, approximate=False))

    async def waiting(self) -> int:
        return sum([await _answer(self._redis.xlen(stream)) for stream in _STREAMS])

    async def newest(self, limit: int) -> list[bytes]:
        found = []
        for stream in _STREAMS:
            found += await _answer(self._redis.xrevrange(stream, count=limit))
        found.sort(key=lambda one: tuple(map(int, one[0].split(b"-"))), reverse=True)
        return [fields[b"e"] for _, fields in found[:limit]]

    async def records(self) -> list[bytes]:
        return (await self.backlog(2**40)).records

    async def forget(self, owners: Sequence[str]) -> None:
        for owner in owners:
            await _answer(self._redis.delete(_keys(owner)[0]))

    async def close(self) -> None:
        await self._redis.aclose()


async def _answer(call: Awaitable[Any]) -> Any:
    try:
        async with asyncio.timeout(_TIMEOUT_SECONDS):
            return await call
    except (RedisError, OSError) as error:
        raise StoreUnavailable(f"Redis: {str(error) or 'no answer in time'}") from error
