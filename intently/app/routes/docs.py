"""Swagger UI from an installed package's files, so that it needs no other host."""

from importlib.resources import files
from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import FileResponse

router = APIRouter(include_in_schema=False)

_FOLDER = files("fastapi_offline") / "static"
_POLICY = "default-src 'self' 'unsafe-inline'; img-src 'self' data:; frame-ancestors 'none'"


@router.get("/docs")
async def docs(
    request: Request,
    file: Literal["swagger-ui-bundle.js", "swagger-ui.css", "favicon.png"] | None = None,
) -> Response:
    """The page, or one of its files. They share a path, so a proxy that passes one passes all."""
    if file:
        return FileResponse(str(_FOLDER / file), headers={"Cache-Control": "public, max-age=3600"})
    page = get_swagger_ui_html(
        title=f"{request.app.title} API",
        openapi_url=f"{request.app.root_path or '.'}/openapi.json",
        swagger_js_url="?file=swagger-ui-bundle.js",
        swagger_css_url="?file=swagger-ui.css",
        swagger_favicon_url="?file=favicon.png",
        swagger_ui_parameters={"validatorUrl": None},
    )
    page.headers["Content-Security-Policy"] = _POLICY
    return page
