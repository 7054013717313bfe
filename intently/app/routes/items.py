from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import BaseModel, FailFast, TypeAdapter, ValidationError

from intently.app.access import key_and_storage
from intently.app.bodies import parse, read_body, reply
from intently.app.following import in_thread
from intently.app.openapi import described
from intently.app.problems import Refusal
from intently.app.service import service_of
from intently.core.catalog.item import Fields, Item
from intently.core.errors import FieldError, field_errors
from intently.core.fields import Id
from intently.storage.database.catalog import CatalogDatabase, CatalogState

router = APIRouter(tags=["Catalog"], dependencies=key_and_storage(CatalogState.NAME, read="viewer"))

_ITEMS, _FIELDS = TypeAdapter(Annotated[list[Item], FailFast()]), TypeAdapter(dict[str, Any])
_ONE = "/v1/items/{id:path}"
_NO_SUCH_ITEM = "The catalog has no such item. PUT /v1/items adds one."
_PUT_EXAMPLES = {
    "A product in two sizes": [
        {"item_id": "tee", "title": "Plain tee", "category": "Shirts", "price": 20},
        {"item_id": "tee-m", "group_id": "tee", "size": "M"},
        {"item_id": "tee-l", "group_id": "tee", "size": "L", "available": False},
    ],
    "A sale that ends by itself": [
        {"item_id": "mug", "price": 12, "sale_price": 9, "sale_ends": "2030-03-08T00:00:00Z"}
    ],
}


class Written(BaseModel):
    items: int
    changed: int


@router.put(
    "/v1/items", openapi_extra=described(413, 422, 503, body=list[Item], examples=_PUT_EXAMPLES)
)
async def put_items(request: Request) -> Written:
    """Add or update items, all or none. A field that is left out stays; null clears one."""
    items = parse(_ITEMS, await read_body(request))
    changed = await service_of(request).write_catalog(lambda catalog: catalog.put(items))
    return Written(items=len(items), changed=changed)


@router.get(_ONE, response_model=Item, openapi_extra=described(404, 422, 503))
async def show_item(id: Id, request: Request) -> Response:
    """The item's own fields, as they are stored."""
    return _shown(await in_thread(CatalogDatabase(service_of(request).storage).find, id))


@router.patch(
    _ONE,
    response_model=Item,
    openapi_extra=described(
        404, 413, 422, 503, body=dict[str, Any], examples={"Sold out": {"available": False}}
    ),
)
async def patch_item(id: Id, request: Request) -> Response:
    """Change these fields of an item that exists; null clears one."""
    fields = parse(_FIELDS, await read_body(request))
    try:
        item = Item.model_validate({"item_id": id} | fields)
    except ValidationError as error:
        raise Refusal(422, field_errors(error)) from None
    if item.item_id != id:
        raise FieldError("item_id", "an id cannot change; put a new item and delete this one")
    return _shown(await service_of(request).write_catalog(lambda catalog: catalog.patch(item)))


@router.delete(_ONE, status_code=204, openapi_extra=described(404, 422, 503))
async def delete_item(id: Id, request: Request) -> None:
    """Delete an item and its variants. It is not recommended until it is put again."""
    if not await service_of(request).write_catalog(lambda catalog: catalog.delete(id)):
        raise HTTPException(404, _NO_SUCH_ITEM)


def _shown(fields: Fields | None) -> Response:
    if fields is None:
        raise HTTPException(404, _NO_SUCH_ITEM)
    return reply(fields)
