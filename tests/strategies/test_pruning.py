"""Where items are skipped unread, lists are still those of scoring every item."""

from importlib import import_module

import numpy as np
import pytest

from intently.core.fields import DAY
from intently.core.kernels import NO_ROWS, NO_SCORES
from intently.core.strategies.eligible import Eligible
from tests.support.shop import Shop, event


@pytest.fixture(scope="module")
def shop(simulated):
    events, items = simulated
    unsold = [{"item_id": f"new-{n}", "brand": items[n].brand, "price": 1} for n in range(5)]
    listed = [item.model_dump(exclude_unset=True) for item in items]
    made = Shop(events.head(6000), listed + unsold, ranker=False, factors=16, iterations=30)
    # Changes that the snapshot's index lacks: to a feature, and to another attribute.
    made.put(*({"item_id": item.item_id, "brand": items[0].brand} for item in items[10:30]))
    made.put(*({"item_id": item.item_id, "price": 2} for item in items[20:60]))
    return made


@pytest.mark.parametrize("strategy", ["bpr", "bpr+fm", "contentpop", "contentpop+fm"])
@pytest.mark.parametrize("conditions", [None, {"price": {"max": 2}}, {"price": [1]}])
def test_a_short_list_is_the_head_of_the_whole_order(shop, monkeypatch, strategy, conditions):
    # Or else ContentPop would read all of so small a shop at once.
    monkeypatch.setattr(import_module("intently.core.strategies.contentpop"), "_FIRST_READ", 1)
    everything = shop.catalog.product_ids()
    visitors = shop.models.histories.visitors
    for row in np.random.default_rng(0).choice(len(visitors), 25):
        query = {"visitor_id": visitors[row], "strategy": strategy, "filter": conditions}
        query["time"] = 30_000 * DAY  # long after any session, whose cart would be left out
        whole = shop.ids(**query, candidates=everything, n=200)
        assert len(whole) >= 5
        assert shop.ids(**query, n=1) == whole[:1]
        assert shop.ids(**query, n=3, exclude=whole[:2]) == whole[2:5]


@pytest.mark.parametrize("scale", [1e-7, 1, 1e7, -1])
@pytest.mark.parametrize("n", [1, 40, 60])
def test_the_best_of_many_rows_are_those_of_a_full_sort(shop, scale, n):
    shelf, random = shop.engine.catalog, np.random.default_rng(n)
    rows = random.permutation(len(shelf)).astype(np.int32)
    scores = random.exponential(size=len(rows)).round(1) * scale
    allowed, blocked = random.random(len(rows)) < 0.8, np.sort(rows[np.argsort(-scores)[:9:2]])
    order = rows[np.lexsort((shelf.places[rows], -scores))]
    expected = order[allowed[order] & ~np.isin(order, blocked)][:n]
    found = Eligible(shelf, allowed, blocked, NO_ROWS, NO_SCORES).top(rows, scores, n)
    assert found.rows.tolist() == expected.tolist()


def test_items_without_events_tie_by_id_whenever_they_were_added():
    shop = Shop([event("visitor", "view", "z")], [{"item_id": name} for name in "zbdf"])
    for name, expected in ("g", "zbdfg"), ("c", "zbcdfg"), ("e", "zbcdefg"), ("a", "zabcdefg"):
        shop.put({"item_id": name})
        assert shop.ids(strategy="poprank") == list(expected)


@pytest.mark.parametrize("sizes", [(0, 1), (1, 5), (300, 1), (40, 128), (40, 129)])
def test_blocked_rows_stay_sorted(shop, sizes):
    shelf, random = shop.engine.catalog, np.random.default_rng(0)
    blocked, more = (random.integers(100, size=size, dtype=np.int32) for size in sizes)
    eligible = Eligible(shelf, shelf.recommendable, np.sort(blocked), NO_ROWS, NO_SCORES)
    assert eligible.without(more).blocked.tolist() == sorted([*blocked, *more])
