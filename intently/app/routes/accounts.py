"""The people who use the console: signing in and out, and an admin's care of their accounts."""

import logging
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, TypeAdapter

from intently.app.access import SECRET_KEY, caller, key_and_storage, needs
from intently.app.accounts import passwords
from intently.app.accounts.forgery import refuse_forged
from intently.app.accounts.guessing import check_password, remember_browser
from intently.app.accounts.sessions import accounts_of, end_session, start_session
from intently.app.bodies import parse, read_body
from intently.app.following import in_thread
from intently.app.openapi import described
from intently.app.problems import Refusal
from intently.app.service import service_of
from intently.clock import now
from intently.core.errors import FieldError
from intently.core.fields import to_datetime
from intently.storage.database.accounts import Account, Role, key_of

log = logging.getLogger("intently")

router = APIRouter(tags=["People"], dependencies=key_and_storage())
own = APIRouter(tags=["People"])

_LONGEST_NAME = 100
_ONE = "/v1/accounts/{name}"
_NO_SUCH_ACCOUNT = "Nobody has this name. GET /v1/accounts lists the accounts."
_WRONG = "The name or the password is wrong."
_NO_KEY: dict[str, object] = {"security": []}


def _fit_name(name: str) -> str:
    name = " ".join(name.split())
    key = key_of(name)
    if not (key[:1].isalnum() and key.isprintable()) or {"/", "\\"} & set(key):
        raise ValueError("a name starts with a letter or a digit, and has no slash")
    if key == SECRET_KEY.name:
        raise ValueError("the history uses this name for changes made with the secret key")
    return name


Password = Annotated[str, Field(max_length=passwords.LONGEST)]


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Credentials(_Body):
    name: str = Field(max_length=_LONGEST_NAME)
    password: Password


class NewAccount(_Body):
    name: Annotated[str, Field(max_length=_LONGEST_NAME), AfterValidator(_fit_name)]
    role: Role
    password: Password


class AccountChange(_Body):
    role: Role | None = None
    password: Password | None = None
    suspended: bool | None = None


class PasswordChange(_Body):
    current_password: Password
    new_password: Password


class SignedIn(BaseModel):
    name: str
    role: Role


class ShownAccount(SignedIn):
    suspended: bool
    created_at: datetime
    signed_in_at: datetime | None


_CREDENTIALS, _NEW = TypeAdapter(Credentials), TypeAdapter(NewAccount)
_CHANGE, _PASSWORD_CHANGE = TypeAdapter(AccountChange), TypeAdapter(PasswordChange)


@own.post("/console", openapi_extra=described(422, 429, 503, body=Credentials) | _NO_KEY)
async def sign_in(request: Request, response: Response) -> SignedIn:
    """Start a session, which the reply's cookie holds. Send the header `X-Intently: 1`."""
    refuse_forged(request)
    given = parse(_CREDENTIALS, await read_body(request))
    if not (found := await check_password(request, given.name, given.password)):
        raise HTTPException(401, _WRONG)
    account, password_hash = found
    if account.suspended:
        raise HTTPException(403, "This account is suspended. An admin can resume it under People.")
    if not await start_session(request, response, account, password_hash):
        raise HTTPException(401, _WRONG)
    remember_browser(request, response, password_hash)
    log.info("Signed in.", extra={"fields": {"account": account.name}})
    return SignedIn(name=account.name, role=account.role)


@own.delete("/console", status_code=204, openapi_extra=described(503) | _NO_KEY)
async def sign_out(request: Request, response: Response) -> None:
    """End the cookie's session, if it has one. Send the header `X-Intently: 1`."""
    refuse_forged(request)
    await end_session(request, response)


@own.put(
    "/console/password",
    status_code=204,
    dependencies=[needs("viewer")],
    openapi_extra=described(409, 422, 429, 503, body=PasswordChange),
)
async def change_own_password(request: Request) -> None:
    """Change the password of whoever is signed in. All their sessions end, this one too."""
    if (who := caller(request)) is SECRET_KEY:
        raise HTTPException(409, "The secret key has no password. `intently keys` changes it.")
    given = parse(_PASSWORD_CHANGE, await read_body(request))
    passwords.check_strength(given.new_password, who.name, "new_password")
    found = await check_password(request, who.name, given.current_password, signed_in=True)
    is_changed = False
    if found:
        change, new = accounts_of(request).change_own_password, given.new_password
        database = service_of(request).database
        is_changed = await database.call(change, found[0], await passwords.hashed(new))
    if not is_changed:
        raise Refusal(422, [FieldError("current_password", "this is not your password")])
    _note(request, "Changed an account.", who.name, changed=["password"])


@router.get("/v1/accounts", openapi_extra=described(503))
def list_accounts(request: Request) -> dict[str, list[ShownAccount]]:
    """In the order of their names."""
    return {"accounts": list(map(_shown, accounts_of(request).all()))}


@router.post(
    "/v1/accounts", status_code=201, openapi_extra=described(409, 422, 503, body=NewAccount)
)
async def add_account(request: Request) -> ShownAccount:
    """Add a person. The first admin is added with the secret key."""
    new = parse(_NEW, await read_body(request))
    passwords.check_strength(new.password, new.name, "password")
    password_hash = await passwords.hashed(new.password)
    account = await in_thread(accounts_of(request).add, new.name, new.role, password_hash, now())
    _note(request, "Added an account.", account.name, role=account.role)
    return _shown(account)


@router.patch(_ONE, openapi_extra=described(404, 409, 422, 503, body=AccountChange))
async def change_account(name: str, request: Request) -> ShownAccount:
    """Set a person's role or password, or suspend or resume them. Their sessions end."""
    given, password_hash = parse(_CHANGE, await read_body(request)), None
    if given.password is not None:
        passwords.check_strength(given.password, name, "password")
        password_hash = await passwords.hashed(given.password)
    change = accounts_of(request).change
    if not (account := await in_thread(change, name, given.role, password_hash, given.suspended)):
        raise HTTPException(404, _NO_SUCH_ACCOUNT)
    changed = sorted(given.model_dump(exclude_none=True))
    _note(request, "Changed an account.", account.name, changed=changed, role=account.role)
    return _shown(account)


@router.delete(_ONE, status_code=204, openapi_extra=described(404, 409, 503))
def delete_account(name: str, request: Request) -> None:
    """Remove a person, and end their sessions. Their name stays on the changes that they made."""
    if not accounts_of(request).delete(name):
        raise HTTPException(404, _NO_SUCH_ACCOUNT)
    _note(request, "Removed an account.", name)


def _shown(account: Account) -> ShownAccount:
    return ShownAccount(
        name=account.name,
        role=account.role,
        suspended=account.suspended,
        created_at=to_datetime(account.created_at),
        signed_in_at=to_datetime(account.signed_in_at) if account.signed_in_at else None,
    )


def _note(request: Request, message: str, name: str, **more: object) -> None:
    log.info(message, extra={"fields": {"account": name, "by": caller(request).name, **more}})
