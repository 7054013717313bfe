"""Items that share only an internal field, or only a sale, are not alike."""

import random
from typing import get_args

import pytest

from intently.app.engine import Engine
from intently.core.catalog.internal import is_internal
from intently.core.merchandising import BuiltIn
from intently.core.serving import Snapshot
from intently.core.shop import DEFAULT_INTERNAL_FIELDS
from intently.core.shop import Shop as ShopSettings
from intently.core.strategies import STRATEGIES
from intently.storage.live.sqlite import SqliteStore
from tests.support.shop import Shop, event

pytestmark = pytest.mark.quick

COUNT = 30


def shop_with(attributes, internal_fields=DEFAULT_INTERNAL_FIELDS):
    """The snapshot is trained with the default setting, and served with this one."""
    rng = random.Random(0)
    events = [
        event(f"visitor-{visitor}", kind, f"item-{rng.randrange(COUNT // 2)}")
        for visitor in range(12)
        for kind in ("view", "view", "purchase", "purchase")
    ]
    items = [
        {"item_id": f"item-{number}", "colour": f"colour-{number // 3}", **attributes(number)}
        for number in range(COUNT)
    ]
    shop = Shop(events, items)
    settings = ShopSettings(internal_fields=internal_fields)
    shop.engine = Engine(SqliteStore(), Snapshot("test", shop.models), shop.catalog, settings)
    shop.send(event("visitor-0", "view", "item-20"), event("visitor-0", "cart", "item-3"))
    return shop


def every_list(shop):
    """Each placement's and each strategy's items, with their scores and reasons."""
    asked = {name: {"strategy": name} for name in STRATEGIES}
    for name in get_args(BuiltIn):
        page = {"item_ids": ["item-20"]} if name in ("similar", "bought_together") else {}
        page |= {"query": "acme item"} if name == "search" else {}
        asked[f"placement {name}"] = {"placement": name, **page}
    return {
        name: shop.ask(visitor_id="visitor-0", n=COUNT, explain=True, **query)["items"]
        for name, query in asked.items()
    }


@pytest.fixture(scope="module")
def plain():
    return every_list(shop_with(lambda _: {}))


def shared(name):
    return lambda number: {name: f"value-{number % 7}"}


@pytest.mark.parametrize("name", ["supplier", "Supplier Name", "unit_cost"])
def test_an_internal_field_changes_no_list(plain, name):
    assert every_list(shop_with(shared(name))) == plain


@pytest.mark.parametrize("name", ["factory", "brand", "category"])
def test_the_setting_holds_for_a_snapshot_that_was_trained_without_it(plain, name):
    assert every_list(shop_with(shared(name))) != plain
    assert every_list(shop_with(shared(name), [name])) == plain


def test_the_terms_of_a_sale_change_no_list(plain):
    def sale(number):
        fields = {"sale_starts": "2001-01-01", "sale_ends": "2999-01-01", "regular_price": 9}
        return fields | {"currency": "EUR"} if number % 7 == 6 else {}

    assert every_list(shop_with(sale)) == plain


def test_an_item_put_after_training_is_not_alike_by_its_supplier():
    shop = shop_with(shared("supplier"))
    shop.put(*({"item_id": name, "supplier": "new"} for name in ("new-1", "new-2")))
    similar = shop.ask(placement="similar", item_ids=["new-1"], n=COUNT + 1, explain=True)["items"]
    assert not [one for one in similar if one["reason"].get("item_id") == "new-1"]


def test_filters_rules_and_named_features_still_use_an_internal_field():
    shop = shop_with(shared("supplier"))
    theirs = {f"item-{number}" for number in range(6, COUNT, 7)}
    assert set(shop.ids(filter={"supplier": "value-6"})) == theirs
    assert len(shop.ids(rules={"at_most": {"supplier": 1}})) == 7
    shop.send(event("ann", "view", "item-20"))
    options = {"features": ["supplier"]}
    matched = shop.ask(visitor_id="ann", strategy="poprank+fm", options=options, n=4, explain=True)
    assert {one["item_id"] for one in matched["items"]} == theirs
    assert "supplier" not in str(matched)


def test_a_change_of_the_setting_needs_no_training(plain):
    shop = shop_with(shared("factory"))
    assert every_list(shop) != plain
    settings = ShopSettings(internal_fields=["factory"])
    shop.engine = Engine(shop.engine.store, shop.engine.snapshot, shop.catalog, settings)
    assert every_list(shop) == plain


@pytest.mark.parametrize(
    "name",
    [
        *("supplier", "SUPPLIER", "supplier_name", "supplierId", "suppliername", "Suppliers"),
        *("unit_cost", "unitcost", "Cost per item", "meta:_wc_cog_cost", "cost2", "gross-margin%"),
        *("purchase_price", "PurchasePrice", "purchaseprice", "wholesale_price", "COGS"),
    ],
)
def test_an_internal_name_is_known_in_any_case_and_with_any_prefix(name):
    assert is_internal(name, DEFAULT_INTERNAL_FIELDS)


@pytest.mark.parametrize("name", ["costume", "price", "international", "profiterole", "vendor"])
def test_a_name_that_only_looks_like_one_is_not_internal(name):
    assert not is_internal(name, DEFAULT_INTERNAL_FIELDS)


def test_a_shops_own_names_may_be_in_any_language():
    assert is_internal("Einkäufer_Name", ["einkäufer"])
    assert is_internal("код поставщика", ["Поставщика"])
    assert is_internal("MARGE_ÉTÉ", ["été"])
