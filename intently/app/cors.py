"""Let the shop's pages call the routes that are meant for pages, and no others."""

from collections.abc import Sequence

from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

PAGE_PATHS = frozenset({"/v1/events", "/v1/events/shown", "/v1/recommendations", "/intently.js"})
_PREFLIGHT_SECONDS = 86_400


class PageCors:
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
