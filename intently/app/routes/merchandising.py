"""The routes of stored placements and rules, and of their history."""

from typing import Annotated, Any

import sqlalchemy as sa
from fastapi import APIRouter, Header, HTTPException, Path, Query, Request, Response
from pydantic import BaseModel, Field, TypeAdapter

from intently.app.access import caller, key_and_storage
from intently.app.bodies import parse, read_body, reply
from intently.app.editor.names import check_names
from intently.app.editor.shown import (
    SentPlacement,
    SentRule,
    ShownPlacement,
    ShownRule,
    all_placements,
    shown_placement,
    shown_rule,
    with_base,
)
from intently.app.following import in_thread
from intently.app.openapi import described
from intently.app.service import Service, service_of
from intently.clock import now
from intently.core.errors import FieldError
from intently.core.fields import Id
from intently.core.merchandising import Placement, Rule
from intently.storage.database.catalog import CatalogState
from intently.storage.database.merchandising import (
    Change,
    Kind,
    Stored,
    changes,
    changing,
    history,
    last_changes,
    set_by_file,
    undo,
)
from intently.storage.errors import Conflict
from intently.storage.storage import Storage

router = APIRouter(
    tags=["Merchandising"],
    dependencies=key_and_storage(Stored.NAME, read="viewer", write="merchandiser"),
)

_LARGEST_ID = 2**62
IfMatch = Annotated[str | None, Header(description="The `ETag` that it had when you read it.")]
_PLACEMENT, _RULE = "/v1/placements/{name:path}", "/v1/rules/{name:path}"
_PLACEMENT_EXAMPLES = {"Cheap and trending": {"base": "trending", "filter": {"price": {"max": 20}}}}
_RULE_EXAMPLES = {
    "Never this category": {"action": "exclude", "filter": {"category": "Gift cards"}},
    "A week's campaign": {
        "action": "boost",
        "filter": {"brand": "Acme"},
        "factor": 3,
        "placements": ["for_you"],
        "starts": "2030-03-01T00:00",
        "ends": "2030-03-08T00:00",
    },
}


class Placements(BaseModel):
    placements: list[ShownPlacement]


class Rules(BaseModel):
    rules: list[ShownRule]


class ListedChange(Change):
    undoable: bool = Field(description="Whether the thing is still as this change left it.")


class History(BaseModel):
    changes: list[ListedChange]


class _Read(BaseModel):
    """What a body says of the GET that it came from."""

    name: Id | None = None
    version: int | None = None


_SENT_PLACEMENT: TypeAdapter[Placement] = TypeAdapter(SentPlacement)
_SENT_RULE: TypeAdapter[Rule] = TypeAdapter(SentRule)
_READ = TypeAdapter(_Read)


@router.get("/v1/placements", response_model=Placements, openapi_extra=described(503))
def list_placements(request: Request) -> Response:
    """The built-in ones, the stored ones, and those of intently.toml."""
    return reply({"placements": _shown(service_of(request), "placement")})


@router.get(_PLACEMENT, response_model=ShownPlacement, openapi_extra=described(404, 422, 503))
def show_placement(name: Id, request: Request) -> Response:
    """One placement. The body can be changed and put back."""
    return _one(service_of(request), "placement", name)


@router.put(
    _PLACEMENT,
    response_model=ShownPlacement,
    openapi_extra=described(409, 412, 413, 422, 503, body=Placement, examples=_PLACEMENT_EXAMPLES),
)
async def put_placement(name: Id, request: Request, if_match: IfMatch = None) -> Response:
    """Make a placement, or replace it whole. Under a built-in name, it adjusts that one."""
    body = await read_body(request)
    if name in service_of(request).settings.placements:
        raise set_by_file(name)
    placement = with_base(name, parse(_SENT_PLACEMENT, body))
    return await _put(request, "placement", name, placement, parse(_READ, body), if_match)


@router.delete(_PLACEMENT, status_code=204, openapi_extra=described(404, 409, 412, 422, 503))
def delete_placement(name: Id, request: Request, if_match: IfMatch = None) -> Response:
    """Delete a stored placement. A built-in one goes back to its defaults."""
    storage = service_of(request).storage
    if name in storage.settings.placements:
        raise set_by_file(name)
    if name in all_placements({}) and name not in Stored.read(storage.database).placements:
        raise Conflict(f"The placement {name} is built in, and already has its defaults.")
    return _delete(request, "placement", name, if_match)


@router.get("/v1/rules", response_model=Rules, openapi_extra=described(503))
async def list_rules(request: Request) -> Response:
    """All stored rules by name, also those that have ended or are off."""
    await service_of(request).caught_up()
    return reply({"rules": await in_thread(_shown, service_of(request), "rule")})


@router.get(_RULE, response_model=ShownRule, openapi_extra=described(404, 422, 503))
async def show_rule(name: Id, request: Request) -> Response:
    """One rule. The body can be changed and put back."""
    await service_of(request).caught_up()
    return await in_thread(_one, service_of(request), "rule", name)


@router.put(
    _RULE,
    response_model=ShownRule,
    openapi_extra=described(409, 412, 413, 422, 503, body=Rule, examples=_RULE_EXAMPLES),
)
async def put_rule(name: Id, request: Request, if_match: IfMatch = None) -> Response:
    """Make a rule, or replace it whole. A time without a zone is the shop's."""
    body = await read_body(request)
    rule = parse(_SENT_RULE, body).zoned(service_of(request).settings.timezone)
    return await _put(request, "rule", name, rule, parse(_READ, body), if_match)


@router.delete(_RULE, status_code=204, openapi_extra=described(404, 409, 412, 422, 503))
def delete_rule(name: Id, request: Request, if_match: IfMatch = None) -> Response:
    """Delete a rule. The header `Change-Id` names the change, which can be undone."""
    return _delete(request, "rule", name, if_match)


@router.get("/v1/changes", openapi_extra=described(422, 503))
def list_changes(
    request: Request,
    limit: Annotated[int, Query(ge=1, le=500)] = 100,
    before: Annotated[int, Query(ge=1, le=_LARGEST_ID, description="An id.")] = _LARGEST_ID,
    kind: Kind | None = None,
    name: Id | None = None,
) -> History:
    """Who changed which placement, rule or experiment, and when. The latest first."""
    which = [changes.c[key] == value for key, value in (("kind", kind), ("name", name)) if value]
    return _history(service_of(request).storage, changes.c.id < before, *which, limit=limit)


@router.post("/v1/changes/{id}/undo", openapi_extra=described(404, 409, 422, 503))
def undo_change(id: Annotated[int, Path(ge=0, le=_LARGEST_ID)], request: Request) -> History:
    """Put back what the change replaced. That is itself a change, which the reply gives."""
    storage, author = service_of(request).storage, caller(request).name
    with changing(storage, author) as stored:
        if not (found := history(stored.connection, changes.c.id == id)):
            raise HTTPException(404, "There is no such change. GET /v1/changes lists them.")
        undo(stored, found[0], author)
    return _history(storage, changes.c.step == stored.version)


async def _put(
    request: Request, kind: Kind, name: str, new: Placement | Rule, read: _Read, tag: str | None
) -> Response:
    service, author = service_of(request), caller(request).name
    await service.take_in(CatalogState.NAME)  # another replica may have just taken the item
    catalog = service.engine.catalog

    def write() -> None:
        with changing(service.storage, author) as stored:
            _check_tag(stored, kind, name, tag)
            if stored.of(kind).get(name) != new:
                # A body that was read under another name is a copy.
                if read.version is not None and read.name in (None, name):
                    _check_version(stored, kind, name, read.version)
                old, stored.of(kind)[name] = stored.written(kind, name), new
                check_names(catalog, stored.written(kind, name), old)

    try:
        await in_thread(write)
    except FieldError as error:  # its field is named as in the body
        raise FieldError(error.field.removeprefix(f"{kind}s.{name}."), error.message) from None
    await service.take_in(Stored.NAME)  # for the rule's `problem`
    return await in_thread(_one, service, kind, name)


def _delete(request: Request, kind: Kind, name: str, tag: str | None) -> Response:
    storage = service_of(request).storage
    with changing(storage, caller(request).name) as stored:
        if name not in stored.of(kind):
            raise _missing(kind)
        _check_tag(stored, kind, name, tag)
        del stored.of(kind)[name]
    [made] = _history(storage, changes.c.step == stored.version).changes
    return Response(status_code=204, headers={"Change-Id": str(made.id)})


def _check_tag(stored: Stored, kind: Kind, name: str, tag: str | None) -> None:
    if tag is None or (tag == "*" and name in stored.of(kind)):
        return
    last = last_changes(stored.connection, kind, [name]).get(name)
    # A proxy that compresses a reply makes its tag a weak one.
    given = {one.strip().removeprefix("W/").strip('"') for one in tag.split(",")}
    if str(last.id if last else 0) not in given:
        raise HTTPException(412, _overtaken(kind, name, last))


def _check_version(stored: Stored, kind: Kind, name: str, version: int) -> None:
    last = last_changes(stored.connection, kind, [name]).get(name)
    if version == 0 and name in stored.of(kind) and last:
        raise Conflict(f"There is already a {kind} {name}, saved by {last.by}.")
    if last and version not in (0, last.id):
        raise Conflict(_overtaken(kind, name, last))


def _overtaken(kind: Kind, name: str, last: Change | None) -> str:
    if not last:
        return f"The {kind} {name} has no such version."
    did = "changed" if last.after is not None else "deleted"
    return (
        f"The {kind} {name} was {did} since you read it, by {last.by}. "
        "Read it again, and make your change on that."
    )


def _shown(service: Service, kind: Kind, only: str | None = None) -> list[dict[str, Any]]:
    with service.storage.database.reading() as connection:
        stored, shop = Stored.load(connection), service.settings
        placements = all_placements(stored.beside(shop).placements)
        known = sorted(stored.rules) if kind == "rule" else placements
        names = [name for name in known if only in (None, name)]
        last = last_changes(connection, kind, names).get
    if kind == "rule":
        problem = service.rule_problems.get
        return [shown_rule(name, stored, last(name), now(), problem(name)) for name in names]
    return [shown_placement(name, placements[name], stored, shop, last(name)) for name in names]


def _one(service: Service, kind: Kind, name: str) -> Response:
    if not (found := _shown(service, kind, name)):
        raise _missing(kind)
    response = reply(found[0])
    response.headers["ETag"] = f'"{found[0]["version"]}"'
    return response


def _missing(kind: Kind) -> HTTPException:
    return HTTPException(404, f"There is no such {kind}. GET /v1/{kind}s lists them.")


def _history(storage: Storage, *which: sa.ColumnElement[bool], limit: int | None = None) -> History:
    with storage.database.reading() as connection:
        stored, found = Stored.load(connection), history(connection, *which, limit=limit)
    listed = [ListedChange(**dict(one), undoable=stored.is_as_left_by(one)) for one in found]
    return History(changes=listed)
