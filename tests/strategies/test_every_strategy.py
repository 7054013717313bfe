"""What every strategy in the registry promises."""

from functools import partial
from math import isfinite
from random import Random

import pytest

from intently.core.strategies import STRATEGIES
from tests.support.shop import Shop, event

ITEMS = [f"i{number}" for number in range(40)]
SOLD_OUT = ITEMS[-3:]
VIEWED, CARTED, BOUGHT = ITEMS[:6], ITEMS[6], ITEMS[7]
TOUCHED = {*VIEWED, CARTED, BOUGHT}
# `auto` limits seen items by default, and these tests are about the order without that.
EVERYTHING = {"n": 200, "max_seen": 200}

pytestmark = [pytest.mark.quick, pytest.mark.parametrize("strategy", STRATEGIES)]


@pytest.fixture(scope="module")
def shop():
    rng, log = Random(0), []
    for number in range(60):
        viewed = rng.sample(ITEMS, 8)
        log += [event(f"v{number}", "view", item) for item in viewed]
        log += [event(f"v{number}", "purchase", viewed[0])]
    log += [event("me", "view", item) for item in VIEWED]
    items = [
        {"item_id": item, "category": f"c{n % 5}", "brand": f"b{n % 7}"}
        for n, item in enumerate(ITEMS)
    ]
    shop = Shop(log, [*items, {"item_id": "i0-red", "group_id": "i0", "aliases": ["red"]}])
    shop.put(*({"item_id": item, "available": False} for item in SOLD_OUT))
    for visitor in ("me", "browsing"):
        shop.send(*(event(visitor, "view", item) for item in VIEWED))
    shop.send(event("me", "cart", CARTED), event("me", "purchase", BOUGHT))
    shop.send(event("lost", "view", "nowhere"), event("lost", "search", "unheard of"))
    return shop


@pytest.fixture
def ids(shop, strategy):
    return partial(shop.ids, strategy=strategy, visitor_id="me")


def test_an_unknown_visitor_gets_the_list_for_nobody(ids):
    assert ids(visitor_id="unknown") == ids(visitor_id=None)
    assert ids(visitor_id="unknown", user_id="unknown too") == ids(visitor_id=None)


def test_an_empty_profile_gets_only_what_is_on_sale(ids):
    assert set(ids(visitor_id=None, n=200)) <= set(ITEMS) - set(SOLD_OUT)


def test_an_unknown_item_changes_no_list_and_is_the_last_candidate(shop, ids, strategy):
    assert set(ids(visitor_id="lost", n=200)) == set(ids(visitor_id=None, n=200))
    assert ids(exclude=["nowhere"]) == ids()
    items = shop.ask(strategy=strategy, visitor_id="me", candidates=["y", "x", *ids()])["items"]
    assert items[-2:] == [{"item_id": "y", "score": None}, {"item_id": "x", "score": None}]


def test_n_above_the_size_of_the_catalog_gives_each_item_once(ids):
    listed = ids(**EVERYTHING)
    assert 20 <= len(listed) == len(set(listed))
    assert set(listed) <= set(ITEMS)


@pytest.mark.parametrize("n", [1, 7])
def test_exactly_n_remain_after_exclusions(ids, n):
    exclude = ids(n=10)
    listed = ids(n=n, exclude=exclude)
    assert len(listed) == n
    assert not set(listed) & set(exclude)


def test_the_best_come_first(shop, strategy):
    scores = [one["score"] for one in shop.ask(strategy=strategy, visitor_id="me", n=200)["items"]]
    assert all(map(isfinite, scores))
    assert scores == sorted(scores, reverse=True)
    assert scores[0] > scores[-1]


def test_candidates_come_in_the_order_of_the_catalog(ids):
    listed = ids(n=10, max_seen=10)
    assert ids(candidates=listed[::-1]) == listed
    assert ids(candidates=listed[::-1], n=3) == listed[:3]


def test_only_unavailable_and_excluded_candidates_are_dropped(ids):
    listed = ids(candidates=[*SOLD_OUT, CARTED, BOUGHT, "i1", "i2", "red"], exclude=["i1"])
    assert sorted(listed) == sorted([CARTED, BOUGHT, "i2", "red"])
    assert ids(candidates=[]) == []


def test_excluding_a_variant_excludes_its_product(ids):
    assert "i0" in ids(**EVERYTHING)
    assert "i0" not in ids(exclude=["red"], **EVERYTHING)


@pytest.mark.parametrize("max_seen", [0, 2])
def test_max_seen_limits_the_touched_items_and_others_fill_the_list(ids, max_seen):
    listed = ids(n=10, max_seen=max_seen)
    assert len(listed) == 10
    assert len(TOUCHED.intersection(listed)) <= max_seen
    assert len(TOUCHED.intersection(ids(n=200, max_seen=max_seen))) == max_seen
    assert len(ids(candidates=VIEWED, max_seen=max_seen)) == max_seen


def test_nothing_unavailable_carted_or_just_bought_is_listed(ids):
    assert {CARTED, BOUGHT} <= set(ids(visitor_id="browsing", **EVERYTHING))
    assert not {CARTED, BOUGHT, *SOLD_OUT} & set(ids(**EVERYTHING))
