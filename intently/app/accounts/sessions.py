"""A session is a random token in a cookie. The database has only its hash."""

import secrets
from contextlib import suppress
from hashlib import sha256

from fastapi import Request, Response

from intently.app.accounts.forgery import HEADER
from intently.app.following import started
from intently.app.service import service_of
from intently.clock import now
from intently.core.fields import MINUTE, SECOND
from intently.storage.database.accounts import Account, Accounts, Lifetime, Session
from intently.storage.errors import StorageUnavailable

_COOKIE = "session"
_HOUR = 60 * MINUTE
_being_marked: set[str] = set()


def cookie(request: Request, kind: str = _COOKIE) -> str:
    """Its value, or "" if the request has none."""
    return request.cookies.get(_cookie_name(request, kind), "")


def set_cookie(request: Request, response: Response, kind: str, value: str, seconds: int) -> None:
    """Only for a route directly under the service's root, such as `/console`.

    A cookie with no Path belongs to the folder of the address that set it. That is the service's
    prefix as the browser sees it, whether a proxy adds one or a tunnel goes around the proxy.
    """
    # These need no trust: to claim HTTPS falsely only costs the sender their own cookie.
    signs = (request.headers.get(name, "") for name in ("origin", "x-forwarded-proto"))
    secure = any(sign.startswith("https") for sign in (request.scope["scheme"], *signs))
    name = _cookie_name(request, kind)
    response.set_cookie(
        name, value, seconds, path=None, secure=secure, httponly=True, samesite="strict"
    )
    response.headers["Cache-Control"] = "no-store"


async def start_session(
    request: Request, response: Response, checked: Account, password_hash: str
) -> bool:
    """Sign in the account whose password was `checked`. False if it has changed meanwhile."""
    token, lifetime = secrets.token_urlsafe(32), _lifetime(request)
    call, start = service_of(request).database.call, accounts_of(request).start_session
    if not await call(start, checked, password_hash, _hash(token), now(), lifetime):
        return False
    await _end(request)  # the one that this browser had
    set_cookie(request, response, _COOKIE, token, lifetime.whole // SECOND)
    return True


async def find_session(request: Request) -> Session | None:
    """The cookie's session, if it still holds. It is read each time, so that it ends at once."""
    token_hash, time, lifetime = _hash(cookie(request)), now(), _lifetime(request)
    accounts = accounts_of(request)
    session = await service_of(request).database.call(accounts.session, token_hash, time, lifetime)
    # A panel that refreshes itself does not show that anyone is there.
    is_used = session and request.headers.get(HEADER) != "idle"
    is_due = session and time - session.used_at > min(MINUTE, lifetime.idle // 10)
    if is_used and is_due and token_hash not in _being_marked:
        _being_marked.add(token_hash)
        started(_mark_used, accounts, token_hash, time)  # not awaited: an import may have the lock
    return session


async def end_session(request: Request, response: Response) -> None:
    await _end(request)
    set_cookie(request, response, _COOKIE, "", 0)


def accounts_of(request: Request) -> Accounts:
    return Accounts(service_of(request).storage.database)


async def _end(request: Request) -> None:
    if token := cookie(request):
        call, accounts = service_of(request).database.call, accounts_of(request)
        # Anyone can send a cookie, and only a real one is worth a write.
        if await call(accounts.session, _hash(token), now(), _lifetime(request)):
            await call(accounts.end_session, _hash(token))


def _mark_used(accounts: Accounts, token_hash: str, time: int) -> None:
    try:
        with suppress(StorageUnavailable):  # the next request tries again
            accounts.use_session(token_hash, time)
    finally:
        _being_marked.discard(token_hash)


def _cookie_name(request: Request, kind: str) -> str:
    """Cookies ignore ports, so two shops on one host need different names."""
    return f"intently_{kind}_{service_of(request).storage.identity.id[:8]}"


def _lifetime(request: Request) -> Lifetime:
    settings = service_of(request).settings
    return Lifetime(int(settings.sign_in_idle_hours * _HOUR), int(settings.sign_in_hours * _HOUR))


def _hash(token: str) -> str:
    return sha256(token.encode()).hexdigest()
