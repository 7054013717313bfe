"""One bot and one bulk buyer are planted in a simulated shop."""

from itertools import product

import polars as pl
import pytest

from intently.core.fields import MINUTE
from intently.core.snapshot.models import UNIT
from intently.offline.checks.outliers import find_outliers
from intently.storage.snapshots import Snapshots
from tests.support.shop import Shop, event, table
from tests.support.storage import storage_at

pytestmark = pytest.mark.quick


def visits(visitor, type_, items, count, end):
    """They end with the log, where they weigh most."""
    return [
        event(visitor, type_, item, session_id=f"s{visit}", timestamp=(end - visit * MINUTE) / 1e6)
        for visit in range(count)
        for item in items
    ]


@pytest.fixture(scope="module")
def planted(simulated):
    events, items = simulated
    end = events["timestamp"].max()
    views = events.filter(type="view").group_by("item_id").len().sort("len", "item_id")["item_id"]
    liked, pushed = views[-2:].to_list(), views[:6].to_list()
    more = visits("bot", "view", [liked[0], *pushed[:3]], 3000, end)
    more += visits("bulk", "view", liked[1:], 150, end)
    more += visits("bulk", "purchase", [liked[1], *pushed[3:]], 150, end)
    more += visits("bulk", "view", pushed[3:], 150, end)
    items = [item.model_dump(exclude_unset=True) for item in items]
    both = pl.concat([events, table(more)])
    clean, skewed = (Shop(log, items, ranker=False) for log in (events, both))
    return clean, skewed, both, liked, set(pushed), end


def test_the_two_are_found_and_nobody_else(planted):
    assert find_outliers(planted[2].lazy())["owner"].to_list() == ["bot", "bulk"]


@pytest.mark.parametrize("placement", ["for_you", "similar", "bought_together", "cart"])
def test_they_shape_no_list(planted, placement):
    clean, skewed, _, liked, pushed, end = planted
    for item in liked:
        query = {"placement": placement, "visitor_id": f"{placement}-{item}"}
        query |= {} if placement == "for_you" else {"item_ids": [item]}
        for shop in (clean, skewed):
            shop.send(event(query["visitor_id"], "view", item), time=end)
        before, after = (set(shop.ids(time=end, **query)) for shop in (clean, skewed))
        assert after & pushed == before & pushed
        assert len(before & after) >= 9


def test_a_bot_gives_the_ranker_nothing_to_learn_from():
    people = [event(f"v{n}", "view", item) for n in range(20) for item in "ab"]
    shop = Shop(people + visits("bot", "view", "ac", 400, 10**15))
    assert shop.summary.auto.reason.startswith("under 300 visits")


def test_they_do_not_reach_the_lists_of_returning_visitors(planted):
    clean, skewed, _, _, pushed, end = planted
    visitors = clean.models.histories.visitors.texts(range(150))

    def pushes(shop):
        lists = [shop.ids(time=end, visitor_id=one) for one in visitors]
        return sum(item in pushed for items in lists for item in items) / (10 * len(lists))

    assert pushes(skewed) <= pushes(clean) + 0.005


def test_the_papers_strategies_still_count_everyone(planted):
    _, skewed, _, _, pushed, end = planted
    assert len(pushed & set(skewed.ids(time=end, strategy="poprank", n=4))) == 3
    assert skewed.summary.counts["peers"] == planted[0].summary.counts["peers"] + 150


def cosine(models, *ids):
    first, second = models.embedding.items[models.catalog.ids.rows(ids)] / UNIT
    return first @ second


def test_a_stored_snapshot_keeps_them_out(planted, tmp_path):
    clean, skewed = planted[:2]
    with storage_at(tmp_path) as storage:
        snapshots = Snapshots(storage)
        stored = snapshots.load(snapshots.add(skewed.models, skewed.summary)).models
    assert len(stored.sessions.weights) == len(clean.models.sessions.weights)
    # The embedding has no figures to compare: what only they went between must stay far apart.
    for liked, pushed in product(planted[3], planted[4]):
        assert cosine(stored, liked, pushed) < cosine(clean.models, liked, pushed) + 0.3


def test_a_wholesalers_regulars_are_no_outliers():
    regulars = [visits(f"shop-{n}", "purchase", "ab", 40 + 20 * n, 10**15) for n in range(12)]
    assert find_outliers(table([one for shop in regulars for one in shop]).lazy()).is_empty()
