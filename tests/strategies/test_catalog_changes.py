"""What an id stands for follows the catalog at once, with no new training."""

import pytest

from intently.core.catalog import live
from tests.support.shop import Shop, event

pytestmark = pytest.mark.quick


@pytest.mark.parametrize("logged", [[], [event("other", "view", "old")]])
@pytest.mark.parametrize("before_training", [True, False])
def test_a_removed_alias_no_longer_names_its_product(logged, before_training):
    named = {"item_id": "a", "aliases": ["old", "kept"]}
    shop = Shop(logged, [named if before_training else {"item_id": "a"}, {"item_id": "b"}])
    shop.put(named)
    assert shop.ids(strategy="poprank", exclude=["old"]) == ["b"]
    shop.put({"item_id": "a", "aliases": ["kept"]})
    assert shop.ids(strategy="poprank", exclude=["old"]) == ["a", "b"]
    assert shop.ids(strategy="poprank", exclude=["kept"]) == ["b"]


def test_an_item_counts_for_the_group_that_it_joins_until_it_leaves():
    shop = Shop([event("other", "view", "b")], [{"item_id": name} for name in "abc"])
    shop.send(event("me", "cart", "b"))
    shop.put({"item_id": "b", "group_id": "a"})
    shop.put({"item_id": "a", "brand": "Acme"})
    assert shop.ids(visitor_id="me", strategy="poprank") == ["c"]
    shop.put({"item_id": "b", "group_id": None})
    assert shop.ids(visitor_id="me", strategy="poprank") == ["a", "c"]


def test_many_new_products_follow_the_popular_ones_by_their_ids(monkeypatch):
    monkeypatch.setattr(live, "_SORTED_AT_ONCE", 3)
    shop = Shop([event("other", "view", "z")], [{"item_id": name} for name in "zdk"])
    shop.put(*({"item_id": name} for name in "mbxeajc"))
    assert shop.ids(strategy="poprank") == [*"zabcdejkmx"]
