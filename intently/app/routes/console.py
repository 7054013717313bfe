"""The console's page and files. They hold no data: the script fetches that once signed in."""

from pathlib import Path

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from xxhash import xxh3_64_hexdigest

from intently.app import web
from intently.app.access import admit, has_key
from intently.app.routes import console_data
from intently.storage.errors import StorageUnavailable

router = APIRouter(include_in_schema=False)
router.include_router(console_data.router)

_FOLDER = Path(web.__file__).with_name("console")
_TYPES = {".js": "text/javascript", ".css": "text/css"}
_FILES = {path.name: path.read_bytes() for path in _FOLDER.iterdir() if path.suffix in _TYPES}
# The page names its files under this, so a browser keeps them until an upgrade changes one.
_VERSION = xxh3_64_hexdigest(b"".join(_FILES[name] for name in sorted(_FILES)))
# Without these, a browser would learn of each module only from the one that imports it.
_PRELOADS = "".join(
    f'<link rel="modulepreload" href="console/files/{name}">'
    for name in sorted(_FILES)
    if name.endswith(".js")
)
_PAGE = (
    (_FOLDER / "page.html")
    .read_text(encoding="utf-8")
    .replace("</head>", f"{_PRELOADS}</head>")
    .replace("console/files/", f"console/files/{_VERSION}/")
)

_HEADERS = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
}
_FOR_GOOD = _HEADERS | {"Cache-Control": "public, max-age=31536000, immutable"}
_CLOSED = "default-src 'none'; base-uri 'none'; form-action 'none'"
# Without a trusted type, the browser refuses to turn any text into markup.
# Product pictures are on whichever hosts the catalog names.
_PAGE_HEADERS = _HEADERS | {
    "Content-Security-Policy": f"{_CLOSED}; script-src 'self'; style-src 'self'; "
    "img-src * data:; connect-src 'self'; frame-src 'self'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
}
_FRAME_HEADERS = _HEADERS | {
    "Content-Security-Policy": f"{_CLOSED}; img-src data:; style-src 'unsafe-inline'; "
    "frame-ancestors 'self'; sandbox allow-same-origin"
}


def leading_from_root(not_found: ASGIApp, root_path: str) -> ASGIApp:
    """A router's fallback that redirects `/` to the console, and passes the rest to `not_found`.

    It is no route, so that an application built on this one can have a `/` of its own.
    """
    # Without a scheme and host, which only a proxy knows.
    target = f"{root_path}/console" if root_path else "console"

    async def fallback(scope: Scope, receive: Receive, send: Send) -> None:
        at_root = scope["path"] in ("/", root_path, f"{root_path}/")
        opened = at_root and scope.get("method") in ("GET", "HEAD")
        await (RedirectResponse(target) if opened else not_found)(scope, receive, send)

    return fallback


@router.get("/console")
async def page(request: Request) -> Response:
    """A browser cannot send the key with an address, so its 401 is the page, to sign in on."""
    try:
        await admit(request, "viewer")
    except (HTTPException, StorageUnavailable) as refusal:
        # Nor does a session count in a link from another site, or while the database is down.
        is_refused_key = has_key(request) and getattr(refusal, "status_code", 0) != 401
        if is_refused_key or "text/html" not in request.headers.get("accept", ""):
            raise
        return Response(_PAGE, 401, _PAGE_HEADERS | {"WWW-Authenticate": "Bearer"}, "text/html")
    return Response(_PAGE, 200, _PAGE_HEADERS, "text/html")


@router.get("/console/")
async def without_slash() -> Response:
    """The framework's own redirect is absolute, and would lose a proxy's scheme and prefix."""
    return RedirectResponse("../console")


@router.get("/console/frame")
async def frame() -> Response:
    """An empty page for the script to put a report in: its styles apply, and no script runs."""
    return Response("<!doctype html>", 200, _FRAME_HEADERS, "text/html")


@router.get("/console/files/{name:path}")
async def file(name: str) -> Response:
    """During an upgrade, another replica's page may ask for a version that this one lacks."""
    version, _, name = name.rpartition("/")
    if name not in _FILES:
        raise HTTPException(404, "The console has no such file.")
    headers = _FOR_GOOD if version == _VERSION else _HEADERS
    return Response(_FILES[name], 200, headers, _TYPES[Path(name).suffix])
