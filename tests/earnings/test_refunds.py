import json
from contextlib import closing

import narwhals as nw
import polars as pl
import pytest
from pydantic import ValidationError

from intently.app.engine import Engine
from intently.core.events import Event
from intently.core.fields import DAY
from intently.core.query import Query
from intently.core.snapshot.models import THING
from intently.offline.archive.archive import Archive
from intently.offline.archive.refunds import refunded_shares, without_refunds
from intently.offline.archive.table import EVENTS
from intently.offline.ingest.events.reading import read_logs
from intently.offline.ingest.importing import import_files, undo_import
from intently.offline.progress import silent
from intently.offline.train.publish import train_and_publish
from intently.storage.database import earnings as tables
from intently.storage.snapshots import Snapshots
from tests.earnings.books import Books

pytestmark = pytest.mark.quick

ORDER = {"mug": 3, "hat-s": 1, "hat-l": 1}
PRODUCTS = {"hat-s": "hat", "hat-l": "hat", "4001": "mug"}


@pytest.fixture
def shop(tmp_path):
    with closing(Books(tmp_path / "data")) as books:
        yield books


def refund(**fields):
    return Event(**{"type": "refund", "order_id": "1"} | fields)


def table(*events):
    rows = [one.record(1) | {"position": at} for at, one in enumerate(events)]
    return nw.from_native(pl.DataFrame(rows, schema=EVENTS).unique("key").lazy())


@pytest.mark.parametrize(
    ("refunds", "shares"),
    [
        ([{}], [1, 1, 1]),
        ([{"item_id": "mug"}], [1, 0, 0]),
        ([{"item_id": "4001", "quantity": 1}], [1 / 3, 0, 0]),
        ([{"item_id": "mug", "quantity": 1}] * 2, [1 / 3, 0, 0]),
        ([{"item_id": "mug", "quantity": 2, "event_id": one} for one in "ab"], [1, 0, 0]),
        ([{"item_id": "hat-l"}], [0, 0, 1]),
        ([{"item_id": "hat"}], [0, 1, 1]),
        ([{"item_id": "hat", "quantity": 1}, {"item_id": "hat-s"}], [0, 1, 1]),
        ([{"item_id": "bag"}, {"item_id": "mug", "order_id": "2"}], [0, 0, 0]),
    ],
)
def test_a_refund_takes_the_lines_that_it_names(refunds, shares):
    def product_of(name):
        return PRODUCTS.get(name, name)

    lines = [
        Event(type="purchase", visitor_id="ann", order_id="1", item_id=item, quantity=units)
        for item, units in ORDER.items()
    ]
    events = table(*(refund(**one) for one in refunds), *lines)
    found = refunded_shares(events, product_of)
    assert [found[one.record(1)["key"]] for one in lines] == pytest.approx(shares)
    kept = without_refunds(events, product_of)[0].collect()["item_id"]
    assert set(kept) == {item for item, share in zip(ORDER, shares, strict=True) if share < 1}


@pytest.mark.parametrize(
    ("fields", "wrong"),
    [
        ({"order_id": None}, "order_id"),
        ({"order_id": "0"}, "order_id"),
        ({"quantity": 1}, "quantity"),
    ],
)
def test_a_refund_that_cannot_be_placed_is_refused(fields, wrong):
    with pytest.raises(ValidationError) as refused:
        refund(**fields)
    assert [one["loc"] for one in refused.value.errors()] == [(wrong,)]


def sell(books):
    """A pinned mug is clicked, and four are bought."""
    books.click(books.serve(rules_of={"mug": ["spring"]}), "mug")
    books.buy("mug", order_id="1", quantity=4)


def standing(books):
    """The same from every side of the report."""
    report = books.settle()
    rows = report, report.placements[0], *report.days, *report.rules, *report.products
    [figures] = {(one.clicks, one.bought, one.revenue, one.refunded) for one in rows}
    assert len(rows) == 5
    return figures


def test_revenue_goes_back_also_when_the_click_has_left_the_ledger(books):
    books.time -= 60 * DAY
    sell(books)
    books.send("refund", "mug", order_id="1", quantity=1)
    assert standing(books) == (1, 1, 30, 10)
    books.time += 40 * DAY
    assert standing(books) == (1, 1, 30, 10)
    assert books.rows(tables.purchases) == []
    for _ in range(2):
        books.send("refund", "4001", "office", order_id="1", quantity=2)
        assert standing(books) == (1, 1, 10, 30)
    books.send("refund", None, order_id="1")
    assert standing(books) == (1, 0, 0, 40)


def test_a_refund_waits_for_its_purchase_and_goes_with_its_import(shop, tmp_path):
    shop.serve()
    log = tmp_path / "refunds.csv"
    log.write_text(f"timestamp,type,visitor_id,item_id,order_id\n{shop.time},refund,,mug,1\n")
    [imported] = import_files(shop.storage, [log], None).logs
    shop.settle()
    sell(shop)
    assert standing(shop) == (1, 0, 0, 40)
    undo_import(shop.storage, imported.import_id)
    assert standing(shop) == (1, 1, 40, 0)


def test_a_sale_is_forgotten_with_its_purchase(shop):
    shop.time -= 60 * DAY
    sell(shop)
    shop.settle()
    shop.time += 40 * DAY
    shop.settle()
    assert len(shop.rows(tables.sales)) == 1
    with Archive(shop.storage).writing() as change:
        change.delete(change.manifest.live.files, pl.col("type") == "purchase")
        change.manifest.purged.events += 1
    assert (standing(shop), shop.rows(tables.sales)) == ((1, 1, 40, 0), [])


def test_a_training_takes_the_purchase_out_of_the_models_and_the_visitors_history(shop):
    def history(engine):
        _, entries = shop.run(engine.store.exchange([], ["ann"]))
        profile = engine.profile(Query(visitor_id="ann"), entries, shop.time)
        return sorted(profile.ids(profile.events[:, THING].tolist()))

    for item in ("mug", "bag"):
        shop.buy(item, order_id="1")
    twice = [refund(visitor_id="ann", item_id="mug")] * 2
    assert shop.run(shop.engine.track(twice, shop.time)) == {"accepted": 1, "duplicates": 1}
    assert history(shop.engine) == ["bag", "mug"]
    snapshot_id, summary = train_and_publish(shop.storage, silent)
    assert summary.counts["events"] == 1
    trained = Snapshots(shop.storage).load(snapshot_id)
    assert history(Engine(shop.engine.store, trained, shop.catalog)) == ["bag"]


_GA4 = {"event_timestamp": "1700000000000000", "event_name": "refund", "user_pseudo_id": "v"}
_GA4["event_params"] = [{"key": "transaction_id", "value": {"string_value": "1"}}]
_SEGMENT = {"type": "track", "event": "Order Refunded", "anonymousId": "v", "timestamp": 1700000000}
FILES = {
    "plain.csv": "timestamp,type,visitor_id,item_id,order_id,quantity\n"
    "1700000000,Refund,,mug,1,-2\n1700000001,refund,v,,1,\n1700000002,refund,v,mug,1,2\n"
    "1700000003,refund,v,mug,,\n1700000004,refund,v,,1,5\n",
    "ga4.json": json.dumps(
        [_GA4 | {"items": items} for items in ([{"item_id": "mug", "quantity": "2"}], [])]
    ),
    "segment.json": json.dumps(
        [
            _SEGMENT | {"properties": {"order_id": "1"} | more}
            for more in ({"products": [{"product_id": "mug", "quantity": 2}]}, {"total": 30})
        ]
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_a_files_refunds_are_those_of_the_api(tmp_path, name):
    (tmp_path / name).write_text(FILES[name])
    events = read_logs([tmp_path / name], tmp_path)[0].collect()
    sent = refund(item_id="mug", quantity=2), refund()
    assert sorted(events["key"]) == sorted(one.record(1)["key"] for one in sent)
