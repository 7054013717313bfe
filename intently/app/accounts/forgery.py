"""A browser sends the cookie whichever page asks, so a request must show that it is our own."""

from fastapi import HTTPException, Request

# Another origin's page could add it only with a permission (CORS) that these routes never give.
HEADER = "X-Intently"


def refuse_forged(request: Request) -> None:
    """Raises 403 for a request from another origin, and for a change without the header."""
    if not is_from_own_origin(request):
        raise HTTPException(
            403,
            "This request comes from another site's page. If it is the console's own, "
            "have the proxy pass on the Host header.",
        )
    if request.method != "GET" and HEADER not in request.headers:
        raise HTTPException(403, f"Without the secret key, this needs the header `{HEADER}: 1`.")


def is_from_own_origin(request: Request) -> bool:
    # Browsers send this over HTTPS and to loopback. No proxy's change of Host affects it.
    if site := request.headers.get("sec-fetch-site"):
        return site in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin is None or origin.partition("://")[2] == request.headers.get("host")
