"""What the console's forms and its catalog page read. None of it names a visitor."""

from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response

from intently.app.access import needs
from intently.app.bodies import reply
from intently.app.earnings.days import day_of, to_date
from intently.app.earnings.report import product_earnings
from intently.app.editor import values
from intently.app.editor.catalog_page import find_items, item_page
from intently.app.following import in_thread
from intently.app.service import service_of
from intently.clock import now
from intently.core.fields import MAX_VALUE_LENGTH, Id
from intently.core.serving import ServingState
from intently.core.vocabulary import UNKNOWN

router = APIRouter(prefix="/console/data", dependencies=[needs("viewer")], include_in_schema=False)

Typed = Annotated[str, Query(max_length=MAX_VALUE_LENGTH)]
_EARNING_DAYS = 30


@router.get("/attributes")
async def list_attributes(request: Request) -> Response:
    return _private(await in_thread(values.attributes, (await _state(request)).catalog))


@router.get("/values")
async def list_values(request: Request, attribute: Id, q: Typed = "") -> Response:
    return _private(await in_thread(values.values, (await _state(request)).catalog, attribute, q))


@router.get("/items")
async def list_items(
    request: Request, q: Typed = "", offset: Annotated[int, Query(ge=0, le=10**9)] = 0
) -> Response:
    return _private(await in_thread(find_items, (await _state(request)).catalog, q, offset, now()))


@router.get("/item")
async def show_item(request: Request, id: Id) -> Response:
    """A variant's id gives its product."""
    service, state = service_of(request), await _state(request)
    if (row := int(state.catalog.rows([id])[0])) == UNKNOWN:
        raise HTTPException(404, "The catalog has no such item.")
    last = to_date(day_of(now(), service.settings.timezone))
    days = last - timedelta(_EARNING_DAYS - 1), last
    earned = service.database.call(product_earnings, service.storage, state.catalog.ids[row], *days)
    return _private({"earnings": await earned} | await in_thread(item_page, state, row, now()))


async def _state(request: Request) -> ServingState:
    service = service_of(request)
    await service.caught_up()
    return service.engine.at(now())


def _private(content: object) -> Response:
    response = reply(content)
    response.headers["Cache-Control"] = "no-store"
    return response
