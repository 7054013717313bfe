"""WooCommerce's product export: a row for each product, and one for each variation."""

import re
from html import unescape

from intently.app.catalog.index import category_path
from intently.app.catalog.item import Fields
from intently.offline.logs.catalog_rows import (
    BrokenRow,
    Claims,
    Row,
    attribute_name,
    one_or_list,
    price_now,
    values_of,
    yes_or_no,
)

_ATTRIBUTE = re.compile(r"attribute_(\d+)_(name|value.*)")


class WooCommerceProducts:
    def __init__(self, zone: str) -> None:
        self._zone = zone
        self._claims = Claims()
        self._ids_by_sku: dict[str, str] = {}

    def wants(self, column: str) -> bool:
        return bool(_ATTRIBUTE.fullmatch(column))

    def note(self, row: Row) -> None:
        self._claims.claim(row["item_id"], _names(row))
        if not _is_variation(row):
            self._ids_by_sku[row.get("sku") or row["item_id"]] = row["item_id"]

    def items(self, row: Row) -> list[Fields]:
        item = _attributes(row) | {"item_id": row["item_id"]}
        item["aliases"] = self._claims.aliases(row["item_id"], _names(row), row)
        if _is_variation(row):
            # Its name is the product's with the options added, so it inherits the plain one.
            item["group_id"] = self._parent(row.get("group_id") or "")
        else:
            item |= _descriptions(row)
        if "image_url" in row:
            item["image_url"] = next(iter(_list(row["image_url"])), None)
        if "price" in row:
            period = ((name, row.get(name)) for name in ("sale_starts", "sale_ends"))
            item["price"] = price_now(row, self._zone, *period)
        if (available := _available(row)) is not None:
            item["available"] = available
        return [item]

    def _parent(self, name: str) -> str:
        if name.startswith("id:"):
            return name.removeprefix("id:")
        if name not in self._ids_by_sku:
            raise BrokenRow("group_id", "no product has this SKU: export variations with theirs")
        return self._ids_by_sku[name]


def _is_variation(row: Row) -> bool:
    return "variation" in _list(row["type"])


def _names(row: Row) -> list[str | None]:
    return [row.get("sku"), row.get("barcode"), row.get("title")]


def _list(cell: str | None) -> list[str]:
    """A backslash keeps a comma inside a value. WordPress stores `&` as `&amp;`."""
    return [unescape(one.replace("\\,", ",")) for one in values_of(cell, r"(?<!\\),")]


def _descriptions(row: Row) -> Fields:
    read = {
        "title": row.get("title") and unescape(row["title"]),
        "url": row.get("url"),
        "category": one_or_list([category_path(path) for path in _list(row.get("category"))]),
        "brand": one_or_list(_list(row.get("brand"))),
        "tags": _list(row.get("tags")) or None,
    }
    return {name: value for name, value in read.items() if name in row}


def _attributes(row: Row) -> Fields:
    """A variation for any size has no value for it, and so inherits all its product's sizes."""
    return {
        attribute_name(name): one_or_list(_list(cell))
        for column, cell in row.items()
        if (found := _ATTRIBUTE.fullmatch(column))
        and found[2] != "name"
        and (name := row.get(f"attribute_{found[1]}_name"))
    }


def _available(row: Row) -> bool | None:
    # Of the other states, 0 is private, -1 a draft and 2 pending review.
    unpublished = yes_or_no(row, "published") is False or row.get("published") == "2"
    if unpublished or row.get("visibility") in ("hidden", "search"):
        return False
    # `In stock?` already weighs the quantity, whether it is tracked, and backorders.
    return yes_or_no(row, "available")
