"""When a purchase may come back, and how many places purchases may take."""

import numpy as np
import pytest

from intently.core.fields import DAY, MINUTE
from intently.core.snapshot.models import SEEN_IN_TEN, Models
from tests.auto.outfitter import ITEMS, SIZE, views, visits, with_ranker
from tests.support.shop import NOW, Shop, event

pytestmark = pytest.mark.quick

COFFEE_DAYS = 28


@pytest.fixture(scope="module", params=["blend", "ranker"])
def shop(request):
    """Coffee is bought again after four weeks or so. Nothing else ever is."""
    random, events = np.random.default_rng(0), visits()
    for number in range(150):
        days = random.integers(COFFEE_DAYS - 2, COFFEE_DAYS + 3, 3).cumsum() - random.integers(26)
        events += [
            event(f"drinker{number}", "purchase", f"coffee-{number % 4}", timestamp=NOW - day * DAY)
            for day in days.tolist()
        ]
    if request.param == "ranker":
        return with_ranker(events, ITEMS)
    return Shop(events, ITEMS, ranker=False)


def after_buying(shop, item, wait):
    """Whether it is in the default list, and its place among four candidates."""
    visitor, others = f"{item} {wait}", ["lamp-9", "tent-10", "apron-11"]
    shop.send(event(visitor, "view", item), event(visitor, "purchase", item))
    ask = {"visitor_id": visitor, "time": NOW + wait}
    return item in shop.ids(**ask), shop.ids(**ask, candidates=[item, *others]).index(item)


@pytest.mark.parametrize("wait", [MINUTE, DAY, 29 * DAY], ids=["minute", "day", "month"])
def test_a_backpack_does_not_come_back(shop, wait):
    assert after_buying(shop, "backpack-0", wait) == (False, 3)


@pytest.mark.parametrize("days", [0, 1, 7])
def test_coffee_does_not_come_back_before_its_buyers_do(shop, days):
    assert after_buying(shop, "coffee-0", days * DAY + MINUTE) == (False, 3)


def test_coffee_comes_back_when_its_buyers_do(shop):
    assert after_buying(shop, "coffee-0", COFFEE_DAYS * DAY) == (True, 0)


def test_without_a_log_no_purchase_comes_back():
    shop = Shop(items=ITEMS).serve(Models.untrained())
    assert after_buying(shop, "backpack-0", DAY) == (False, 3)


@pytest.fixture(scope="module")
def wholesaler():
    """Each customer orders most of their own ten items every week. Some only look around."""
    random, ids = np.random.default_rng(0), [one["item_id"] for one in ITEMS]
    usual = {f"c{number}": random.choice(ids, 10, replace=False).tolist() for number in range(60)}
    events = [
        event(customer, "purchase", item, timestamp=NOW - week * 7 * DAY + number * 99 * MINUTE)
        for number, (customer, items) in enumerate(usual.items())
        for week in range(1, 9)
        for item in items
        if random.random() < 0.8
    ]
    return Shop(events, ITEMS), usual


def test_a_shop_of_repeat_buyers_learns_to_list_their_usual_items(wholesaler):
    shop, usual = wholesaler
    assert shop.models.seen_in_ten >= 8
    for customer in ("c0", "c1", "c2"):
        assert len(set(shop.ids(visitor_id=customer)) & set(usual[customer])) >= 8
    assert len(set(shop.ids(visitor_id="c0", max_seen=2)) & set(usual["c0"])) == 2


def test_items_that_were_only_viewed_stay_at_three_in_ten(wholesaler):
    shop, usual = wholesaler
    viewed = {f"mug-{number}" for number in range(SIZE)}
    shop.send(*views("browser", *viewed), *views("c3", *viewed))
    assert len(set(shop.ids(visitor_id="browser")) & viewed) == SEEN_IN_TEN
    assert len(set(shop.ids(visitor_id="c3")) & viewed - set(usual["c3"])) <= SEEN_IN_TEN


def test_a_shop_without_repeat_buyers_keeps_the_limit(outfitter_models):
    assert outfitter_models[0].seen_in_ten == SEEN_IN_TEN
