"""What a request passes through before FastAPI, outermost first."""

import logging
import os
import re
from collections.abc import Sequence
from http import HTTPMethod
from time import perf_counter

from fastapi import APIRouter, Request
from fastapi.routing import APIRoute
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from intently.app.bodies import PAGE_PATHS
from intently.app.json_log import request_id
from intently.app.metrics import latency
from intently.app.problems import fault, problem_for

log = logging.getLogger("intently")

_HEADER = b"x-request-id"
# As proxies make them: a UUID, with or without dashes. Other text might be a visitor's id or a key.
_GIVEN_ID = re.compile(rb"[0-9a-fA-F-]{16,64}")
_METHODS = frozenset(HTTPMethod)
# An outage or a flood fails thousands of requests a second, and would fill the disk with lines.
_FAILURES_A_SECOND = 20
_PREFLIGHT_SECONDS = 86_400


class Observed:
    """Every request gets an id and a place in the metrics; one that fails, a line in the log."""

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


class PageCors:
    """Let the shop's pages call the routes that are meant for pages, and no others."""

    def __init__(self, app: ASGIApp, origins: Sequence[str], root_path: str) -> None:
        self._paths = PAGE_PATHS | {root_path + path for path in PAGE_PATHS}
        self._plain = app
        self._shared = CORSMiddleware(
            app,
            allow_origins=origins,
            allow_methods=("GET", "POST"),
            allow_headers=("Authorization",),
            expose_headers=("Retry-After", "X-Request-Id"),
            max_age=_PREFLIGHT_SECONDS,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self._shared if scope.get("path") in self._paths else self._plain
        await app(scope, receive, send)


async def noticing_changes(app: ASGIApp, scope: Scope, receive: Receive, send: Send) -> None:
    if scope["type"] == "http":
        await scope["state"]["service"].look_for_changes()
    await app(scope, receive, send)


class Shortcut:
    """Calls the routes of every page view without FastAPI's routing and dependency solving.

    They read their own keys and bodies, so they need neither, and those cost as much as a list.
    """

    def __init__(self, app: ASGIApp, router: APIRouter, root_path: str) -> None:
        self._app = app
        self._routes = {
            (method, prefix + route.path): route
            for route in router.routes
            if isinstance(route, APIRoute)
            for method in route.methods or ()
            for prefix in ("", root_path)
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        route = self._routes.get((scope.get("method", ""), scope.get("path", "")))
        if route is None:
            return await self._app(scope, receive, send)
        scope["route"] = route
        try:
            response = await route.endpoint(Request(scope, receive))
        except Exception as error:
            if not (response := problem_for(error)):
                await fault()(scope, receive, send)
                raise
        await response(scope, receive, send)
        return None
