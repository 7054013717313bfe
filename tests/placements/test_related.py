"""`similar`, `bought_together` and `cart`, in shops small enough to reason about."""

import pytest

from intently.app.engine import Engine
from intently.core.serving import Snapshot
from intently.core.snapshot.models import Models
from intently.storage.live.sqlite import SqliteStore
from tests.support.shop import Shop, event

pytestmark = pytest.mark.quick

ITEMS = [
    {"item_id": item_id, "title": title, "category": category, "price": price}
    for item_id, title, category, price in [
        ("bag", "Carrier Bag", "packing", 1),
        ("teapot", "Glazed Teapot", "pots", 30),
        ("unsold-teapot", "Small Glazed Teapot", "pots", 25),
        ("tea", "Assam Leaves", "drinks", 5),
        ("torch", "Pocket Torch", "lights", 12),
        ("lantern", "Storm Lantern", "camping", 20),
        ("battery", "Battery", "power", 3),
        ("pen", "Fountain Pen", "writing", 40),
        ("ink", "Blue Ink", "refills", 6),
    ]
]


def visits(name, count, type_, *items, **more):
    return [event(f"{name}-{one}", type_, item, **more) for one in range(count) for item in items]


EVENTS = [
    *visits("drinker", 6, "purchase", "teapot", "tea", "bag"),
    *visits("hurried", 2, "purchase", "teapot", "bag"),
    *visits("walker", 10, "purchase", "torch", "battery", "bag"),
    *visits("writer", 20, "purchase", "pen", "ink", "bag"),
    *visits("camper", 5, "view", "torch", "lantern"),
    *visits("browser", 5, "view", "pen", "ink"),
]


@pytest.fixture(scope="module")
def shop():
    return Shop(EVENTS, ITEMS)


def reasons(shop, placement, *about, **query):
    items = shop.ask(placement=placement, item_ids=about, explain=True, **query)["items"]
    return {one["item_id"]: (one["reason"]["code"], one["reason"].get("item_id")) for one in items}


def first(shop, placement, *about):
    return next(iter(reasons(shop, placement, *about).items()))


def test_a_complement_comes_before_the_best_seller_that_is_in_more_of_its_orders(shop):
    assert first(shop, "bought_together", "teapot") == ("tea", ("bought_together", "teapot"))


def test_the_items_of_a_cart_combine(shop):
    found = reasons(shop, "cart", "teapot", "torch", n=3)
    assert found["tea"] == ("bought_together", "teapot")
    assert found["battery"] == ("bought_together", "torch")


def test_an_unsold_item_borrows_complements_and_the_reason_says_so(shop):
    found = first(shop, "bought_together", "unsold-teapot")
    assert found == ("tea", ("bought_with_similar", "unsold-teapot"))


def test_what_visitors_compared_is_similar(shop):
    assert first(shop, "similar", "torch") == ("lantern", ("viewed_together", "torch"))


def test_an_item_without_events_has_alternatives_and_is_one(shop):
    assert first(shop, "similar", "unsold-teapot") == ("teapot", ("similar_title", "unsold-teapot"))
    assert first(shop, "similar", "teapot")[0] == "unsold-teapot"


def test_a_change_of_the_catalog_counts_at_once():
    shop = Shop(EVENTS, ITEMS)
    assert first(shop, "similar", "tea")[0] != "new"
    shop.put({"item_id": "new", "title": "Assam Leaves, Loose", "category": "drinks"})
    assert first(shop, "similar", "tea")[0] == "new"
    assert first(shop, "similar", "new")[0] == "tea"
    shop.put({"item_id": "unsold-teapot", "title": "Doormat", "category": "mats"})
    assert reasons(shop, "similar", "teapot")["unsold-teapot"][1] is None


def test_similar_needs_neither_events_nor_training():
    shop = Shop(items=ITEMS)
    assert first(shop, "similar", "teapot")[0] == "unsold-teapot"
    shop.engine = Engine(SqliteStore(), Snapshot(None, Models.untrained()), shop.catalog)
    assert first(shop, "similar", "teapot")[0] == "unsold-teapot"
    others = {one["item_id"] for one in ITEMS if one["category"] != "pots"}
    assert set(shop.ids(placement="cart", item_ids=["teapot"])) == others


def test_a_shop_without_a_catalog_has_both_and_a_stranger_gets_the_trend():
    shop = Shop(EVENTS)
    assert not shop.engine.catalog.has_catalog
    assert first(shop, "similar", "torch")[0] == "lantern"
    assert first(shop, "bought_together", "torch")[0] == "battery"
    shop.send(event("v", "view", "stranger"))
    for placement in ("similar", "bought_together"):
        found = reasons(shop, placement, "stranger", "unknown", visitor_id="v", n=5)
        assert list(found) == shop.ids(placement="trending", n=5)


def test_a_reason_never_names_a_private_attribute():
    factories = {"a": "North", "b": "North", "c": "South"}
    shop = Shop(items=[{"item_id": one, "factory": name} for one, name in factories.items()])
    assert first(shop, "similar", "a") == ("b", ("similar_attributes", "a"))


def test_two_orders_of_one_session_were_not_bought_together():
    apart = [
        event(f"twice-{one}", "purchase", item, order_id=f"{one}-{order}")
        for one in range(9)
        for order, items in enumerate((("lantern", "unsold-teapot"), ("tea", "ink")))
        for item in items
    ]
    found = reasons(Shop([*EVENTS, *apart], ITEMS), "bought_together", "lantern")
    assert [item for item in found if found[item] == ("bought_together", "lantern")] == [
        "unsold-teapot"
    ]


def test_one_visitor_cannot_make_a_pair_by_repeating_it():
    bot = [
        event("bot", type_, item, session_id=f"s{one}")
        for one in range(25)
        for type_, items in (("purchase", ("teapot", "lantern")), ("view", ("torch", "tea")))
        for item in items
    ]
    shop = Shop([*EVENTS, *bot], ITEMS)
    assert reasons(shop, "bought_together", "teapot")["lantern"] == ("trending", None)
    assert first(shop, "similar", "torch")[0] == "lantern"
    assert reasons(shop, "similar", "torch")["tea"] == ("viewed_once", "torch")


def test_a_teapot_that_never_sold_gets_tea_and_not_the_teapots_it_was_compared_with():
    kinds = ("pot", "tea", "boot", "sock")
    items = [{"item_id": f"{kind}-{n}", "category": kind} for kind in kinds for n in range(9)]
    events = [event(f"v{v}", "view", f"pot-{n}") for v in range(5) for n in (0, 7, 8)]
    for main, extra in (kinds[:2], kinds[2:]):
        for n in range(1, 7):  # no two orders are alike, so no pair of items repeats
            events += [
                event(main + str(n), "purchase", one) for one in (f"{main}-{n}", f"{extra}-0")
            ]
    assert Shop(events, items).ids(placement="bought_together", item_ids=["pot-0"], n=1) == [
        "tea-0"
    ]
