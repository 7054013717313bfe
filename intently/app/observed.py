"""Every request gets an id and a place in the metrics; one that fails, a line in the log."""

import logging
import os
import re
from http import HTTPMethod
from time import perf_counter

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from intently.app.json_log import request_id
from intently.app.metrics import latency

log = logging.getLogger("intently")

_HEADER = b"x-request-id"
# As proxies make them: a UUID, with or without dashes. Other text might be a visitor's id or a key.
_GIVEN_ID = re.compile(rb"[0-9a-fA-F-]{16,64}")
_METHODS = frozenset(HTTPMethod)
# An outage or a flood fails thousands of requests a second, and would fill the disk with lines.
_FAILURES_A_SECOND = 20


class Observed:
    def __init__(self, app: ASGIApp, *, log_all: bool) -> None:
        self._app = app
        self._log_all = log_all
        self._second = self._failures = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        start, status = perf_counter(), 500
        given = dict(scope["headers"]).get(_HEADER)
        name = given if given and _GIVEN_ID.fullmatch(given) else os.urandom(16).hex().encode()
        token = request_id.set(name.decode())

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), (_HEADER, name)]
            await send(message)

        try:
            await self._app(scope, receive, send_with_id)
        except Exception:
            log.exception("A request ran into a fault.")
        finally:
            self._note(scope, status, start)
            request_id.reset(token)
        return None

    def _note(self, scope: Scope, status: int, start: float) -> None:
        seconds = perf_counter() - start
        # The route's pattern, since the path itself may hold an id.
        route = getattr(scope.get("route"), "path", "other")
        method = scope["method"] if scope["method"] in _METHODS else "other"
        latency(route, method, status, scope.get("strategy", "")).observe(seconds)
        if self._log_all or (status >= 400 and self._has_room(int(start))):
            fields = {"method": method, "route": route, "status": status}
            fields["milliseconds"] = round(seconds * 1000, 2)
            level = logging.WARNING if status >= 500 else logging.INFO
            log.log(level, "Request", extra={"fields": fields})

    def _has_room(self, second: int) -> bool:
        self._failures = self._failures + 1 if second == self._second else 1
        self._second = second
        return self._failures <= _FAILURES_A_SECOND
