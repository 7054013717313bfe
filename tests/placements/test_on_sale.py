from itertools import groupby

import numpy as np
import pytest
from numpy.testing import assert_allclose

from intently.core.auto.layout import current_layout
from intently.core.auto.strategy import Auto
from intently.core.fields import DAY, SECOND
from intently.offline.train.ranker.examples import folds
from tests.auto.visits import request_of
from tests.support.shop import NOW, Shop, event, table
from tests.support.small_shop import EVENTS, ITEMS

pytestmark = pytest.mark.quick

TOMORROW = {"sale_starts": (NOW + DAY) // SECOND, "sale_ends": (NOW + 2 * DAY) // SECOND}
TEES = [
    {"item_id": "tee-s", "group_id": "tee", "size": "S", "price": 20},
    {"item_id": "tee-m", "group_id": "tee", "size": "M", "price": 22, "sale_price": 11},
]


def shop_with(changes, more=()):
    items = [one | changes.get(one["item_id"], {}) for one in ITEMS]
    return Shop(EVENTS, [*items, *more], ranker=False, embedding_effort=0)


def on_sale(shop, **query):
    return sorted(shop.ids(placement="on_sale", **query))


def test_only_what_is_reduced_now_is_listed_and_nothing_pads_it():
    shop = shop_with(
        {
            "mug-1": {"regular_price": 20},
            "mug-2": {"regular_price": 12},  # its price
            "mug-3": {"regular_price": 5},
            "mug-4": {"regular_price": 20, "available": False},
            "bag-1": {"sale_price": 5},
            "bag-2": {"sale_price": 0},
            "hat-1": {"sale_price": 5, **TOMORROW},
        }
    )
    assert on_sale(shop) == ["bag-1", "mug-1"]
    assert on_sale(shop, time=NOW + DAY) == ["bag-1", "hat-1", "mug-1"]
    assert on_sale(shop, time=NOW + 2 * DAY) == ["bag-1", "mug-1"]
    assert on_sale(shop, at=(NOW + DAY) // SECOND) == ["bag-1", "hat-1", "mug-1"]
    assert on_sale(shop, filter={"category": "mug"}) == ["mug-1"]
    shop.put(
        {"item_id": "mug-1", "price": 20},
        {"item_id": "jug", "price": 0, "regular_price": 2},
        {"item_id": "hat-2", "sale_price": 3},
    )
    assert on_sale(shop) == ["bag-1", "hat-2", "jug"]
    assert shop.ask(placement="on_sale", explain=True)["items"][0]["reason"]["code"] == "on_sale"


def test_a_shop_with_no_sale_gets_an_empty_list():
    assert on_sale(shop_with({})) == []


def test_a_product_is_listed_and_shown_by_a_variant_that_is_reduced_and_wanted():
    shop = shop_with({}, TEES)
    fields = ["price", "regular_price", "size", "has_variants"]
    [tee] = shop.ask(placement="on_sale", fields=fields)["items"]
    assert [tee[name] for name in ("item_id", *fields)] == ["tee", 11, 22, "M", True]
    assert on_sale(shop, filter={"size": "M"}) == ["tee"]
    assert on_sale(shop, filter={"size": "S"}) == []
    shop.put({"item_id": "tee-m", "available": False})
    assert on_sale(shop) == []
    listed = shop.ask(candidates=["tee", "tee-s", "mug-1"], fields=["has_variants"])["items"]
    assert [one["item_id"] for one in listed if one["has_variants"]] == ["tee"]


def test_the_order_is_autos_for_this_visitor():
    shop = shop_with({one["item_id"]: {"regular_price": 30} for one in ITEMS[::2]})
    orders = []
    for visitor, item in (("a", "hat-5"), ("b", "bag-1")):
        shop.send(event(visitor, "view", item))
        orders.append(shop.ids(placement="on_sale", visitor_id=visitor))
        assert orders[-1] == shop.ids(candidates=on_sale(shop), visitor_id=visitor)
    assert orders[0] != orders[1]


def test_a_larger_sale_scores_no_more_items(monkeypatch):
    many = [{"item_id": f"pin-{n}", "price": 1, "regular_price": 2} for n in range(1000)]
    shop, scored, features = shop_with({}, many), [], Auto.features
    monkeypatch.setattr(
        Auto, "features", lambda auto, rows: scored.append(len(rows)) or features(auto, rows)
    )
    assert len(on_sale(shop)) == 10
    assert 0 < sum(scored) < 300


def test_autos_reduction_against_numpy_at_each_time():
    random, shape = np.random.default_rng(0), (40, 3)  # [product, variant]
    price, sale, regular = random.integers(1, 30, (3, *shape))
    sale, regular = (np.where(random.random(shape) < 0.4, one, 0) for one in (sale, regular))
    starts = random.integers(3, size=shape)
    available = random.random(shape) < 0.7
    available[:, 0], available[:10, 1:] = True, False
    items = [
        {
            "item_id": f"{product}-{variant}",
            "group_id": f"p{product}",
            "price": int(price[at]),
            "sale_price": int(sale[at]) or None,
            "regular_price": int(regular[at]) or None,
            "sale_starts": int(NOW + starts[at] * DAY) // SECOND,
            "sale_ends": int(NOW + (starts[at] + 1) * DAY) // SECOND,
            "available": bool(available[at]),
        }
        for at in np.ndindex(shape)
        for product, variant in [at]
        if product >= 10 or not variant
    ]
    shop = shop_with({}, items[:60])
    shop.put(*items[60:])
    shop.catch_up()
    names = np.array([f"p{product}" for product in range(shape[0])])
    for day in (1, 0, 3, 2):
        rows = shop.engine.at(NOW + day * DAY).catalog.rows(names.tolist())
        found = Auto(request_of(shop, None)).features(rows)[current_layout().columns["reduction"]]
        running = (starts == day) & (sale > 0) & (sale < price)
        paid, usual = np.where(running, sale, price), np.where(running, price, regular)
        expected = ((1 - paid / np.maximum(usual, paid)) * available).max(1)
        assert 0 < np.count_nonzero(expected) < len(expected)
        assert_allclose(found, expected, rtol=1e-6)
        assert on_sale(shop, n=40, time=NOW + day * DAY) == sorted(names[expected > 0])


def test_the_ranker_is_taught_a_dated_sale_only_by_the_visits_that_met_it():
    shop = shop_with({"mug-1": {"sale_price": 5, **TOMORROW}})
    visits = [
        event(f"v{day}", type_, "mug-1", timestamp=(NOW + day * DAY) // SECOND + second)
        for day in range(3)
        for second, type_ in enumerate(("view", "purchase"), 1)
    ]
    [examples] = folds(
        table(visits).lazy(), shop.catalog, "purchases", [NOW], lambda _: shop.models, 0
    )
    column = current_layout().columns["reduction"]
    seen = [one.features[one.wanted, column].item() for one in examples]
    assert [share for share, _ in groupby(seen)] == pytest.approx([0, 1 - 5 / 11, 0])
