"""Files that need no key: the script for a shop's pages, and Swagger UI."""

from importlib.resources import files
from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.responses import FileResponse
from xxhash import xxh3_64_hexdigest

from intently.app.web.script import joined_script

router = APIRouter(tags=["Pages"])

_SCRIPT = joined_script()
_TAG = f'"{xxh3_64_hexdigest(_SCRIPT)}"'
# The address has no version, so an upgrade reaches browsers only as their copies expire.
_FOR_AN_HOUR = {"Cache-Control": "public, max-age=3600"}
_CACHING = {"ETag": _TAG} | _FOR_AN_HOUR
_SWAGGER = files("fastapi_offline") / "static"  # so that the page needs no other host
_POLICY = "default-src 'self' 'unsafe-inline'; img-src 'self' data:; frame-ancestors 'none'"


@router.get("/intently.js", response_class=Response)
async def script(request: Request) -> Response:
    """The script for a shop's pages. It needs no key."""
    if _TAG in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=_CACHING)
    return Response(_SCRIPT, media_type="text/javascript", headers=_CACHING)


@router.get("/docs", include_in_schema=False)
async def docs(
    request: Request,
    file: Literal["swagger-ui-bundle.js", "swagger-ui.css", "favicon.png"] | None = None,
) -> Response:
    """The page, or one of its files. They share a path, so a proxy that passes one passes all."""
    if file:
        return FileResponse(str(_SWAGGER / file), headers=_FOR_AN_HOUR)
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
