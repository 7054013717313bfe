"""Limits on what a connection may cost before any key is checked. docs/reference/api.md lists them.

uvicorn bounds only the pause after a reply. Its `limit_concurrency` counts silent connections and
then answers 503 to everyone else, so here the quietest connection makes room instead.
"""

import asyncio
import resource
from collections import OrderedDict
from contextlib import suppress
from time import monotonic
from typing import ClassVar

from uvicorn.protocols.http.flow_control import HIGH_WATER_LIMIT
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from intently.app.problems import problem

MAX_HEAD_BYTES = 64_000
MAX_HEADERS = 200
MAX_CONNECTIONS = 2000
HEAD_SECONDS = 10
BODY_SECONDS, BODY_BYTES_A_SECOND = 20, 1000
# Longer than proxies keep an idle connection, or they would send into a closing one.
IDLE_SECONDS = 75
_CHECK_SECONDS = 1


class _StopParsing(Exception):
    """Raised in a callback, which is the only way to stop httptools within a read."""


def most_connections() -> int:
    """Half of the files that the process may open, having raised that limit if it can."""
    wanted = 2 * MAX_CONNECTIONS
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    soft, hard = (wanted if one == resource.RLIM_INFINITY else min(one, wanted) for one in limits)
    if soft < hard:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (hard, limits[1]))
            soft = hard
    return soft // 2


class Connection(HttpToolsProtocol):
    _quietest_first: ClassVar[OrderedDict["Connection", None]] = OrderedDict()

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._head_bytes = 0  # since the last part of a body, so that trailers count too
        self._in_head = self._in_body = self._ignoring = False
        self._due = monotonic() + IDLE_SECONDS
        self._timer = self.loop.call_later(_CHECK_SECONDS, self._check_deadline)
        self._quietest_first[self] = None
        if len(self._quietest_first) > most_connections():
            next(one for one in self._quietest_first if not one._waits_for_us())._drop()

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        self._quietest_first.pop(self, None)
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if self._ignoring:
            return
        self._quietest_first.move_to_end(self)
        start = 0
        while start < len(data) and not self._ignoring:
            part = data[start : start + MAX_HEAD_BYTES - self._head_bytes]
            start += len(part)
            self._head_bytes += len(part)
            super().data_received(part)
            if self._head_bytes >= MAX_HEAD_BYTES:
                self._refuse(431, f"The address and headers hold at most {MAX_HEAD_BYTES:,} bytes.")
        if len(data) > HIGH_WATER_LIMIT and not self.transport.is_closing():
            # Without a pause, the loop would read this connection dozens of times in a row.
            self.flow.pause_reading()
            self.loop.call_soon(self._read_on)

    def on_message_begin(self) -> None:
        if self._owes_reply() and not self._has_sent_reply():
            # Pipelined requests would queue without limit. HTTP has the client send them again.
            self.cycle.keep_alive, self._ignoring = False, True
            raise _StopParsing
        self._in_head, self._due = True, monotonic() + HEAD_SECONDS
        super().on_message_begin()

    def on_header(self, name: bytes, value: bytes) -> None:
        if len(self.headers) == MAX_HEADERS:
            self._refuse(431, f"A request has at most {MAX_HEADERS} headers.")
            raise _StopParsing
        super().on_header(name, value)

    def on_headers_complete(self) -> None:
        super().on_headers_complete()
        self._in_head, self._in_body, self._head_bytes = False, True, 0
        self._due = monotonic() + BODY_SECONDS

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        self._due += len(body) / BODY_BYTES_A_SECOND
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._in_body, self._head_bytes = False, 0
        self._due = monotonic() + IDLE_SECONDS
        super().on_message_complete()

    def on_response_complete(self) -> None:
        if not self._in_body:
            self._due = monotonic() + IDLE_SECONDS
        super().on_response_complete()

    def pause_writing(self) -> None:
        self._due = monotonic() + IDLE_SECONDS
        super().pause_writing()

    def send_400_response(self, msg: str) -> None:
        self._refuse(400, "This is not a valid HTTP request.")

    def _owes_reply(self) -> bool:
        return self.cycle is not None and not self.cycle.response_complete

    def _has_sent_reply(self) -> bool:
        """A file's last byte leaves before its response ends, and the client may go on at once."""
        cycle = self.cycle
        return cycle.response_started and not (
            cycle.chunked_encoding or cycle.expected_content_length
        )

    def _waits_for_us(self) -> bool:
        """Whether the next step is the server's, so that the client is not the slow one."""
        sending = self._in_body and not self.flow.read_paused
        return self._owes_reply() and not sending and not self.flow.write_paused

    def _read_on(self) -> None:
        unread = self._owes_reply() and len(self.cycle.body) > HIGH_WATER_LIMIT
        if not unread and not self.transport.is_closing():
            self.flow.resume_reading()

    def _check_deadline(self) -> None:
        time = monotonic()
        self._timer = self.loop.call_later(_CHECK_SECONDS, self._check_deadline)
        # Bytes that came early extend the deadline, but never past the limit on idling.
        self._due = min(self._due, time + IDLE_SECONDS)
        if self._waits_for_us():
            self._due = max(self._due, time + BODY_SECONDS)
        elif time > self._due:
            if self._in_head or self._in_body:
                self._refuse(408, "The request arrived too slowly. Send it again.")
            self._drop()

    def _refuse(self, status: int, detail: str) -> None:
        """Answer, unless a reply has begun, and close."""
        if self._ignoring:
            return
        self._ignoring = True
        if not (self._in_body and self.cycle.response_started) and not self.transport.is_closing():
            reply = problem(status, detail, headers={"Connection": "close"})
            headers = (b"%b: %b\r\n" % header for header in reply.raw_headers)
            self.transport.write(b"".join([STATUS_LINE[status], *headers, b"\r\n", reply.body]))
        self._abandon_request()
        self.transport.close()

    def _drop(self) -> None:
        """Unlike closing, this does not wait for the client to read what was written."""
        self._quietest_first.pop(self, None)
        self._ignoring = True
        self._abandon_request()
        self.transport.abort()

    def _abandon_request(self) -> None:
        if self._owes_reply():
            self.cycle.disconnected = True
