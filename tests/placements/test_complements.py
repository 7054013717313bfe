"""`cart` and `bought_together` offer what goes with an item, and not another of its kind."""

import pytest

from intently.core.catalog.text.names import is_remembered, terms_in
from intently.core.merchandising import Placement
from intently.core.placements.kinds import one_kind_in
from intently.core.shop import Shop as Settings
from tests.support.shop import Shop, event

pytestmark = pytest.mark.quick

ITEMS = [
    {"item_id": item_id, "title": title, "category": category}
    for item_id, title, category in [
        ("backpack", "Trail Backpack", "Backpacks"),
        ("daypack", "Summit Daypack", "Backpacks"),
        ("city-backpack", "City Backpack Black", "Bags"),
        ("tote", "Canvas Tote", "Bags"),
        ("old-backpack", "School Backpack", "Sale"),
        ("bottle", "Trail Bottle", "Drinkware"),
        ("cover", "Backpack Rain Cover", "Covers"),
        ("socks", "Hiking Socks", "Sale"),
        ("card-25", "Gift Card - $25", None),
        ("card-50", "Gift Card - $50", None),
        ("holder", "Cork Card Holder", "Wallets"),
    ]
]
BAGS = {"backpack", "daypack", "city-backpack", "tote", "old-backpack"}
STRIPS = ["cart", "bought_together"]
SHORT = Settings(
    placements={f"short_{base}": Placement(base=base, fill=False) for base in (*STRIPS, "similar")}
)


def visits(name, count, type_, *items):
    return [event(f"{name}-{one}", type_, item) for one in range(count) for item in items]


# Bags are compared with each other, and are the best sellers.
EVENTS = [
    *visits("comparer", 9, "view", *sorted(BAGS)),
    *visits("giver", 9, "view", "card-25", "card-50"),
    *(one for bag in sorted(BAGS) for one in visits(bag, 6, "purchase", bag)),
    *visits("walker", 4, "purchase", "backpack", "bottle"),
    *visits("other", 4, "purchase", "socks", "holder"),
]


def reasons(shop, placement, *about, **query):
    items = shop.ask(placement=placement, item_ids=about, explain=True, **query)["items"]
    return {one["item_id"]: one["reason"]["code"] for one in items}


@pytest.fixture(scope="module")
def shops():
    return {"old": Shop(EVENTS, ITEMS, SHORT), "new": Shop(items=ITEMS, shop=SHORT)}


@pytest.mark.parametrize("age", ["old", "new"])
@pytest.mark.parametrize("strip", STRIPS)
def test_the_strip_is_everything_but_substitutes(shops, age, strip):
    everything = {one["item_id"] for one in ITEMS}
    assert set(reasons(shops[age], strip, "backpack")) == everything - BAGS
    assert set(reasons(shops[age], strip, "card-25")) == everything - {"card-25", "card-50"}


def test_a_new_shop_offers_the_items_own_range_but_not_its_namesakes(shops):
    assert next(iter(reasons(shops["new"], "cart", "backpack"))) == "bottle"
    assert "holder" not in reasons(shops["new"], "cart", "card-25", n=3)


def test_a_substitute_comes_where_orders_hold_both():
    shop = Shop([*EVENTS, *visits("both", 3, "purchase", "backpack", "tote")], ITEMS)
    found = reasons(shop, "cart", "backpack")
    assert (found["tote"], BAGS & set(found)) == ("bought_together", {"tote"})
    assert "tote" not in reasons(shop, "cart", "backpack", "daypack")


def test_a_rule_that_reads_far_down_keeps_out_the_same_substitutes():
    shop = Shop([*EVENTS, *visits("both", 3, "purchase", "backpack", "daypack")], ITEMS)
    asked = {"placement": "cart", "item_ids": ["backpack"], "n": 4}
    far_down = {"reserve": [{"filter": {"category": "Drinkware"}, "places": 1}]}
    listed = shop.ids(**asked, rules=far_down)
    assert (listed, BAGS & set(listed)) == (shop.ids(**asked), {"daypack"})


def test_without_fill_the_strips_stay_short(shops):
    for strip in STRIPS:
        assert reasons(shops["old"], f"short_{strip}", "backpack") == {"bottle": "bought_together"}
        assert reasons(shops["old"], f"short_{strip}", "card-25") == {}
        assert reasons(shops["new"], f"short_{strip}", "backpack") == {}
    for shop in shops.values():
        assert list(reasons(shop, "short_similar", "card-25")) == ["card-50"]


def test_cross_sells_lead_in_the_shops_order_and_follow_the_catalog():
    shop = Shop(EVENTS, ITEMS, SHORT)
    assert next(iter(reasons(shop, "cart", "backpack"))) == "bottle"
    shop.put(
        {"item_id": "backpack", "cross_sells": ["socks", "gone", "tote-red", "holder", "cover"]},
        {"item_id": "tote-red", "group_id": "tote"},
        {"item_id": "holder", "available": False},
    )
    named = dict.fromkeys(["socks", "tote", "cover"], "cross_sell")
    expected = [*named.items(), ("bottle", "bought_together")]
    assert list(reasons(shop, "short_cart", "backpack").items()) == expected
    assert list(reasons(shop, "bought_together", "backpack").items())[:4] == expected
    assert list(reasons(shop, "cart", "backpack", exclude=["socks"], n=2)) == ["tote", "cover"]


def test_among_candidates_a_substitute_comes_last(shops):
    ids = shops["old"].ids(placement="cart", item_ids=["backpack"], candidates=["tote", "socks"])
    assert ids == ["socks", "tote"]


def test_complements_are_found_behind_any_number_of_substitutes():
    tees = [{"item_id": f"a{n}", "title": f"Tee {n}", "category": "Tees"} for n in range(500)]
    rest = [{"item_id": f"z{n}", "title": f"Cap {n}", "category": "Caps"} for n in range(100)]
    ids = Shop(items=tees + rest).ids(placement="cart", item_ids=["a0"])
    assert [one[0] for one in ids] == ["z"] * 10


@pytest.mark.parametrize(("page", "boosted"), [("a100", "b169"), ("c100", "a169")])
def test_a_deep_reading_classifies_only_a_category_that_it_meets(page, boosted):
    """With no events, the ids give the order: tees fill the first hundred places, and no mug is
    among them. The boosted item is new, so it counts as the 40th."""
    shop = Shop(
        items=[
            {"item_id": f"{letter}{n}", "title": f"{thing} {n}", "category": f"{thing}s"}
            for letter, thing in zip("abc", ["Tee", "Cap", "Mug"], strict=True)
            for n in range(100, 600)
        ]
    )
    catalog = shop.engine.state.catalog
    (category,) = terms_in(catalog, catalog.rows([page]).item(), "category")
    boost = {"boost": [{"filter": {"item_id": boosted}, "factor": 2}]}
    asked = {"placement": "cart", "item_ids": [page], "n": 40, "rules": boost}
    first = shop.ids(**asked)
    assert is_remembered(one_kind_in, catalog, category) == (page == "a100")
    one_kind_in(catalog, category)
    assert (shop.ids(**asked), first.index(boosted) + 1) == (first, 20)


def test_a_collection_is_no_kind_and_an_upper_category_may_be_one():
    things = ["Mug", "Pen", "Cap", "Pin", "Scarf", "Torch"]
    rows = [(f"Harbour {one}", "Harbour Gifts") for one in things]
    rows += [(f"Plain {one}", f"Camping > {one}s") for one in things]
    rows += [("Duffel Bag", "Bags > Travel"), ("Canvas Tote", "Bags > Totes")]
    shop = Shop(items=[{"item_id": one, "title": one, "category": name} for one, name in rows])
    found = set(shop.ids(placement="cart", item_ids=["Plain Mug", "Harbour Pen"], n=20))
    assert {one for one, _ in rows} - found == {
        f"{line} {one}" for line in ("Plain", "Harbour") for one in ("Mug", "Pen")
    }
    assert "Duffel Bag" not in shop.ids(placement="cart", item_ids=["Canvas Tote"], n=20)
