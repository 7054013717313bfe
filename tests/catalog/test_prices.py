"""A list's price is what a buyer pays at the time of the request."""

import json
import random
from dataclasses import replace

import numpy as np
import pytest

from intently.app.engine import Engine
from intently.core.catalog.item import Item
from intently.core.fields import DAY, to_datetime
from intently.core.serving import Snapshot
from intently.core.snapshot.summary import Summary
from intently.core.vocabulary import Vocabulary
from intently.storage.database import catalog as catalog_tables
from intently.storage.database.catalog import CatalogDatabase
from intently.storage.live.sqlite import SqliteStore
from intently.storage.snapshots import Snapshots
from tests.support.shop import NOW, Shop, event
from tests.support.storage import storage_at

pytestmark = pytest.mark.quick

STARTS, ENDS = NOW + DAY, NOW + 3 * DAY
BEFORE, DURING, AFTER = STARTS - 1, STARTS, ENDS
DATES = {"sale_starts": to_datetime(STARTS), "sale_ends": to_datetime(ENDS)}
MUG = {"item_id": "mug", "price": 20, "sale_price": 15, **DATES}


def prices(shop, time, **query):
    items = shop.ask(time, fields=["price", "regular_price"], **query)["items"]
    return {one["item_id"]: (one["price"], one["regular_price"]) for one in items}


@pytest.fixture(params=["trained on", "put later", "read from disk"])
def shop(request, tmp_path):
    shop = Shop(items=[{"item_id": "cup", "price": 18}, *[MUG] * (request.param != "put later")])
    shop.put(MUG)
    if request.param == "read from disk":
        with storage_at(tmp_path) as storage:
            snapshots = Snapshots(storage)
            loaded = snapshots.load(snapshots.add(shop.models, Summary()))
        shop.engine = Engine(SqliteStore(), loaded, shop.catalog)
    return shop


def test_a_sale_begins_and_ends_by_the_clock(shop):
    for time in (BEFORE, DURING, ENDS - 1, AFTER, DURING, BEFORE):
        runs = STARTS <= time < ENDS
        assert prices(shop, time) == {"cup": (18, None), "mug": (15, 20) if runs else (20, None)}
        assert shop.catalog.price("mug", time) == (15 if runs else 20)
        assert shop.ids(time=time, filter={"price": {"max": 16}}) == ["mug"] * runs
        assert shop.ids(time=time, filter={"price": {"min": 19}}) == ["mug"] * (not runs)


def test_a_filter_by_exact_price_follows_the_sale(shop):
    for time in (BEFORE, DURING, AFTER):
        runs = time == DURING
        assert shop.ids(time=time, filter={"price": 15}) == ["mug"] * runs
        assert shop.ids(time=time, filter={"price": {"not": [18, 15]}}) == ["mug"] * (not runs)


def test_a_sale_leaves_no_trace_until_it_begins(shop):
    names = ["regular_price", "sale_price", "sale_starts", "sale_ends"]
    for time, runs in ((BEFORE, False), (DURING, True)):
        (mug,) = shop.ask(time, candidates=["mug"], fields=names)["items"]
        assert [mug[name] is not None for name in names] == [runs] * 4
        for name in ("regular_price", "sale_price"):
            assert shop.ids(time=time, filter={name: {"min": 1}}) == ["mug"] * runs


def test_a_list_in_the_past_has_the_prices_of_then(shop):
    assert prices(shop, AFTER, at=to_datetime(DURING))["mug"] == (15, 20)


@pytest.mark.parametrize(
    ("fields", "shown"),
    [
        ({"price": 20, "sale_price": 15}, (15, 20)),
        ({"price": 20, "sale_price": 0}, (20, None)),
        ({"price": 20, "sale_price": 25}, (20, None)),
        ({"price": 20, "sale_price": ""}, (20, None)),
        ({"price": 20, "regular_price": 30}, (20, 30)),
        ({"price": 20, "regular_price": 30, "sale_price": 15}, (15, 20)),
        ({"sale_price": 15}, (15, None)),
        ({"price": 20, "sale_price": 15, "sale_ends": str(to_datetime(NOW).date())}, (15, 20)),
    ],
)
def test_what_a_buyer_pays(fields, shown):
    assert prices(Shop(items=[{"item_id": "a", **fields}]), NOW + DAY // 2) == {"a": shown}


def test_a_variant_with_its_own_price_is_not_undercut_by_its_parents_sale():
    shop = Shop(
        items=[
            MUG | {"regular_price": 22},
            {"item_id": "small", "group_id": "mug", "size": "S"},
            {"item_id": "large", "group_id": "mug", "size": "L", "price": 30},
            {"item_id": "huge", "group_id": "mug", "size": "XL", "price": 40, "sale_price": 35},
        ]
    )
    expected = {
        DURING: {"small": (15, 20), "large": (30, None), "huge": (35, 40)},
        AFTER: {"small": (20, 22), "large": (30, None), "huge": (40, None)},
    }
    for time, sizes in expected.items():
        assert prices(shop, time, candidates=list(sizes)) == sizes
        assert prices(shop, time) == {"mug": sizes["small"]}
        for (name, shown), size in zip(sizes.items(), ("S", "L", "XL"), strict=True):
            assert shop.catalog.price(name, time) == shown[0]
            assert prices(shop, time, filter={"size": size}) == {"mug": shown}
            exactly = {"price": {"min": shown[0], "max": shown[0]}}
            assert prices(shop, time, filter=exactly) == {"mug": shown}
    assert shop.ids(time=DURING, filter={"size": "L", "price": {"max": 29}}) == []


def test_a_variant_among_candidates_passes_by_the_price_of_the_request():
    shop = Shop(items=[MUG | {"group_id": "mugs"}, {"item_id": "big", "group_id": "mugs"}])
    cheap = {"candidates": ["mug", "big"], "filter": {"price": {"max": 16}}}
    assert shop.ids(time=DURING, **cheap) == ["mug"]
    assert shop.ids(time=AFTER, **cheap) == []


def test_a_products_price_never_takes_the_sale_of_a_variant_with_another_price():
    variant = {"item_id": "small", "group_id": "mug", "price": 10, "sale_price": 8}
    assert prices(Shop(items=[{"item_id": "mug", "price": 20}, variant]), NOW) == {
        "mug": (20, None)
    }


def test_price_filters_agree_with_the_prices_shown_as_items_and_times_change():
    rng = random.Random(0)

    def item(number):
        starts, ends = (rng.choice([None, NOW + rng.randrange(6) * DAY]) for _ in range(2))
        dates = {"sale_starts": starts, "sale_ends": ends}
        amounts = {name: rng.choice([None, 0, 5, 10, 15]) for name in ("price", "sale_price")}
        return {"item_id": f"item-{number}", **amounts, **dates}

    shop = Shop(items=map(item, range(20)))
    shop.send(event("ann", "view", "item-0"))
    for _ in range(60):
        shop.put(*(item(rng.randrange(30)) for _ in range(rng.randrange(2))))
        time, most = NOW + rng.randrange(6) * DAY, rng.choice([5, 10])
        shown = prices(shop, time, n=50)
        cheap = {name for name, (price, _) in shown.items() if price is not None and price <= most}
        assert set(shop.ids(time=time, n=50, filter={"price": {"max": most}})) == cheap
        assert np.isfinite(
            [one["score"] for one in shop.ask(time, visitor_id="ann")["items"]]
        ).all()


def test_similarity_takes_the_price_of_the_time():
    items = [{"item_id": name, "brand": "Acme", "price": 15} for name in ("page", "same")]
    shop = Shop(items=[*items, MUG | {"brand": "Acme"}, {"item_id": "other"}])

    def scores(time):
        found = shop.ask(time, placement="similar", item_ids=["page"])["items"]
        return {one["item_id"]: one["score"] for one in found}

    assert scores(BEFORE)["mug"] < scores(BEFORE)["same"]
    assert scores(DURING)["mug"] == pytest.approx(scores(DURING)["same"])


def store_unchecked(catalog: CatalogDatabase, fields):
    """As older catalogs hold an item, whose sale fields were attributes like any other."""
    catalog.put([Item(item_id=fields["item_id"])])
    with catalog.writing() as connection:
        row = catalog_tables.items.update().filter_by(id=fields["item_id"])
        connection.execute(row.values(fields=json.dumps(fields)))


@pytest.mark.parametrize(
    ("fields", "price"),
    [
        ({"sale_price": "15.00"}, 15),
        ({"sale_price": 15, "sale_ends": NOW // 10**6 - 1}, 20),
        ({"sale_price": 15, "sale_ends": "on Friday"}, 20),
        ({"sale_price": 15, "sale_starts": ["a", "b"]}, 20),
        ({"sale_price": "call us", "currency": "€", "regular_price": [1, "x"]}, 20),
        ({"sale_price": True}, 20),
        ({"sale_price": [15, 16]}, 20),
    ],
)
def test_older_items_may_hold_anything_under_these_names(fields, price):
    shop = Shop()
    store_unchecked(shop.catalog, {"item_id": "a", "price": 20, **fields})
    assert prices(shop, NOW, filter={"price": {"min": price, "max": price}})["a"][0] == price
    assert shop.catalog.patch(Item(item_id="a", title="A")).items() >= fields.items()


def test_an_older_snapshot_that_indexed_the_written_price_filters_by_the_sale():
    shop = Shop(items=[{"item_id": "a", "price": 20, "SALE_price_": 15}])
    index = shop.models.catalog
    renamed = {
        part: Vocabulary.of(
            text.replace("SALE_price_", "sale_price") for text in texts.texts(range(len(texts)))
        )
        for part, texts in (("terms", index.terms), ("attributes", index.attributes))
    }
    store_unchecked(shop.catalog, {"item_id": "a", "price": 20, "sale_price": 15})
    models = replace(shop.models, catalog=replace(index, **renamed, descriptions=None))
    shop.engine = Engine(SqliteStore(), Snapshot("older", models), shop.catalog)
    assert prices(shop, NOW, filter={"price": {"max": 16}}) == {"a": (15, 20)}
