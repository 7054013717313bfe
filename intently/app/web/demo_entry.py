"""A link that signs one browser in to the demo's console. `intently serve` has no such route."""

import secrets
from hmac import compare_digest
from ipaddress import ip_address

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from intently.app.accounts.passwords import hash_now
from intently.app.accounts.sessions import start_session
from intently.clock import now
from intently.storage.database.accounts import Accounts
from intently.storage.storage import Storage

NAME = "demo"
_PATH = "/enter"


class Entry:
    """Makes the demo's admin. Its link works once, and only if the server is on loopback."""

    def __init__(self, storage: Storage, host: str) -> None:
        """`host` is the IP address that the server listens on."""
        self.password = secrets.token_urlsafe(12)
        self._account = Accounts(storage.database).add(
            NAME, "admin", hash_now(self.password), now()
        )
        self._token = secrets.token_urlsafe(24) if ip_address(host).is_loopback else None
        self.path = f"{_PATH}?token={self._token}" if self._token else "/console"
        self.router = APIRouter(include_in_schema=False)
        self.router.add_api_route(_PATH, self._enter)

    async def _enter(self, request: Request, token: str = "") -> Response:
        """With a used or a wrong token, the console asks for the password as usual."""
        response = RedirectResponse("console", 303)
        if self._token and compare_digest(token.encode(), self._token.encode()):
            self._token = None
            await start_session(request, response, self._account, self._account.password_hash)
        return response
