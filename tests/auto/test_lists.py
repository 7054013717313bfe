import pytest

from intently.core.fields import DAY
from tests.support.shop import START, Shop, event
from tests.support.small_shop import EVENTS, ITEMS

pytestmark = pytest.mark.quick


@pytest.mark.parametrize(
    ("events", "items"),
    [(EVENTS, ITEMS), (EVENTS, []), ([], ITEMS)],
    ids=["both", "log", "catalog"],
)
def test_the_list_fills_for_anyone(events, items):
    shop = Shop(events, items)
    shop.send(event("lost", "view", "nowhere"), event("lost", "search", "nothing"))
    for visitor in (None, "lost", "customer-17"):
        assert len(set(shop.ids(visitor_id=visitor))) == 10


def test_every_eligible_item_can_be_reached(trained, simulated):
    ids = [item.item_id for item in simulated[1]]
    assert len(set(trained.ids(n=200))) == 200
    assert set(trained.ids(exclude=ids[3:])) == set(ids[:3])


def test_an_item_with_no_events_leads_to_its_like(simulated):
    shop = Shop(EVENTS, ITEMS)
    shop.put({"item_id": "new", "title": "Hat 9", "category": "hat"})
    view = event("v", "view", "new")
    assert shop.ids(visitor_id="v", events=[view], max_seen=0, n=1)[0].startswith("hat")


@pytest.mark.parametrize(("max_seen", "expected"), [(None, 3), (0, 0), (1, 1), (5, 5)])
def test_max_seen(trained, max_seen, expected):
    viewed = trained.ids(n=8)
    trained.send(*(event("browser", "view", item) for item in viewed))
    listed = trained.ids(visitor_id="browser", max_seen=max_seen)
    assert (len(listed), len(set(listed) & set(viewed))) == (10, expected)


@pytest.mark.parametrize("again", [True, False])
def test_a_past_purchase_comes_back_only_in_a_shop_where_people_buy_again(again):
    events = [
        event(f"v{visitor}", "purchase", f"i{(visitor + step + (0 if again else 3 * week)) % 30}")
        | {"timestamp": START + week * DAY}
        for visitor in range(30)
        for week in range(3)
        for step in range(3)
    ]
    bought = {one["item_id"] for one in events if one["visitor_id"] == "v0"}
    listed = Shop(events).ids(visitor_id="v0", n=3, max_seen=3)
    assert len(bought & set(listed)) == (3 if again else 0)
