"""Shopify's product export: a row for each variant or further image, under the product's handle.

Only one row of a product has its title, its publication and the names of its options.
"""

import re
from hashlib import sha256

from intently.app.catalog.index import category_path
from intently.app.catalog.item import Fields
from intently.app.fields import MAX_ID_LENGTH
from intently.offline.logs.catalog_rows import (
    BrokenRow,
    Claims,
    LeftOut,
    Row,
    attribute_name,
    in_stock,
    letters,
    one_or_list,
    values_of,
    yes_or_no,
)

_OPTIONS = ("option1", "option2", "option3")
# The option value of a product that has no options.
_NO_OPTIONS = "Default Title"
# Shopify's own attributes, as in `Color (product.metafields.shopify.color-pattern)`.
_ATTRIBUTE = re.compile(r"(.+?)_?\(?product[._]metafields[._]shopify[._](?!_)")


class ShopifyProducts:
    def __init__(self) -> None:
        self._heads: dict[str, Row] = {}
        self._claims = Claims()
        self._titles = Claims()

    def wants(self, column: str) -> bool:
        return bool(_ATTRIBUTE.match(column))

    def note(self, row: Row) -> None:
        handle = row["item_id"]
        if row.get("title") or ("title" not in row and handle not in self._heads):
            self._heads.setdefault(handle, {name: cell for name, cell in row.items() if cell})
        self._titles.claim(handle, [row.get("title")])
        self._claims.claim(handle, _codes(row))

    def items(self, row: Row) -> list[Fields]:
        handle = row["item_id"]
        values = [row.get(f"{option}_value") for option in _OPTIONS]
        if not (any(values) or row.get("title") or row.get("sku")) and row.get("price") is None:
            raise LeftOut("a further image of a product")
        if handle not in self._heads:
            raise BrokenRow("item_id", "no row gives this product a title: export all its rows")
        head = dict.fromkeys(row) | self._heads[handle]
        product = _product(head)
        title = head.get("title")
        title = None if title and self._titles.shared(title) else title
        names = [title, head.get("product_id")]
        offer = {"price": row["price"]} if "price" in row else {}
        sold = _can_be_bought(row)
        options = " / ".join(filter(None, values))
        if options in ("", _NO_OPTIONS):
            if sold is False or (sold and "available" not in product):
                product["available"] = sold
            aliases = self._claims.aliases(handle, [*names, *_codes(row)], row)
            return [product | offer | {"aliases": aliases}]

        offer |= {"item_id": _variant_id(handle, options), "group_id": handle}
        for option, value in zip(_OPTIONS, values, strict=True):
            if value:
                offer[attribute_name(head.get(f"{option}_name") or option)] = value
        if sold is not None:
            offer["available"] = sold
        if "variant_image" in row:
            offer["image_url"] = row["variant_image"]
        line_item = title and f"{title} - {options}"
        offer["aliases"] = self._claims.aliases(offer["item_id"], [line_item, *_codes(row)], row)
        product["aliases"] = self._claims.aliases(handle, names, {})
        # What it cost while it had no variants would otherwise still be shown.
        return [product | {"price": None} if "price" in row else product, offer]


def _product(head: Row) -> Fields:
    handle = head["item_id"]
    product = {"item_id": handle, "url": f"/products/{handle}"}
    for name, cell in head.items():
        if name in ("title", "brand", "product_type", "image_url"):
            product[name] = cell
        elif found := _ATTRIBUTE.match(name):
            product[attribute_name(found[1])] = one_or_list(values_of(cell, ";"))
    if "tags" in head:
        product["tags"] = values_of(head["tags"], ",") or None
    if "category" in head or "product_type" in head:
        path = head.get("category")
        known = path and path != "Uncategorized"
        product["category"] = category_path(str(path)) if known else head.get("product_type")
    if "published" in head or "status" in head:
        product["available"] = False not in (
            yes_or_no(head, "published"),
            yes_or_no(head, "status"),
        )
    return product


def _can_be_bought(row: Row) -> bool | None:
    """None where the file does not say: a shop with several locations exports no quantities."""
    untracked = "tracker" in row and not row["tracker"]
    if untracked or letters(row.get("policy") or "") in ("continue", "true"):
        return True
    return in_stock(row)


def _codes(row: Row) -> list[str | None]:
    return [row.get("sku"), row.get("barcode"), row.get("variant_id")]


def _variant_id(handle: str, options: str) -> str:
    """Not the SKU, which Shopify lets be empty, repeated or changed."""
    name = f"{handle}:{options}"
    if len(name) <= MAX_ID_LENGTH:
        return name
    digest = sha256(name.encode()).hexdigest()[:16]
    return name[: MAX_ID_LENGTH - len(digest)] + digest
