"""Checking a password, no more often than its allowances let anyone try.

An attempt is counted before the password is checked, so that guesses sent together gain nothing.
A name that nobody has is counted and answered like any other.
"""

import logging
import math
from hmac import compare_digest

from fastapi import HTTPException, Request, Response

from intently.app.accounts import passwords
from intently.app.accounts.sessions import accounts_of, cookie, set_cookie
from intently.app.service import service_of
from intently.clock import now
from intently.core.fields import DAY, MINUTE, SECOND
from intently.storage.database.accounts import Account, key_of
from intently.storage.database.attempts import Bucket, refund, spend

log = logging.getLogger("intently")

# Wrong passwords in a row, and the time that gives one back. An account regains them faster than
# one client may use them, so it takes many clients to shut out its owner's new browser.
_CLIENT_AND_ACCOUNT, _CLIENT, _ACCOUNT = (5, 5 * MINUTE), (20, MINUTE), (30, MINUTE)
# A browser that has signed in before is counted by itself, so no stranger can shut it out.
_KNOWN_BROWSER = (10, 5 * MINUTE)
_COOKIE, _COOKIE_SECONDS = "browser", 365 * DAY // SECOND
_MOST_AT_ONCE = 16  # from browsers that are not known

_being_checked: set[object] = set()


async def check_password(
    request: Request, name: str, password: str, *, signed_in: bool = False
) -> tuple[Account, str] | None:
    """The account and the hash to keep for it, or None for a wrong name or password.

    Raises 429 after too many wrong ones, and 503 while too many wait in this process.
    """
    account = await service_of(request).database.call(accounts_of(request).find, name)
    proof = _proof(request, account.password_hash if account else "")
    has_proof = compare_digest(cookie(request, _COOKIE).encode(), proof.encode())
    if account and (has_proof or signed_in):
        known = Bucket(_hidden(request, "known", proof), *_KNOWN_BROWSER)
        return await _attempt(request, [known], account, password)
    if len(_being_checked) >= _MOST_AT_ONCE:
        raise HTTPException(503, "Many people are signing in. Try again.", {"Retry-After": "2"})
    _being_checked.add(turn := object())
    try:
        return await _attempt(request, _buckets(request, key_of(name)), account, password)
    finally:
        _being_checked.discard(turn)


def remember_browser(request: Request, response: Response, password_hash: str) -> None:
    """The cookie signs nobody in, and counts for nothing once the password has changed."""
    set_cookie(request, response, _COOKIE, _proof(request, password_hash), _COOKIE_SECONDS)


async def _attempt(
    request: Request, buckets: list[Bucket], account: Account | None, password: str
) -> tuple[Account, str] | None:
    service = service_of(request)
    call, database = service.database.call, service.storage.database
    if wait := await call(spend, database, buckets, now):
        detail = f"Too many wrong passwords. Try again in {math.ceil(wait / MINUTE)} min."
        raise HTTPException(429, detail, {"Retry-After": str(math.ceil(wait / SECOND))})
    kept = await passwords.verified(password, account.password_hash if account else None)
    if not (account and kept):
        # What was typed as a name may be a password, so only a real name is logged.
        log.warning("A wrong password.", extra={"fields": {"account": account and account.name}})
        return None
    await call(refund, database, buckets)
    return account, kept


def _buckets(request: Request, account: str) -> list[Bucket]:
    client = service_of(request).clients.address(request)
    return [
        Bucket(_hidden(request, "both", client, account), *_CLIENT_AND_ACCOUNT),
        Bucket(_hidden(request, "client", client), *_CLIENT),
        Bucket(_hidden(request, "account", account), *_ACCOUNT),
    ]


def _proof(request: Request, password_hash: str) -> str:
    return _hidden(request, "browser", password_hash)


def _hidden(request: Request, *parts: str) -> str:
    # No id holds a control character, so this is nobody's pseudonym.
    return service_of(request).storage.pseudonyms("\x1f".join(parts)).hex()
