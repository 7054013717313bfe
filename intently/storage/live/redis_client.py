"""Commands to one server, a Sentinel's master or a cluster, through redis-py, with deadlines.

Deadlines are counted in ticks of the event loop, not read from a clock. A busy process ticks
slowly, and so does not blame Redis for its own delay.
"""

import asyncio
import logging
import ssl
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, NamedTuple

from redis import exceptions
from redis.asyncio import Connection, SSLConnection, UnixDomainSocketConnection
from redis.asyncio.cluster import ClusterNode, RedisCluster
from redis.asyncio.retry import Retry
from redis.asyncio.sentinel import Sentinel, SentinelManagedSSLConnection
from redis.backoff import NoBackoff

from intently.storage.live.redis_url import RedisUrl

Command = tuple[str | bytes | int, ...]
# Gives a reply or an error for each command.
Send = Callable[[list[Command]], Awaitable[list[Any]]]

_TICK_SECONDS = 0.01
# How many ticks a call waits. The first of them may come at once.
_FOR_A_LIST, _FOR_A_FIRST_LIST, _FOR_THE_REST = 6, 50, 200
_COMMANDS_AT_ONCE = 50
_POLL_SECONDS = 0.25
# RESP2 without CLIENT SETINFO needs no further rights, and works behind every proxy.
_PLAIN: dict[str, Any] = {"protocol": 2, "driver_info": None, "socket_connect_timeout": 1}
_FAILURES = exceptions.RedisError, exceptions.RedisClusterException, OSError

# It would log an outage many times a second, with addresses.
logging.getLogger("redis.asyncio.cluster").setLevel(logging.CRITICAL)


class _Call(NamedTuple):
    command: Command
    reply: asyncio.Future[Any]
    hurried: bool


class Pipeline:
    """Sends the commands that are waiting as one batch, and gives up on them in time.

    So all of a process's requests share a connection, and Redis syncs their events at once.
    """

    def __init__(self, send: Send) -> None:
        self._send = send
        self._calls: list[_Call] = []  # the batch that was sent, and then those that wait
        self._sender: asyncio.Task[None] | None = None
        self._ticking = False
        self._ticks = 0  # since the batch was sent
        self._list_ticks = _FOR_A_FIRST_LIST

    def call(self, command: Command, hurried: bool) -> asyncio.Future[Any]:
        """The reply, with any error as its value. A hurried call is one that a page waits for."""
        loop = asyncio.get_running_loop()
        reply = loop.create_future()
        if hurried and self._ticks >= self._list_ticks:
            reply.set_result(exceptions.TimeoutError())
            return reply
        self._calls.append(_Call(command, reply, hurried))
        self._sender = self._sender or loop.create_task(self._send_all())
        if not self._ticking:
            self._ticking = True
            loop.call_later(_TICK_SECONDS, self._tick)
        return reply

    async def close(self) -> None:
        if sender := self._sender:
            self._abandon()
            await asyncio.wait([sender])

    async def _send_all(self) -> None:
        while batch := self._calls[:_COMMANDS_AT_ONCE]:
            calls = [call for call in batch if not call.reply.done()]
            try:
                replies = await self._send([call.command for call in calls]) if calls else []
            except _FAILURES as error:
                batch = calls = self._calls.copy()
                replies = [error] * len(calls)
            for call, reply in zip(calls, replies, strict=True):
                if not call.reply.done():
                    call.reply.set_result(reply)
            del self._calls[: len(batch)]
            self._ticks, self._list_ticks = 0, _FOR_A_LIST
        self._sender = None

    def _tick(self) -> None:
        if self._sender:
            self._ticks += 1
            if self._ticks == self._list_ticks:
                self._time_out([call for call in self._calls if call.hurried])
            elif self._ticks == _FOR_THE_REST:
                self._abandon()
        self._ticking = bool(self._sender)
        if self._ticking:
            asyncio.get_running_loop().call_later(_TICK_SECONDS, self._tick)

    def _abandon(self) -> None:
        if self._sender:
            self._sender.cancel()  # redis-py then closes the connection
        self._time_out(self._calls)
        self._calls, self._sender, self._ticks, self._list_ticks = [], None, 0, _FOR_A_LIST

    @staticmethod
    def _time_out(calls: list[_Call]) -> None:
        for call in calls:
            if not call.reply.done():
                call.reply.set_result(exceptions.TimeoutError())


def _with_context(kind: Any, context: ssl.SSLContext) -> Any:
    """This class of TLS connection, with the URL's context.

    redis-py's own would trust the system's authorities even when the URL names one.
    """

    def initialize(self: SSLConnection, **options: Any) -> None:
        kind.__init__(self, **options)
        self.ssl_context.context = context

    return type(kind.__name__, (kind,), {"__init__": initialize})


class Server:
    """One Redis: the one that the URL names, or the one that its Sentinels call the master."""

    def __init__(self, url: RedisUrl) -> None:
        # The pipeline has the deadlines, and redis-py's would cost a task for each command.
        options: dict[str, Any] = {"db": url.database, "socket_timeout": None} | _PLAIN | url.login
        host, port = url.addresses[0]
        kind = _with_context(SSLConnection, url.tls) if url.tls else Connection
        self._pool: Any = None  # with Sentinels, redis-py's pool of connections to the master
        self._watcher: asyncio.Task[None] | None = None
        if url.master:
            quick = {"socket_timeout": 0.5, "socket_connect_timeout": 0.5, "ssl": bool(url.tls)}
            sentinels = Sentinel(url.addresses, 0, _PLAIN | url.sentinel_login | quick)
            if url.tls:
                options["connection_class"] = _with_context(SentinelManagedSSLConnection, url.tls)
                for sentinel in sentinels.sentinels:
                    sentinel.connection_pool.connection_class = kind
            self._pool = sentinels.master_for(url.master, **options).connection_pool
            self._connection = self._pool.make_connection()
        elif port:
            self._connection = kind(host=host, port=port, **options)
        else:
            self._connection = UnixDomainSocketConnection(path=host, **options)

    async def send(self, commands: list[Command]) -> list[Any]:
        """Commands must be safe to repeat: they are sent once more if the connection closes."""
        try:
            return await self._send(commands)
        except exceptions.ConnectionError:
            return await self._send(commands)

    def reconnect(self) -> None:
        self._connection.mark_for_reconnect()

    async def close(self) -> None:
        if self._watcher:
            self._watcher.cancel()
            await asyncio.wait([self._watcher])
        if self._pool:
            await self._pool.sentinel_manager.aclose()
        await self._connection.disconnect(nowait=True)

    async def _send(self, commands: list[Command]) -> list[Any]:
        connection, replies = self._connection, []
        if connection.should_reconnect():
            await connection.disconnect(nowait=True)
        if not connection.is_connected:
            await connection.connect()
            if self._pool and not self._watcher:
                self._watcher = asyncio.create_task(self._watch())
        await connection.send_packed_command(connection.pack_commands(commands), False)
        for _ in commands:
            try:
                replies.append(await connection.read_response())
            except exceptions.ResponseError as error:
                replies.append(error)
        return replies

    async def _watch(self) -> None:
        """A replaced master may go on taking writes for many seconds, and they would be lost."""
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            with suppress(*_FAILURES):  # the master works without its Sentinels
                await self._pool.get_master_address()
                if not self._pool.owns_connection(self._connection):
                    self.reconnect()


class Cluster:
    def __init__(self, url: RedisUrl) -> None:
        self._client = RedisCluster(
            startup_nodes=[ClusterNode(host, port) for host, port in url.addresses],
            dynamic_startup_nodes=False,  # the URL's host names may outlive every address
            require_full_coverage=False,
            retry=Retry(NoBackoff(), 1),  # the default is ten, over several seconds
            # Before the pipeline gives up, so that redis-py looks for the node's successor.
            socket_timeout=1.5,
            **_PLAIN | url.login,
        )
        if url.tls:
            kind = _with_context(SSLConnection, url.tls)
            self._client.connection_kwargs["connection_class"] = kind
            for node in self._client.startup_nodes:
                node.connection_class = kind

    async def send(self, commands: list[Command]) -> list[Any]:
        pipeline = self._client.pipeline()
        for command in commands:
            pipeline.execute_command(*command)
        return await pipeline.execute(raise_on_error=False)

    def reconnect(self) -> None:
        """A node that turns into a replica redirects its callers by itself."""

    async def close(self) -> None:
        await self._client.aclose()
