"""The routes of every page view, called without FastAPI's routing and dependency solving.

They read their own keys and bodies, so they need neither, and those cost as much as a simple list.
"""

from collections.abc import Iterable

from fastapi import APIRouter, Request
from fastapi.routing import APIRoute
from starlette.types import ASGIApp, Receive, Scope, Send

from intently.app.problems import fault, problem_for


class Shortcut:
    def __init__(self, app: ASGIApp, routers: Iterable[APIRouter], root_path: str) -> None:
        self._app = app
        self._routes = {
            (method, prefix + route.path): route
            for router in routers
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
