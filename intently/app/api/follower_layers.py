"""What a follower's requests pass through, in place of the main instance's fixed layers."""

from starlette.types import ASGIApp, Receive, Scope, Send

from intently.app.api.cors import PAGE_PATHS, PageCors
from intently.app.api.problems import problem
from intently.app.settings import Settings

_SERVED = PAGE_PATHS | {"/healthz", "/readyz", "/metrics", "/docs", "/openapi.json"}


class OnlyPages:
    """Sends all else to the main instance: a new route is refused here until it is listed."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._paths = _SERVED | {settings.root_path + path for path in _SERVED}
        self._refusal = (
            "This instance is a follower, and serves only events, lists, the script, health and "
            f"metrics. Send this request to the main instance, {settings.follow}."
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        served = scope["type"] != "http" or scope["path"] in self._paths
        await (self._app if served else problem(421, self._refusal))(scope, receive, send)


class ChangingCors:
    """`PageCors` for the origins that are allowed at the moment."""

    def __init__(self, app: ASGIApp, root_path: str) -> None:
        self._plain = self._shared = app
        self._root_path = root_path
        self._settings: Settings | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        service = scope["state"].get("service")
        if service and service.settings is not self._settings:
            self._settings = service.settings
            self._shared = PageCors(self._plain, service.settings.allowed_origins, self._root_path)
        await self._shared(scope, receive, send)
