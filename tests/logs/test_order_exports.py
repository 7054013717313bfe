"""Orders and nested events, as platforms export them."""

import json
from datetime import UTC, date, datetime, time

import polars as pl
import pytest

from intently.app.reading import Reading
from intently.core.emails import customer_id
from intently.core.errors import UserError
from intently.offline import person
from intently.offline.ingest.importing import import_files

A, D = customer_id("a@example.com"), customer_id("d@example.com")


def at(*parts):
    return int(datetime(*parts, tzinfo=UTC).timestamp()) * 1_000_000


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.fixture
def cases(real_data):
    return real_data.parent / "cases"


GO = {"columns": {"type": "feedback_type"}, "types": {"read": "view", "like": "wishlist"}}
CASES = {
    "woo-orders-guest-zero.csv": (
        "visitor_id user_id",
        [("7", "7"), ("order:505", None), ("order:506", None)],
    ),
    "ga4-flat.csv": (
        "type item_id order_id",
        [("view", "MUG-1", None), ("view", "Jug", None), *[("purchase", "MUG-1", None)] * 2],
    ),
    "shopify-orders-same-sku.csv": ("item_id quantity", [("MUG-1", 4)]),
    "ga4-two-sizes.jsonl": ("item_id quantity", [("TEE", 3)]),
    "woo-orders.csv": (
        "user_id item_id quantity price",
        [(A, "MUG-1", 2, 8.5), (A, "JUG-1", 1, 20), (D, "Tea", 1, 6)],
    ),
    "woo-orders-no-sku.csv": ("visitor_id item_id", [(A, "Mug"), (A, "Jug"), (D, "Tea")]),
    "segment-track.jsonl": (
        "type item_id order_id",
        [("view", "11", None), ("cart", "11", None), ("purchase", "11", "o1")],
    ),
    "go-times.csv": (
        "timestamp",
        [(at(2026, 3, 5, 14, 30),), (at(2026, 3, 5, 14, 31),), (at(2026, 3, 6, 9),)],
    ),
    "date-and-time-columns.csv": ("timestamp", [(at(2026, 3, 5, 14, 30),), (at(2026, 3, 6, 9),)]),
    "sessions-without-user.csv": ("visitor_id", [("session:1",), ("session:1",), ("7",)]),
}
FLAGS = {"go-times.csv": GO, "sessions-without-user.csv": {"types": {"*": "view"}}}


@pytest.mark.parametrize("name", CASES)
def test_a_shops_file_gives_its_events_once(name, cases, read_log, storage):
    (fields, expected), flags = CASES[name], FLAGS.get(name, {})
    assert read_log(cases / name, **flags)[0].select(fields.split()).rows() == expected
    summary = import_files(storage, [cases / name], None, reading=Reading(**flags))
    assert (summary.logs[0].events, summary.logs[0].added) == (len(expected), len(expected))
    again = import_files(storage, [cases / name], None, reading=Reading(**flags))
    assert again.archived_events == len(expected)


def test_a_till_joins_no_customer_to_other_buyers(cases, read_log, storage):
    path = cases / "shopify-orders-till.csv"
    assert read_log(path)[0]["visitor_id"].n_unique() == 8
    import_files(storage, [path], None)
    assert [one["order_id"] for one in person.export(storage, "ann@example.test").events] == [
        "#1002"
    ]


def test_an_orders_lines_of_one_item_are_summed_but_not_its_repeats(read_log, write, small_batches):
    order = "o1,a,1,10\n" * 5 + "o1,b,1,3\no1,a,5,20\n"
    rows = (order + "o2,a,1,10\n" + order).splitlines()
    text = "date,customer,order,sku,qty,price\n" + "".join(f"1,7,{row}\n" for row in rows)
    events, _ = read_log(write(text))
    found = events.select("order_id", "item_id", "quantity", "price").rows()
    assert found == [("o1", "a", 10, 15), ("o1", "b", 1, 3), ("o2", "a", 1, 10)]


def test_a_purchase_that_was_logged_twice_is_not_summed(read_log, write):
    text = "timestamp,visitor_id,type,item_id,order_id,quantity\n"
    text += "1,v,purchase,a,o,2\n1,v,purchase,a,o,2\n1,v,purchase,a,o,1\n9,v,purchase,a,o,4\n"
    assert read_log(write(text))[0]["quantity"].to_list() == [3]


def track(event, number, **properties):
    record = {"type": "track", "event": event, "anonymousId": "v", "messageId": f"m{number}"}
    return record | {"timestamp": "2026-03-05T14:30:00Z", "properties": properties}


MUG, JUG = {"product_id": "1", "sku": "MUG", "quantity": 1}, {"sku": "JUG", "price": 1.234}
ORDER = track("Order Completed", 1, order_id="o", currency="eur", products=[MUG, MUG, JUG])
SEGMENT = [
    {"type": "page", "anonymousId": "v", "timestamp": "2026-03-05T14:30:00Z"},
    track("Products Searched", 2, query="mug"),
    track("Product List Viewed", 3, list_id="Mugs", products=[MUG, JUG]),
    track("Product Viewed", 4, **MUG),
    ORDER,
    ORDER,
]


@pytest.mark.parametrize("parquet", [False, True])
def test_segment_gives_an_event_for_each_product(parquet, read_log, write, tmp_path):
    path = write(lines(*SEGMENT), "segment.jsonl")
    if parquet:
        table = pl.read_ndjson(path)
        table.write_parquet(path := tmp_path / "segment.parquet")
    events, log = read_log(path)
    assert events.select("type", "item_id", "value", "quantity", "price", "currency").rows() == [
        ("search", None, "mug", None, None, None),
        ("navigate", None, "Mugs", None, None, None),
        ("view", "1", None, 1, None, None),
        ("purchase", "1", None, 2, None, "EUR"),
        ("purchase", "JUG", None, None, 1.234, "EUR"),
    ]
    assert log.account.left_out == {"the event type 'page'": 1}
    by_sku, _ = read_log(path, columns={"item_id": "properties.sku"})
    assert by_sku["item_id"].drop_nulls().to_list() == ["MUG", "MUG", "JUG"]


def test_a_file_of_one_order_is_not_taken_for_a_list_of_its_products(read_log, write):
    assert read_log(write(lines(ORDER), "one.json"))[0]["item_id"].to_list() == ["1", "JUG"]


def test_a_flag_names_a_nested_field(read_log, write):
    basket = {"rows": [{"code": "a", "n": 2}, {"code": "b"}]}
    path = write(lines(*({"ts": 1, "who": {"Key": n}, "basket": basket} for n in (7, 8))), "a.json")
    columns = {"user_id": "who.key", "item_id": "basket.rows.code", "quantity": "basket.rows.n"}
    events, _ = read_log(path, columns=columns)
    found = events.select("user_id", "item_id", "quantity").rows()
    assert found == [("7", "a", 2), ("7", "b", None), ("8", "a", 2), ("8", "b", None)]
    with pytest.raises(UserError, match=r"its path: 'who\.Key'"):
        read_log(path)
    with pytest.raises(UserError, match=r"no column 'who\.id' for --column user_id"):
        read_log(path, columns=columns | {"user_id": "who.id"})


def test_orders_from_shopifys_api_are_not_by_the_staff(read_log, write):
    order = {"created_at": "2026-03-05T14:30:00Z", "financial_status": "paid", "currency": "USD"}
    order |= {"user_id": 5, "device_id": 3, "customer": {"id": 9}, "order_number": 1}
    order["line_items"] = [{"sku": "", "name": "Mug", "price": "8.50", "quantity": 2}]
    orders = [order | {"name": "#1", "email": "a@example.com"}, order | {"name": "#2", "email": ""}]
    events, _ = read_log(write(json.dumps({"orders": orders}), "orders.json"))
    assert events.select("visitor_id", "order_id", "item_id", "price", "currency").rows() == [
        (A, "#1", "Mug", 8.5, "USD"),
        ("order:#2", "#2", "Mug", 8.5, "USD"),
    ]


def test_orders_from_woocommerces_api_keep_guests_apart(read_log, write):
    def order(number, customer, email, status="completed"):
        return {
            "id": number,
            "status": status,
            "date_created": "2026-03-05T14:30:00",
            "customer_id": customer,
            "billing": {"email": email},
            "transaction_id": "cash",
            "line_items": [{"id": 1, "product_id": 11, "sku": "", "name": "Mug", "quantity": 1}],
        }

    orders = [order(1, 7, "b@example.com"), order(2, 0, "a@example.com"), order(3, 0, "")]
    events, log = read_log(write(json.dumps([*orders, order(4, 7, "", "pending")]), "orders.json"))
    found = events.select("visitor_id", "order_id", "item_id").rows()
    assert found == [("7", "1", "11"), (A, "2", "11"), ("order:3", "3", "11")]
    assert log.account.left_out == {"unpaid orders": 1}


GERMAN = (
    "Nr;Bestellstatus;Wann;Wer;Item #;Artikelname\n"
    "1;Abgeschlossen;2026-03-05;a@example.com;1;Tasse\n"
    "1;Abgeschlossen;2026-03-05;a@example.com;2;Krug\n"
    "2;Storniert;2026-03-05;d@example.com;1;Krug\n"
    "3;Zahlung ausstehend;2026-03-05;d@example.com;1;Tee\n"
)


def test_flags_store_neither_an_address_nor_a_lines_number(read_log, write):
    columns = {"order_id": "Nr", "timestamp": "Wann", "visitor_id": "Wer"}
    with pytest.raises(UserError, match=r"numbers each order's lines.* item_id='Artikelname'"):
        read_log(write(GERMAN), columns=columns | {"title": "Artikelname"})
    events, _ = read_log(write(GERMAN), columns=columns | {"item_id": "Artikelname"})
    assert events.select("visitor_id", "item_id").rows() == [(A, "Tasse"), (A, "Krug")]


def test_a_currency_is_three_capitals_or_nothing(read_log, write, real_data):
    text = "date,user,sku,currency\n1,7,a, eur\n1,7,b,€\n1,7,c,NaN\n"
    assert read_log(write(text))[0]["currency"].to_list() == ["EUR", None, None]
    text = "Name,Currency,Created at,Lineitem sku\n#1,CAD,2026-03-05,a\n#1,,,b\n"
    assert read_log(write(text))[0]["currency"].to_list() == ["CAD", "CAD"]
    events, _ = read_log(real_data / "exports/ga4-bigquery-day.parquet")
    assert set(events.filter(type="purchase")["currency"].drop_nulls()) == {"USD"}


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("Time,Date", "2:30 PM,25/03/2026"),
        ("Order Date,Order Time", "20260325,14:30"),
        ("Date,Time", "2026-03-25 00:00:00,1899-12-31 14:30:00"),
        ("Date,Time", "46106,14:30:00"),
        ("Date,Time", "46106,0.604166667"),
        ("Date,Time", "2026-03-01,2026-03-25 14:30"),
        ("Order Date,Time", "2026-03-25 14:30,09:00"),
        ("Time", "2026-03-25 20:00:00.000 +0530 IST m=+0.012"),
        ("Time", "2026-03-25 18:30:00 +0400 +04"),
        ("Time", "2026-03-25T15:30:00+01:00[Europe/Paris]"),
    ],
)
def test_a_time_may_lie_in_two_columns_or_name_its_zone_twice(header, cells, read_log, write):
    events, _ = read_log(write(f"{header},user,sku\n{cells},7,a\n"))
    assert events["timestamp"].to_list() == [at(2026, 3, 25, 14, 30)]


def test_parquet_has_types_for_a_date_and_a_time(read_log, tmp_path):
    row = {"date": date(2026, 3, 25), "time": time(14, 30), "user": "7", "sku": "a"}
    pl.DataFrame([row]).write_parquet(tmp_path / "log")
    assert read_log(tmp_path / "log")[0]["timestamp"].to_list() == [at(2026, 3, 25, 14, 30)]
