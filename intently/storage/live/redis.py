"""The store in Redis or Valkey: a string for each profile, and a stream for each shard."""

import asyncio
from collections.abc import Sequence
from hashlib import sha1
from importlib.resources import files
from string import Template
from typing import Any
from zlib import crc32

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
from intently.storage.live.outage import Outage
from intently.storage.live.protocol import FORMAT, SERVED_LIFETIME, Backlog, StoreUnavailable
from intently.storage.live.redis_errors import refusal, warn_of_losses
from intently.storage.live.redis_nodes import SHARDS, Nodes
from intently.storage.live.redis_url import parse_url

# The braces keep a shard's keys in one cluster slot, as a script needs.
_PROFILES = [f"intently:{FORMAT}:{{{shard}}}:profile:" for shard in range(SHARDS)]
_STREAMS = [f"intently:{FORMAT}:{{{shard}}}:stream" for shard in range(SHARDS)]
_SCRIPT = Template((files(__package__) / "exchange.lua").read_text(encoding="utf-8")).substitute(
    header=HEADER.size,
    kind_at=KIND_AT,
    purchase=Kind.PURCHASE.value,
    retry_window=RETRY_WINDOW,
    events=PROFILE_EVENTS,
    bytes=PROFILE_BYTES,
    lifetime=PROFILE_LIFETIME // SECOND,
)
_SERVED = f"intently:{FORMAT}:{{0}}:served"
_ADD_SERVED = (files(__package__) / "served.lua").read_text(encoding="utf-8")
_SHA = sha1(_SCRIPT.encode(), usedforsecurity=False).hexdigest()
# Redis does one command at a time, so lists wait for as long as the longest takes.
_WRITES_AT_ONCE = 100
_RECORDS_AT_ONCE = 1000


def _shard(owner: str) -> int:
    return crc32(owner.encode()) % SHARDS


class RedisStore:
    def __init__(self, url: str, *, patient: bool = False) -> None:
        parsed = parse_url(url)
        self._nodes = Nodes(parsed, {_SHA: _SCRIPT})
        self._step = self._on_each_shard if parsed.cluster else self._on_one_node
        self._patient = patient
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
                    if new.startswith(b"READONLY"):
                        # After a managed Redis fails over, its host name leads to the new master.
                        self._nodes.reconnect()
                    if owners and not read:
                        _, *profiles = await self._step((), owners, hurried)
                    raise StoreUnavailable(refusal(new.decode(errors="replace")), profiles)
                accepted += new
        except StoreUnavailable as error:
            self._outage.failed(error)
            raise
        if writes:
            self._outage.succeeded()
            if not self._warned:
                self._warned = True
                warn_of_losses(self._nodes.info or b"")
        return accepted, profiles

    async def backlog(self, limit: int) -> Backlog:
        backlog = Backlog([], {})
        for shard, stream in enumerate(_STREAMS):
            left, start = -(-limit // SHARDS), "-"
            while count := min(left, _RECORDS_AT_ONCE):
                found = await self._nodes.call(
                    shard, ("XRANGE", stream, start, "+", "COUNT", count)
                )
                if found:
                    backlog.records.extend(record for _, (_, record) in found)
                    backlog.marks[stream] = found[-1][0].decode()
                    start = f"({backlog.marks[stream]}"
                left = left - count if len(found) == count else 0
        return backlog

    async def add_served(self, batch: bytes) -> None:
        limits = 64_000_000, SERVED_LIFETIME * 1000 // SECOND
        await self._nodes.call(0, ("EVAL", _ADD_SERVED, 1, _SERVED, batch, *limits))

    async def served(self, max_bytes: int) -> Backlog:
        backlog, start = Backlog([], {}), "-"
        while found := await self._nodes.call(0, ("XRANGE", _SERVED, start, "+", "COUNT", 16)):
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
            after = f"{time}-{int(count) + 1}"
            shard = 0 if stream == _SERVED else _STREAMS.index(stream)
            await self._nodes.call(shard, ("XTRIM", stream, "MINID", after))

    async def waiting(self) -> int:
        return sum(await self._on_each_stream("XLEN"))

    async def newest(self, limit: int) -> list[bytes]:
        streams = await self._on_each_stream("XREVRANGE", "+", "-", "COUNT", limit)
        found = [one for stream in streams for one in stream or ()]
        found.sort(key=lambda one: tuple(map(int, one[0].split(b"-"))), reverse=True)
        return [record for _, (_, record) in found[:limit]]

    async def records(self) -> list[bytes]:
        return (await self.backlog(2**40)).records

    async def forget(self, owners: Sequence[str]) -> None:
        for owner in owners:
            await self._nodes.call(_shard(owner), ("DEL", _PROFILES[_shard(owner)] + owner))

    async def forget_everyone(self) -> None:
        for shard, prefix in enumerate(_PROFILES):
            cursor = None
            while cursor != b"0":
                scan = "SCAN", cursor or 0, "MATCH", f"{prefix}*", "COUNT", _RECORDS_AT_ONCE
                cursor, keys = await self._nodes.call(shard, scan)
                if keys:
                    await self._nodes.call(shard, ("DEL", *keys))

    async def close(self) -> None:
        await self._nodes.close()

    async def _on_one_node(
        self, writes: Sequence[Write], owners: Sequence[str], hurried: bool, shard: int = 0
    ) -> Any:
        """What exchange.lua returns."""
        read = [_PROFILES[_shard(owner)] + owner for owner in owners]
        if not writes:
            found = await self._nodes.call(shard, ("MGET", *read), hurried) if read else ()
            return [0, *[profile or b"" for profile in found]]
        by_owner: dict[str, list[bytes]] = {}
        for owner, *parts in writes:
            by_owner.setdefault(owner, []).extend(parts)
        keys: list[str] = []
        arguments: list[int | bytes] = [len(by_owner)]
        for owner, parts in by_owner.items():
            own = _shard(owner)
            keys += (_PROFILES[own] + owner, _STREAMS[own])
            arguments += (len(parts) // 3, *parts)
        command = ("EVALSHA", _SHA, len(keys) + len(read), *keys, *read, *arguments)
        return await self._nodes.call(shard, command, hurried)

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
        commands = [(name, stream, *arguments) for stream in _STREAMS]
        return await asyncio.gather(*map(self._nodes.call, range(SHARDS), commands))
