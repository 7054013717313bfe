import pytest

from intently.app.engine import Engine
from intently.core.fields import DAY, SECOND
from intently.core.merchandising import Placement
from intently.core.serving import Snapshot
from intently.core.shop import Shop as ShopSettings
from intently.offline.train.training import train
from intently.settings import Training
from intently.storage.live.sqlite import SqliteStore
from tests.support.shop import START, Shop, event, table
from tests.support.small_shop import EVENTS, ITEMS

pytestmark = pytest.mark.quick


def new(shop, **query):
    """Those that the list calls new, in its order."""
    items = shop.ask(placement="new_arrivals", explain=True, **query)["items"]
    return [one["item_id"] for one in items if one["reason"]["code"] == "new"]


def test_the_newest_come_first_under_filters_and_rules():
    items = [one | {"created_at": f"2024-03-{day:02}"} for day, one in enumerate(ITEMS, 1)]
    items[0]["created_at"] = "2020-01-01"
    shop = Shop(EVENTS, items)
    newest = [one["item_id"] for one in reversed(items)]
    assert shop.ids(placement="new_arrivals", n=20) == newest
    assert new(shop, n=20) == newest[:-1]
    assert new(shop, n=2, filter={"category": "mug"}) == ["mug-5", "mug-4"]
    assert new(shop, rules={"at_most": {"category": 1}}) == ["hat-5", "bag-5", "mug-5"]
    shop.put(
        {"item_id": "hat-5", "available": False},
        {"item_id": "mug-1", "created_at": "2024-04-01"},
        {"item_id": "tee-s", "group_id": "tee", "created_at": "2024-03-25"},
        {"item_id": "tee-m", "group_id": "tee", "created_at": "2024-04-05"},
    )
    assert new(shop, n=3) == ["mug-1", "tee", "hat-4"]
    assert new(shop, candidates=["bag-0", "tee", "mug-1"]) == ["mug-1", "tee", "bag-0"]


def test_what_is_added_after_the_first_import_is_new_and_stays_so():
    shop = Shop(EVENTS, ITEMS)
    assert new(shop) == []
    assert shop.ids(placement="new_arrivals") == shop.ids(placement="trending")
    shop.put({"item_id": "jug"})
    shop.put({"item_id": "pan"})
    shop.catalog.delete("hat-0")
    shop.put(*(one | {"price": 1} for one in ITEMS), {"item_id": "jug", "created_at": None})
    shop.put({"item_id": "mug-0-xl", "group_id": "mug-0"}, {"item_id": "jug-s", "group_id": "jug"})
    assert new(shop) == ["pan", "jug"]
    assert shop.catalog.item("jug") == {"item_id": "jug"}

    models, _ = train(table(EVENTS).lazy(), shop.catalog, Training(factors=4, iterations=1))
    shop.engine = Engine(SqliteStore(), Snapshot("next", models), shop.catalog)
    assert new(shop) == ["pan", "jug"]
    catalog = shop.engine.catalog
    assert set(catalog.created.nonzero()[0]) == set(catalog.rows(["pan", "jug"]))


def test_a_first_import_may_come_in_pages():
    shop = Shop()
    for page in range(3):
        shop.put(*({"item_id": f"{page}-{n}"} for n in range(50)))
    shop.put({"item_id": "later"})
    assert new(shop) == ["later"]


def test_with_no_dates_the_log_tells_what_came_late():
    first_days = {"old": 0, "older": 1, "late": 40, "latest": 48}
    events = [
        event(f"{item}{day}", "view", item, timestamp=(START + day * DAY) // SECOND)
        for item, first in first_days.items()
        for day in range(first, 50)
    ]
    bare = {"bare": Placement(base="new_arrivals", fill=False)}
    shop = Shop(events, shop=ShopSettings(placements=bare))
    assert new(shop) == shop.ids(placement="bare") == ["latest", "late"]
    assert len(shop.ids(placement="new_arrivals")) == 4
