"""Gets a command to the Redis that holds its shard: the only one, a master, or a cluster's node."""

import asyncio
from functools import partial
from typing import Any

from hiredis import ReplyError

from intently.storage.live.protocol import StoreUnavailable
from intently.storage.live.redis_deadlines import (
    FOR_A_FIRST_ANSWER,
    FOR_A_LIST,
    FOR_THE_REST,
    LATE,
    Deadlines,
)
from intently.storage.live.redis_errors import CLOSED, NO_ANSWER, refusal
from intently.storage.live.redis_link import Link
from intently.storage.live.redis_sentinels import Sentinels
from intently.storage.live.redis_url import Address, Command, RedisUrl

SHARDS = 16
_MOST_TRIES = 8


class Nodes:
    """A cluster's layout is never asked for: any node redirects a command to the right one."""

    def __init__(self, url: RedisUrl, scripts: dict[str, str]) -> None:
        self.info: bytes | None = None  # of the first server that was reached
        self._url = url
        self._scripts = scripts
        self._deadlines = Deadlines()
        self._sentinels = Sentinels(url, self._deadlines) if url.master else None
        self._routes = [url.addresses[0]] * SHARDS
        self._links: dict[Address, Link] = {}
        self._first: set[Link] = set()

    async def call(self, shard: int, command: Command, hurried: bool = False) -> Any:
        """The command must be safe to repeat: it is sent again if its connection closes."""
        deadlines, address = self._deadlines, self._routes[shard]
        due, asking = deadlines.ticks + FOR_A_LIST, False
        failures: dict[Address, str] = {}
        for _ in range(_MOST_TRIES):
            link = self._links.get(address)
            if not link or link.failure:
                link = self._new_link(address)
            if not hurried:
                due = deadlines.ticks + FOR_THE_REST
            elif link.probe and not link.probe.done():
                raise StoreUnavailable(NO_ANSWER)
            elif not link.ready and link in self._first:
                due = deadlines.ticks + FOR_A_FIRST_ANSWER
            if asking:
                link.send(("ASKING",))
            answer = await deadlines.watch(link.send(command), link, due, hurried)
            if not isinstance(answer, Exception):
                return answer
            if isinstance(answer, ReplyError):
                why, (code, *words) = refusal(answer), str(answer).split()
                if code == "NOSCRIPT":
                    command = ("EVAL", self._scripts[str(command[1])], *command[2:])
                    continue
                if code not in ("MOVED", "ASK") or not self._url.cluster:
                    break
                host, port = words[1].rsplit(":", 1)
                address, asking = (host or address[0], int(port)), code == "ASK"
                if not asking:
                    self._routes[shard] = address
                if address in failures:
                    why = failures[address]
                    break
            else:
                why, asking = str(answer), False
                if answer is LATE:
                    break
                first_time, failures[address] = address not in failures, why
                if self._url.cluster:
                    address = self._reroute(address)
                if address in failures and not (first_time and why == CLOSED):
                    break
        raise StoreUnavailable(why)

    def reconnect(self) -> None:
        for link in self._links.values():
            link.end(CLOSED)

    async def close(self) -> None:
        links = list(self._links.values())
        if self._sentinels and self._sentinels.link:
            links.append(self._sentinels.link)
        for link in links:
            link.end("The store is closed.")
        await asyncio.gather(*(link.keeper for link in links), return_exceptions=True)
        await asyncio.sleep(0)  # the sockets close in the loop's next round

    def _new_link(self, address: Address) -> Link:
        link, last = Link(partial(self._keep, address)), self._links.get(address)
        if not last:
            self._first.add(link)
        elif self._url.cluster:
            self._reroute(address)  # a list that gave up early has not done so
        self._links[address] = link
        return link

    def _reroute(self, failed: Address) -> Address:
        """Send a failed node's shards to the next node, which knows who has taken them over."""
        known = list(dict.fromkeys([*self._url.addresses, *self._links]))
        other = known[(known.index(failed) + 1) % len(known)]
        self._routes = [other if route == failed else route for route in self._routes]
        return other

    async def _keep(self, address: Address, link: Link) -> None:
        if self._sentinels:
            address = await self._sentinels.master()
        await link.connect(address, self._url.tls, self._url.greeting)
        # INFO, because a managed Redis forbids CONFIG. One that forbids both is taken on trust.
        info = await link.ask(("INFO",))
        if isinstance(info, bytes):
            if self._sentinels and b"role:slave" in info:
                raise StoreUnavailable("Redis is failing over to another master.")
            self.info = self.info or info
        link.release()
        if self._sentinels:
            await self._sentinels.wait_for_another(address)
            link.end(CLOSED)
