"""The API with a simulated shop in front of it. Only `intently demo` has these routes."""

from collections.abc import Mapping
from html import escape
from pathlib import Path
from string import Template
from typing import Any
from zlib import crc32

from fastapi import APIRouter, FastAPI, HTTPException, Response
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles

from intently.app.application import create_app
from intently.core.merchandising import Placement
from intently.core.shop import Shop
from intently.storage.database.keys import load_keys
from intently.storage.storage import Storage

Product = Mapping[str, Any]

FILES = Path(__file__).with_name("shop")
PICTURE_URL = "/shop/pictures/{}.svg"

# The public key cannot choose a strategy, so each one in the side panel is a placement.
_COMPARED = ("auto", "poprank", "bpr+fm", "cooccur", "fch*", "sknn", "ease")
SHOP = Shop(
    placements={f"by_{name}": Placement(strategy=name, fill=False) for name in _COMPARED},
    url_template="/shop/product?id={item_id}",
    currency="USD",
)

_PAINTS = {
    "black": "#34373c",
    "navy": "#2f4673",
    "grey": "#8d949b",
    "olive": "#75803f",
    "teal": "#2a8a88",
    "maroon": "#873545",
    "beige": "#cdb48c",
    "white": "#fdfcf8",
    "coral": "#ec7a62",
    "gold": "#dba834",
}


def create_demo_app(products: Mapping[str, Product], entry: APIRouter, storage: Storage) -> FastAPI:
    """Like any shop, this one has its own `products`, by id, and asks Intently for their order."""
    public_key = load_keys(storage).public
    shop = APIRouter(include_in_schema=False)

    @shop.get("/")
    @shop.get("/shop/category")
    @shop.get("/shop/product")
    @shop.get("/shop/search")
    @shop.get("/shop/cart")
    def page() -> Response:
        return HTMLResponse(_filled("page.html", public_key=public_key))

    @shop.get("/shop/products.json")
    def catalog() -> Response:
        return JSONResponse(list(products.values()))

    @shop.get(PICTURE_URL.format("{item_id}"))
    def picture(item_id: str) -> Response:
        if item_id not in products:
            raise HTTPException(404, "The shop has no such item.")
        headers = {"Cache-Control": "max-age=600"}
        return Response(_picture(products[item_id]), media_type="image/svg+xml", headers=headers)

    app = create_app(storage)
    app.state.simulated = True  # the console says so
    app.include_router(shop)
    app.include_router(entry)
    app.mount("/shop/files", StaticFiles(directory=FILES))
    return app


def _picture(product: Product) -> str:
    kind = product["category"].split(" > ")[1].lower().replace(" ", "-")
    # Coffee has no colour, but its packet needs one.
    colour = product["colour"] or list(_PAINTS)[crc32(product["title"].encode()) % len(_PAINTS)]
    backdrop = "#b9b2a2" if colour == "white" else _PAINTS[colour]
    return _filled("pictures.svg", kind=kind, paint=_PAINTS[colour], backdrop=backdrop)


def _filled(name: str, **values: str) -> str:
    template = Template((FILES / name).read_text(encoding="utf-8"))
    return template.substitute({key: escape(value) for key, value in values.items()})
