from importlib.resources import files

from fastapi import APIRouter, Request, Response
from xxhash import xxh3_64_hexdigest

router = APIRouter(tags=["Pages"])

_SCRIPT = files("intently.app.web").joinpath("intently.js").read_bytes()
_TAG = f'"{xxh3_64_hexdigest(_SCRIPT)}"'
# The address has no version, so an upgrade reaches browsers only as their copies expire.
_CACHING = {"ETag": _TAG, "Cache-Control": "public, max-age=3600"}


@router.get("/intently.js", response_class=Response)
async def script(request: Request) -> Response:
    """The script for a shop's pages. It needs no key."""
    if _TAG in request.headers.get("if-none-match", ""):
        return Response(status_code=304, headers=_CACHING)
    return Response(_SCRIPT, media_type="text/javascript", headers=_CACHING)
