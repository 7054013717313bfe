"""A new product ranks as its likes do, and gets a turn in the lists that it fits."""

from dataclasses import replace

import numpy as np
import pytest

from intently.core.auto.new_items import HARDLY_SHOWN
from intently.core.fields import MINUTE
from tests.auto.outfitter import ITEMS, SETTINGS, kinds, product, views, visits
from tests.support.shop import NOW, Shop

pytestmark = pytest.mark.quick

LOOKED = "mug-0", "mug-1", "mug-2"
# Their other words make them less like the shop's mugs than those are like each other.
NEW = [
    product("mug", f"new{number}", title, brand="Newco")
    for number, title in enumerate(["Speckled Stoneware", "Vacuum Travel", "Porcelain Espresso"])
]
NEW_IDS = {one["item_id"] for one in NEW}


@pytest.mark.parametrize("new", ["mug-added", "mug-idle"])
def test_a_new_mug_ranks_among_the_mugs_and_only_for_those_who_want_mugs(established, new):
    shop = established
    if new == "mug-added":
        shop.put(product("mug", "added", "Enamel"))
    shop.send(*views("me", *LOOKED), *views("camper", "tent-0", "tent-1"))
    listed = shop.ids(visitor_id="me", placement="steady", max_seen=0, n=50)
    assert set(kinds(listed[: listed.index(new)])) <= {"mug"}
    assert new not in shop.ids(visitor_id="camper")
    ordered = shop.ids(visitor_id="me", candidates=["tent-0", "lamp-0", new, "coffee-0"])
    assert ordered[0] == new


def test_a_new_item_takes_after_the_ones_that_it_is_most_like(established):
    twins = {"mug-like-best": "Dusky", "mug-like-worst": "Lunar"}
    established.put(*(product("mug", name[4:], title) for name, title in twins.items()))
    established.send(*views("me", *LOOKED))
    assert established.ids(visitor_id="me", candidates=[*twins][::-1]) == [*twins]


@pytest.fixture
def shop(established):
    """`me` looks at mugs and tents, so that the list is full without the new mugs."""
    established.put(*NEW)
    established.catalog.delete("mug-idle")
    established.send(*views("me", "tent-0", "tent-1", *LOOKED[:2]))
    return established


def explored(shop, **query):
    """Position and id of what the list holds only for exploration's sake."""
    query = {"visitor_id": "me"} | query
    steady, listed = shop.ids(**query, placement="steady"), shop.ids(**query)
    found = {at: one for at, one in enumerate(listed, 1) if one not in steady}
    assert len(listed) == len(set(listed)) == len(steady)
    assert set(found.values()) <= NEW_IDS
    return found


def test_at_most_one_place_in_ten_and_none_where_it_is_turned_off(shop):
    assert not NEW_IDS & set(shop.ids(visitor_id="me", placement="steady"))
    assert list(explored(shop)) == [10]
    for n in (1, 9, 15, 20, 30):
        assert len(explored(shop, n=n)) <= n // 10
    assert shop.ids(visitor_id="me")[:9] == shop.ids(visitor_id="me", placement="steady")[:9]


def test_an_item_that_does_not_fit_gets_no_place(shop):
    shop.send(*views("other", "candle-0", "candle-1"))
    assert explored(shop, visitor_id="other") == {}


def test_it_is_steady_within_a_session_and_sessions_take_turns(shop):
    chosen = set()
    for number in range(20):
        visitor, start = f"visitor-{number}", NOW + number * MINUTE
        shop.send(*views(visitor, "tent-0", "tent-1", *LOOKED[:2]), time=start)
        first = explored(shop, visitor_id=visitor, time=start)
        # After more mugs, a new one would make the list on its merits.
        shop.send(*views(visitor, "tent-1", LOOKED[1]), time=start + MINUTE)
        assert explored(shop, visitor_id=visitor, time=start + 9 * MINUTE) == first
        chosen |= set(first.values())
    assert len(chosen) > 1


def test_it_respects_filters_exclusions_stock_and_limits(shop):
    (first,) = explored(shop).values()
    assert first not in shop.ids(visitor_id="me", exclude=[first])
    assert explored(shop, filter={"category": "Camping"}) == {}
    limited = shop.ids(visitor_id="me", rules={"at_most": {"category": 2}})
    assert (len(limited), kinds(limited).count("mug")) == (10, 2)
    shop.put(*(one | {"available": False} for one in NEW))
    assert not NEW_IDS & set(shop.ids(visitor_id="me", n=30))


@pytest.mark.parametrize("positions", [[1], [10], [9, 10], range(1, 11)], ids=str)
def test_pins_keep_their_places(shop, positions):
    pins = {position: f"lamp-{position}" for position in positions}
    rules = {"pin": [{"item_id": item, "position": at} for at, item in pins.items()]}
    listed = dict(enumerate(shop.ids(visitor_id="me", rules=rules), 1))
    assert len(listed) == 10
    assert pins.items() <= listed.items()


@pytest.mark.parametrize(("lists", "places"), [(HARDLY_SHOWN - 1, 1), (HARDLY_SHOWN, 0)])
def test_it_stops_once_an_item_has_had_its_turn(lists, places):
    shop = Shop(visits(), [*ITEMS, *NEW], SETTINGS, ranker=False)
    shop.serve(replace(shop.models, showings=np.full(len(shop.models.popularity), lists, np.int32)))
    shop.send(*views("me", "tent-0", "tent-1", *LOOKED[:2]))
    assert len(explored(shop)) == places


def test_a_newcomer_gets_a_list_when_no_item_is_trending(shop):
    """Erasures can leave a snapshot so."""
    models = shop.engine.state.snapshot.models
    shop.serve(replace(models, trends=replace(models.trends, order=models.trends.order[:0])))
    shop.put(product("mug", "added", "Enamel"))
    assert shop.ids(visitor_id="newcomer")
