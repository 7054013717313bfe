"""The store in Redis or Valkey: a string for each profile, and a stream for each shard."""

import asyncio
import logging
import secrets
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha1
from importlib.resources import files
from string import Template
from typing import Any
from zlib import crc32

from redis.exceptions import NoScriptError

from intently.core.events import RETRY_WINDOW, Kind
from intently.core.fields import SECOND
from intently.core.profile.entries import (
    HEADER,
    KIND_AT,
    PROFILE_BYTES,
    PROFILE_EVENTS,
    PROFILE_LIFETIME,
    Write,
)
from intently.storage.live.protocol import (
    SERVED_LIFETIME,
    Backlog,
    Mark,
    Outage,
    Store,
    StoreUnavailable,
    other_shop,
)
from intently.storage.live.redis_client import Cluster, Command, Pipeline, Server
from intently.storage.live.redis_errors import READ_ONLY, explain
from intently.storage.live.redis_url import parse_url

log = logging.getLogger("intently")

SHARDS = 16
# The braces keep a shard's keys in one cluster slot, as a script needs.
_MARKS = [f"intently:1:{{{shard}}}:shop" for shard in range(SHARDS)]
_PROFILES = [f"intently:1:{{{shard}}}:profile:" for shard in range(SHARDS)]
_STREAMS = [f"intently:1:{{{shard}}}:stream" for shard in range(SHARDS)]
_SERVED = "intently:1:{0}:served"
SERVED_BYTES = 64_000_000
# Redis does one command at a time, so lists wait for as long as the longest takes.
_WRITES_AT_ONCE, _RECORDS_AT_ONCE, _BATCHES_AT_ONCE = 100, 1000, 16

_OTHER_SHOP = (
    "This Redis holds another shop's data: it was used with another data folder or database. "
    "Check --data, database_url and redis_url. Each shop needs a Redis database of its own."
)


def _lua(name: str) -> str:
    return (files(__package__) / f"{name}.lua").read_text(encoding="utf-8")


_EXCHANGE = _lua("mark") + Template(_lua("exchange")).substitute(
    header=HEADER.size,
    kind_at=KIND_AT,
    purchase=Kind.PURCHASE.value,
    retry_window=RETRY_WINDOW,
    events=PROFILE_EVENTS,
    bytes=PROFILE_BYTES,
    lifetime=PROFILE_LIFETIME // SECOND,
)
_ADD_SERVED = _lua("mark") + _lua("served")
_COMMAND = _lua("mark") + "return redis.call(unpack(ARGV, 2))"
# A shard's mark, and whether it has ever taken an event: GET fails on a stream, even an empty one.
_SURVEY = "return {redis.call('GET', KEYS[1]) or '', redis.pcall('GET', KEYS[2]) and 1 or 0}"
# A full Redis takes a SET only from a script that has written already, so DEL comes first.
_SET_MARK = """
local mark = ARGV[2] == 'keep' and redis.call('GET', KEYS[1]) or ARGV[1]
redis.call('DEL', KEYS[1])
redis.call('SET', KEYS[1], mark)
return mark
"""
_SHAS = {
    script: sha1(script.encode(), usedforsecurity=False).hexdigest()
    for script in (_EXCHANGE, _ADD_SERVED, _COMMAND, _SURVEY, _SET_MARK)
}


def _shard(owner: str) -> int:
    return crc32(owner.encode()) % SHARDS


class RedisStore(Store):
    def __init__(
        self, url: str, mark: Mark, *, patient: bool = False, served_lifetime: int = SERVED_LIFETIME
    ) -> None:
        parsed = parse_url(url)
        self._client = Cluster(parsed) if parsed.cluster else Server(parsed)
        # In a cluster each shard has its own, so that a node that hangs holds up no other.
        count = SHARDS if parsed.cluster else 1
        self._pipelines = [Pipeline(self._client.send) for _ in range(count)]
        self._step = self._on_each_shard if parsed.cluster else self._on_one_node
        self._mark, self._patient, self._served_lifetime = mark, patient, served_lifetime
        self._outage = Outage()
        self._warned = False

    async def exchange(
        self, writes: Sequence[Write], owners: Sequence[str] = ()
    ) -> tuple[int, list[bytes]]:
        hurried, accepted, profiles = bool(owners) and not self._patient, 0, []
        try:
            for start in range(0, len(writes) or 1, _WRITES_AT_ONCE):
                end = start + _WRITES_AT_ONCE
                read = owners if end >= len(writes) else ()
                new, *profiles = await self._step(writes[start:end], read, hurried)
                if isinstance(new, bytes):
                    error = self._unavailable(new)
                    if owners and not read:
                        _, *profiles = await self._step((), owners, hurried)
                    error.profiles = profiles
                    raise error
                accepted += new
        except StoreUnavailable as error:
            self._outage.failed(error)
            raise
        if writes:
            self._outage.succeeded()
            if not self._warned:
                self._warned = True
                await self._warn_of_losses(hurried)
        return accepted, profiles

    async def backlog(self, limit: int) -> Backlog:
        backlog = Backlog([], {})
        for shard, stream in enumerate(_STREAMS):
            left, start = -(-limit // SHARDS), "-"
            while count := min(left, _RECORDS_AT_ONCE):
                found = await self._command(shard, "XRANGE", stream, start, "+", "COUNT", count)
                if found:
                    backlog.records.extend(record for _, (_, record) in found)
                    backlog.marks[stream] = found[-1][0].decode()
                    start = f"({backlog.marks[stream]}"
                left = left - count if len(found) == count else 0
        return backlog

    async def add_served(self, batch: bytes) -> None:
        limits = SERVED_BYTES, self._served_lifetime * 1000 // SECOND
        await self._run(0, _ADD_SERVED, [_SERVED], [batch, *limits])

    async def served(self, max_bytes: int) -> Backlog:
        backlog, start, page = Backlog([], {}), "-", ("COUNT", _BATCHES_AT_ONCE)
        while found := await self._command(0, "XRANGE", _SERVED, start, "+", *page):
            for position, (_, batch, *_) in found:
                if max_bytes <= 0:
                    return backlog
                backlog.records.append(batch)
                backlog.marks[_SERVED] = position.decode()
                max_bytes, start = max_bytes - len(batch), f"({position.decode()}"
        return backlog

    async def trim(self, marks: dict[str, str]) -> None:
        for stream, mark in marks.items():
            time, _, count = mark.partition("-")
            shard = 0 if stream == _SERVED else _STREAMS.index(stream)
            await self._command(shard, "XTRIM", stream, "MINID", f"{time}-{int(count) + 1}")

    async def waiting(self) -> int:
        return sum(await self._on_each_stream("XLEN"))

    async def newest(self, limit: int) -> list[bytes]:
        streams = await self._on_each_stream("XREVRANGE", "+", "-", "COUNT", limit)
        found = [one for stream in streams for one in stream or ()]
        found.sort(key=lambda one: tuple(map(int, one[0].split(b"-"))), reverse=True)
        return [record for _, (_, record) in found[:limit]]

    async def forget(self, owners: Sequence[str]) -> None:
        for owner in owners:
            await self._command(_shard(owner), "DEL", _PROFILES[_shard(owner)] + owner)

    async def check(self) -> None:
        await self._claim(hurried=False)

    async def take_over(self) -> None:
        # Profiles without the new stamp count as empty. That needs no right to SCAN.
        mark = f"{self._mark.shop_id} restored{secrets.token_hex(4)}"
        for shard in range(SHARDS):
            await self._call(shard, _SET_MARK, [], [mark, "replace"])
        with suppress(StoreUnavailable):  # without that right they are left to expire
            for shard, prefix in enumerate(_PROFILES):
                cursor = None
                while cursor != b"0":
                    scan = "SCAN", cursor or 0, "MATCH", f"{prefix}*", "COUNT", _RECORDS_AT_ONCE
                    cursor, keys = await self._run(shard, _COMMAND, [], scan)
                    if keys:
                        await self._run(shard, _COMMAND, keys, ["DEL", *keys])

    async def close(self) -> None:
        for pipeline in self._pipelines:
            await pipeline.close()
        await self._client.close()
        await asyncio.sleep(0)  # the sockets close in the loop's next round

    async def _on_one_node(
        self, writes: Sequence[Write], owners: Sequence[str], hurried: bool, shard: int = 0
    ) -> Any:
        """What exchange.lua returns."""
        by_owner: dict[str, list[bytes]] = {}
        for owner, *parts in writes:
            by_owner.setdefault(owner, []).extend(parts)
        keys: list[str] = []
        arguments: list[int | bytes] = [len(by_owner)]
        for owner, parts in by_owner.items():
            own = _shard(owner)
            keys += (_PROFILES[own] + owner, _STREAMS[own])
            arguments += (len(parts) // 3, *parts)
        keys += [_PROFILES[_shard(owner)] + owner for owner in owners]
        return await self._run(shard, _EXCHANGE, keys, arguments, hurried)

    async def _on_each_shard(
        self, writes: Sequence[Write], owners: Sequence[str], hurried: bool
    ) -> Any:
        shards: dict[int, tuple[list[Write], list[str]]] = {}
        for write in writes:
            shards.setdefault(_shard(write.owner), ([], []))[0].append(write)
        for owner in owners:
            shards.setdefault(_shard(owner), ([], []))[1].append(owner)
        calls = [self._on_one_node(*part, hurried, shard) for shard, part in shards.items()]
        replies = [await calls[0]] if len(calls) == 1 else await asyncio.gather(*calls)
        profiles: dict[str, bytes] = {}
        for (_, read), reply in zip(shards.values(), replies, strict=True):
            profiles.update(zip(read, reply[1:], strict=True))
        refused = next((reply[0] for reply in replies if isinstance(reply[0], bytes)), None)
        return [refused or sum(reply[0] for reply in replies), *map(profiles.get, owners)]

    async def _on_each_stream(self, name: str, *arguments: str | int) -> list[Any]:
        return await asyncio.gather(
            *(self._command(shard, name, key, *arguments) for shard, key in enumerate(_STREAMS))
        )

    async def _command(self, shard: int, name: str, key: str, *arguments: str | int) -> Any:
        return await self._run(shard, _COMMAND, [key], [name, key, *arguments])

    async def _run(
        self,
        shard: int,
        script: str,
        keys: Sequence[str],
        arguments: Sequence[Any],
        hurried: bool = False,
    ) -> Any:
        """A script that starts with mark.lua."""
        arguments = self._mark.shop_id, *arguments
        try:
            return await self._call(shard, script, keys, arguments, hurried)
        except _Unmarked:
            await self._claim(hurried)
            return await self._call(shard, script, keys, arguments, hurried)

    async def _claim(self, hurried: bool) -> None:
        """Mark the shards that have no mark, unless the data may be another shop's."""
        shards, shop_id = range(SHARDS), self._mark.shop_id
        found = await asyncio.gather(
            *(self._call(shard, _SURVEY, [_STREAMS[shard]], [], hurried) for shard in shards)
        )
        marks = [mark for mark, _ in found if mark]
        if not marks:
            # Data without a mark is from a release that had none, so it is no new shop's.
            if any(used for _, used in found) and not self._mark.upgraded:
                raise other_shop(_OTHER_SHOP, self._patient)
            # Of two shops that come at once, the one that marks the first shard wins.
            marks = [await self._call(0, _SET_MARK, [], [shop_id, "keep"], hurried)]
        if any(mark.partition(b" ")[0] != shop_id.encode() for mark in marks):
            raise other_shop(_OTHER_SHOP, self._patient)
        unmarked = [shard for shard in shards if not found[shard][0]]
        await asyncio.gather(
            *(self._call(shard, _SET_MARK, [], [marks[0], "keep"], hurried) for shard in unmarked)
        )

    async def _call(
        self,
        shard: int,
        script: str,
        keys: Sequence[str],
        arguments: Sequence[Any],
        hurried: bool = False,
    ) -> Any:
        """Run a script, with the shard's mark as its first key."""
        pipeline = self._pipelines[shard % len(self._pipelines)]
        rest: Command = 1 + len(keys), _MARKS[shard], *keys, *arguments
        reply = await pipeline.call(("EVALSHA", _SHAS[script], *rest), hurried)
        if isinstance(reply, NoScriptError):
            reply = await pipeline.call(("EVAL", script, *rest), hurried)
        if not isinstance(reply, Exception):
            return reply
        if str(reply).startswith("UNMARKED"):
            raise _Unmarked("Redis was emptied just now.")
        if str(reply).startswith("OTHERSHOP"):
            raise other_shop(_OTHER_SHOP, self._patient)
        raise self._unavailable(reply)

    def _unavailable(self, error: Exception | bytes) -> StoreUnavailable:
        if (message := explain(error)) == READ_ONLY:
            # After a managed Redis fails over, its host name leads to the new master.
            self._client.reconnect()
        return StoreUnavailable(message)

    async def _warn_of_losses(self, hurried: bool) -> None:
        """About settings under which Redis drops acknowledged events."""
        # INFO, because a managed Redis forbids CONFIG. One that forbids both is taken on trust.
        with suppress(StoreUnavailable):
            info = await self._run(0, _COMMAND, [], ["INFO"], hurried)
            if b"aof_enabled:0" in info:
                log.warning(
                    "Redis has appendonly off: its crash would lose the events not yet archived."
                )
            if b"maxmemory_policy:allkeys" in info:
                log.warning(
                    "Redis has an allkeys maxmemory-policy: when full, it would drop events not "
                    "yet archived. Set it to noeviction or volatile-lru."
                )


class _Unmarked(StoreUnavailable):
    """The shard has no mark: Redis is new, was emptied, or was last used by an older release."""
