"""One connection to one Redis, which all of a process's requests share.

Commands go out as they come and replies return in the same order. That costs a fraction of a
pooled client's time, and lets Redis sync many requests' events to disk at once.
"""

import asyncio
import select
import socket
import ssl
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, cast

from hiredis import ProtocolError, Reader, ReplyError, pack_command

from intently.storage.live.protocol import StoreUnavailable
from intently.storage.live.redis_errors import CLOSED, NOT_REDIS, refusal, unreachable
from intently.storage.live.redis_url import Address, Command

Reply = asyncio.Future[Any]

_KEEPALIVE_SECONDS = 60


class Link(asyncio.Protocol):
    """A reply's result is Redis's answer, a `ReplyError`, or the `failure` that ended the link."""

    def __init__(self, keep: Callable[["Link"], Awaitable[None]]) -> None:
        """`keep` calls `connect` and then `release`. It may go on for as long as the link lives."""
        self.failure: StoreUnavailable | None = None
        self.ready = False
        self.probe: Reply | None = None  # sent behind a reply that is late
        self._loop = asyncio.get_running_loop()
        self._reader = Reader()
        self._poll = select.poll()
        self._transport: asyncio.Transport | None = None
        self._held: list[tuple[Command, Reply]] = []
        self._unsent: list[bytes] = []
        self._expected: deque[Reply] = deque()
        self.keeper = self._loop.create_task(self._keep(keep))

    def send(self, command: Command) -> Reply:
        reply = self._loop.create_future()
        if self.ready:
            self._write(command, reply)
        elif self.failure:
            reply.set_result(self.failure)
        else:
            self._held.append((command, reply))
        return reply

    async def connect(
        self, address: Address, tls: ssl.SSLContext | None, greeting: Sequence[Command]
    ) -> None:
        host, port = address
        if port:
            await self._loop.create_connection(lambda: self, host, port, ssl=tls)
        else:
            await self._loop.create_unix_connection(lambda: self, host)
        for command in greeting:
            if isinstance(answer := await self.ask(command), ReplyError):
                raise StoreUnavailable(refusal(answer))

    def ask(self, command: Command) -> Reply:
        """Ahead of the commands that wait for `release`."""
        self._write(command, reply := self._loop.create_future())
        return reply

    def release(self) -> None:
        for command, reply in self._held:
            if not reply.done():
                self._write(command, reply)
        self._held.clear()
        self.ready = True

    def has_unread(self) -> bool:
        return bool(self._poll.poll(0))

    def end(self, why: str) -> None:
        if self.failure:
            return
        self.failure, self.ready = StoreUnavailable(why), False
        self.keeper.cancel()
        if self._transport:
            self._transport.abort()
            self._transport = None
        for reply in (*self._expected, *(reply for _, reply in self._held)):
            if not reply.done():
                reply.set_result(self.failure)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        raw = transport.get_extra_info("socket")
        self._poll.register(raw.fileno(), select.POLLIN)
        # Or a load balancer would drop an idle connection without a word.
        raw.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        if raw.family != socket.AF_UNIX and hasattr(socket, "TCP_KEEPIDLE"):
            raw.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, _KEEPALIVE_SECONDS)

    def data_received(self, data: bytes) -> None:
        self._reader.feed(data)
        try:
            while (answer := self._reader.gets()) is not False:
                if not self._expected:  # as when Redis turns a client away
                    self.end(refusal(answer) if isinstance(answer, ReplyError) else NOT_REDIS)
                elif not (reply := self._expected.popleft()).done():
                    reply.set_result(answer)
        except ProtocolError:
            self.end(NOT_REDIS)

    def connection_lost(self, exc: Exception | None) -> None:
        self.end(CLOSED if self.ready else f"{CLOSED} Does it need TLS, or a client's certificate?")

    def _write(self, command: Command, reply: Reply) -> None:
        if not self._unsent:  # the commands of one turn of the loop share a system call
            self._loop.call_soon(self._flush)
        self._unsent.append(pack_command(command))  # type: ignore[arg-type]
        self._expected.append(reply)

    def _flush(self) -> None:
        # A transport that is closing tells `connection_lost` soon, which settles the replies.
        if self._transport and not self._transport.is_closing():
            self._transport.write(b"".join(self._unsent))
        self._unsent.clear()

    async def _keep(self, keep: Callable[["Link"], Awaitable[None]]) -> None:
        try:
            await keep(self)
        except StoreUnavailable as error:
            self.end(str(error))
        except OSError as error:
            self.end(unreachable(error))
