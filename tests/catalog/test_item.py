"""An item is stored the same way however it comes."""

import pytest

from intently.core.catalog.item import Item
from intently.offline.ingest.catalog.reading import read_catalog
from tests.support.shop import Shop

pytestmark = pytest.mark.quick

COMBINING, JOINED = "Cafe\u0301", "Caf\u00e9"


def test_the_api_and_a_file_give_the_same_item(tmp_path):
    given = {"item_id": COMBINING, "title": f" {COMBINING}\xa0mug ", "brand": COMBINING, "size": ""}
    path = tmp_path / "catalog.csv"
    path.write_text(f"{','.join(given)}\n{','.join(given.values())}\n", encoding="utf-8")
    stored = {"item_id": COMBINING, "title": f"{JOINED} mug", "brand": JOINED}
    items = [Item(**given), *read_catalog(path)]
    assert [item.model_dump(exclude_none=True) for item in items] == [stored, stored]


def test_a_filter_meets_a_value_in_either_spelling():
    shop = Shop(items=[{"item_id": "a", "tags": [COMBINING]}, {"item_id": "b", "tags": "Tea"}])
    assert shop.ids(filter={"tags": COMBINING}) == shop.ids(filter={"tags": JOINED}) == ["a"]


def test_a_stored_item_loses_only_the_values_that_no_field_can_hold():
    kept = {"item_id": "a", "price": 20, "regular_price": 25, "size": "M"}
    odd = {"currency": "€", "Sale_Price": 1, "sale_price": 15, "sale_ends": "on Friday"}
    assert Item.as_stored(kept | odd).model_dump(exclude_none=True) == kept
