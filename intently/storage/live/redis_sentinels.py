"""Which Redis the Sentinels call the master."""

import asyncio
from contextlib import suppress
from functools import partial

from hiredis import ReplyError

from intently.storage.live.protocol import StoreUnavailable
from intently.storage.live.redis_deadlines import FOR_A_FIRST_ANSWER, Deadlines
from intently.storage.live.redis_errors import refusal
from intently.storage.live.redis_link import Link
from intently.storage.live.redis_url import Address, RedisUrl

_POLL_SECONDS = 0.25


class Sentinels:
    def __init__(self, url: RedisUrl, deadlines: Deadlines) -> None:
        self._url = url
        self._deadlines = deadlines
        self._addresses = list(url.addresses)
        self.link: Link | None = None  # to the first of the addresses

    async def master(self) -> Address:
        for _ in self._url.addresses:
            if not self.link or self.link.failure:
                self.link = Link(partial(self._open, self._addresses[0]))
            reply = self.link.send(("SENTINEL", "GET-MASTER-ADDR-BY-NAME", self._url.master or ""))
            due = self._deadlines.ticks + FOR_A_FIRST_ANSWER
            answer = await self._deadlines.watch(reply, self.link, due)
            if isinstance(answer, list):
                return answer[0].decode(), int(answer[1])
            why = refusal(answer) if isinstance(answer, ReplyError) else str(answer or "")
            self.link.end(why)
            self.link = None
            self._addresses.append(self._addresses.pop(0))
        raise StoreUnavailable(
            f"No Sentinel names the master that redis_url asks for. {why}".strip()
        )

    async def wait_for_another(self, master: Address) -> None:
        """A replaced master may go on taking writes for many seconds, and they would be lost."""
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            with suppress(StoreUnavailable):  # the master works without its Sentinels
                if await self.master() != master:
                    return

    async def _open(self, address: Address, link: Link) -> None:
        await link.connect(address, self._url.tls, self._url.sentinel_greeting)
        link.release()
