"""A list that is the same for every visitor is remembered, and never outlives what it rests on."""

import random

import pytest

from intently.core import common_lists
from intently.core.common_lists import CommonLists
from tests.placements.ruled import at_most, boost, exclude, pin, reserve, ruled
from tests.support.shop import Shop, event
from tests.support.small_shop import EVENTS, ITEMS

pytestmark = pytest.mark.quick

IDS = [item["item_id"] for item in ITEMS]
RULES = {
    "own": boost({"brand": {"same": True}}, 3),
    "hats": exclude({"category": "hat"}, when={"category": "bag"}),
    "first": pin("hat-5", when={"category": "mug"}),
    "mixed": at_most("category", 3),
    "strong": boost({"item_id": IDS[-3:]}, 10),
    "kept": reserve({"category": "bag"}, 2),
}


def test_a_remembered_list_equals_one_that_is_made_anew():
    shop, chance = Shop(EVENTS, ITEMS, ranker=False), random.Random(0)
    for turn in range(1500):
        if turn % 300 == 0:
            ruled(shop, **dict(chance.sample(sorted(RULES.items()), 3)))
        elif turn % 100 == 0:
            shop.put({"item_id": chance.choice(IDS[:6]), "available": chance.random() < 0.3})
        visitor = f"v{chance.randrange(20)}"
        if chance.random() < 0.05:
            shop.send(event(visitor, chance.choice(["cart", "view"]), chance.choice([*IDS, "x"])))
        query = {
            "visitor_id": visitor,
            "placement": chance.choice(
                ["similar", "bought_together", "cart", "trending", "new_arrivals"]
            ),
            "item_ids": chance.choice([[], ["mug-0"], ["bag-1"], ["mug-0", "bag-1"]]),
            **chance.choice(
                [{}] * 4
                + [{"n": 3}, {"exclude": chance.sample(IDS, 4)}, {"filter": {"brand": "Acme"}}]
                + [{"max_seen": 0}, {"max_seen": 1}]
            ),
        }
        anew = shop.ask(**query, explain=True)["items"]
        for item in anew:
            del item["reason"]
        assert shop.ask(**query)["items"] == anew, query


def test_visitors_share_a_list_unless_their_carts_hold_one_of_its_items():
    shop, asked = Shop(EVENTS, ITEMS, ranker=False), {"placement": "trending", "n": 3}
    order = [one["item_id"] for one in shop.ask(placement="trending", visitor_id="a")["items"]]
    for visitor, item in ("a", order[5]), ("b", order[6]), ("c", order[0]):
        shop.send(event(visitor, "cart", item))
    kept = shop.engine.state.filters.cache[CommonLists]._lists
    before = len(kept)
    # The first visitor's cart might be in the list, so the shared one waits for the second.
    for visitor, expected, made in ("a", order[:3], 0), ("b", order[:3], 1), ("c", order[1:4], 2):
        assert [
            one["item_id"] for one in shop.ask(visitor_id=visitor, **asked)["items"]
        ] == expected
        assert sum(one is not None for one, _ in kept.values()) == before + made


def test_remembered_lists_are_bounded_and_hold_no_profile(monkeypatch):
    monkeypatch.setattr(common_lists, "_KEPT_BYTES", 20_000)
    shop = Shop(EVENTS, ITEMS, ranker=False)
    for item in IDS:
        shop.ask(visitor_id="customer-3", placement="similar", item_ids=[item])
    kept = shop.engine.state.filters.cache[CommonLists]._lists.values()
    assert 0 < len(kept) <= 5
    assert not any(pick.source for made, _ in kept if made for pick in made.answer.picks)
