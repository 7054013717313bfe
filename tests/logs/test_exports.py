import json
from collections import Counter
from hashlib import sha256

import polars as pl
import pytest

from intently.core.errors import UserError


@pytest.mark.parametrize(
    "text",
    [
        "USER_ID,ITEM_ID,TIMESTAMP,EVENT_TYPE,EVENT_VALUE\n7,a,1700000000,Purchase,1\n",
        "user_id:token\titem_id:token\trating:float\ttimestamp:float\n7\ta\t4\t1700000000\n",
        "timestamp,visitorid,event,itemid,transactionid\n1700000000000,7,transaction,a,4\n",
        "event_time,event_type,product_id,user_id\n2023-11-14 22:13:20 UTC,purchase,a,7\n",
        "Order No,SKU,Qty,Order Date,Customer ID,Town\n1,a,2,2023-11-14 22:13:20,7,Ulm\n",
    ],
)
def test_the_usual_names_need_no_flags(text, read_log, write):
    events, _ = read_log(write(text))
    found = events.select("timestamp", "visitor_id", "type", "item_id").rows()
    assert found == [(1_700_000_000_000_000, "7", "purchase", "a")]


def test_flags_name_the_columns_and_types_of_a_file_with_no_header(read_log, write):
    columns = {"visitor_id": "1", "item_id": "2", "type": "3", "timestamp": "4"}
    path = write("7,a,schau,1700000000\n7,a,lob,1700000001\n")
    events, log = read_log(path, columns=columns, types={"Schau": "view"})
    assert events["type"].to_list() == ["view"]
    assert log.account.left_out == {"the event type 'lob'": 1}


def test_returns_and_cancellations_are_no_purchases(read_log, write, small_batches):
    lines = ["7,a,1,paid", "7,b,-1,paid", "7,c,1,Cancelled", ",d,1,paid", "7,e,0,paid"]
    text = "date,customer,sku,qty,status\n" + "".join(f"2024-03-05,{one}\n" for one in lines)
    events, log = read_log(write(text))
    assert events["item_id"].to_list() == ["a"]
    reasons = {"returns and cancellations": 2, "no visitor": 1, "a quantity of 0": 1}
    assert (log.account.rows, log.account.left_out) == (5, reasons)


@pytest.mark.parametrize(
    ("columns", "rows", "advice"),
    [
        ("was", ["angesehen", "gekauft"], "--column type=NAME"),
        ("qty,kind", ["1,view", "1,buy"], "--column type=kind"),
        ("qty,user action", ["1,3", "1,4"], "--column type=user_action"),
        ("order_id", ["", "5"], "--column type=NAME"),
        ("type", ["angesehen", "gekauft"], "--type 'angesehen=view'"),
    ],
)
def test_unrecognised_types_are_not_read_as_purchases(columns, rows, advice, read_log, write):
    path = write(f"time,user,item,{columns}\n" + "".join(f"1700000000,7,a,{r}\n" for r in rows))
    with pytest.raises(UserError, match=advice):
        read_log(path)
    assert read_log(path, types={"*": "view"})[0]["type"].to_list() == ["view", "view"]


SHOPIFY = (
    "Name,Email,Financial Status,Created at,Lineitem quantity,Lineitem name,Lineitem price,"
    "Lineitem sku,Billing Name,Cancelled at\n"
)
AT = "2024-03-05 15:30:00 +0100"


def test_shopify_lines_take_their_orders_fields_and_keep_no_person(read_log, write, small_batches):
    text = SHOPIFY + f"#1, Buyer@Example.com,paid,{AT},1,Mug,8,m,Private,\n"
    text += "".join(f"#1,,,,1,Cup - {size},5,,,\n" for size in "SML")
    text += f"#2,buyer@example.com,paid,{AT},1,Mug,8,m,Private,{AT}\n#2,,,,1,Pot,9,p,,\n"
    text += f"#3,,paid,{AT},1,Mug,8,m,,\n#3,,,,1,Pot,9,p,,\n"
    events, log = read_log(write(text))
    buyer = sha256(b"buyer@example.com").hexdigest()
    assert events.select("visitor_id", "user_id", "order_id", "item_id").rows() == [
        *((buyer, buyer, "#1", item) for item in ("m", "Cup - S", "Cup - M", "Cup - L")),
        *(("order:#3", None, "#3", item) for item in "mp"),
    ]
    assert events["timestamp"].unique().to_list() == [1_709_649_000_000_000]
    assert log.account.left_out == {"returns and cancellations": 2}
    assert not any(word in events.write_csv() + repr(log) for word in ("Private", "buyer@"))


@pytest.mark.parametrize(
    "text",
    [
        SHOPIFY + f"#1,b@example.com,paid,{AT},1,Mug,Private,m,,\n",
        SHOPIFY + "#1,,paid,b@example.com,1,Mug,8,m,Private,\n",
        SHOPIFY + "#1,b@example.com,Private\n",
        f"#1,b@example.com,paid,{AT},1,Mug,8,m,Private,\n",
    ],
)
def test_no_error_shows_a_shopify_customer(text, read_log, write):
    with pytest.raises(UserError) as error:
        read_log(write(text))
    assert not any(word in str(error.value) for word in ("Private", "example.com"))


def ga4(name, *items, **parameters):
    return {
        "event_timestamp": "1700000000000000",
        "event_name": name,
        "user_pseudo_id": "12.50",
        "user_id": "(not set)",
        "event_params": [{"key": "ga_session_id", "value": {"int_value": "99"}}]
        + [{"key": key, "value": {"string_value": one}} for key, one in parameters.items()],
        "items": list(items),
    }


@pytest.mark.parametrize("save", [json.dumps, lambda rows: "\n".join(map(json.dumps, rows))])
def test_ga4_gives_an_event_for_each_item(save, read_log, write):
    mug = {"item_id": "m", "item_brand": "(not set)", "item_category": "A", "item_category2": "B"}
    rows = [
        ga4("purchase", mug, {"item_id": "(not set)", "item_name": "Pot"}, transaction_id="t"),
        ga4("view_search_results", mug, search_term="red mug"),
        ga4("view_item_list", mug, mug, item_list_name="Mugs"),
        ga4("view_item"),
        ga4("begin_checkout", mug, mug),
        ga4("refund", mug),
    ]
    events, log = read_log(write(save(rows), "ga4.json"))
    assert events.select("type", "item_id", "value", "order_id").rows() == [
        ("purchase", "m", None, "t"),
        ("purchase", "Pot", None, "t"),
        ("search", None, "red mug", None),
        ("navigate", None, "Mugs", None),
    ]
    people = events.select("visitor_id", "user_id", "session_id").unique().rows()
    assert people == [("12.50", None, "99")]
    assert log.items[0].model_dump(exclude_none=True) == {"item_id": "m", "category": "A > B"}
    assert log.account.left_out == {
        "no item": 1,
        "the event type 'begin_checkout'": 1,
        "returns and cancellations": 1,
    }


def test_a_real_ga4_day_gives_its_listed_items(real_data, read_log):
    events, log = read_log(real_data / "exports/ga4-bigquery-day.parquet")
    assert (log.account.rows, log.account.broken) == (42_827, 0)
    # One of 5,934 cart entries and one of 44 bought ones name no item; another is a repeat.
    counts = {"view": 21_163, "cart": 5_933, "purchase": 42, "search": 285}
    assert Counter(events["type"]) == counts
    assert log.rows == len(events) + 1
    assert events["session_id"].null_count() == 0
    assert len(read_log(real_data / "exports/ga4-bigquery.json")[0]) == 7


def test_real_tables_give_their_published_counts(real_data, read_log):
    events, log = read_log(real_data / "exports/rees46-events.csv")
    assert Counter(events["type"]) == {"view": 4_895, "cart": 50, "purchase": 54}
    assert events["item_id"].n_unique() == 2_305
    assert all(item.price is not None and (item.category or item.brand) for item in log.items)
    events, log = read_log(real_data / "exports/invoice-lines.csv")
    assert (log.account.rows, log.rows, log.account.left_out.total()) == (3_108, 1_942, 1_166)
    assert events.filter(pl.col("visitor_id").str.contains(r"\.")).is_empty()
    assert read_log(real_data / "exports/shopify-orders-header.csv")[1].account.shape


def test_a_flag_may_be_for_the_catalog_but_not_for_no_field(read_log, write):
    path = write("time,user,item\n1,7,a\n")
    assert len(read_log(path, columns={"image_url": "Bild"})[0]) == 1
    with pytest.raises(UserError, match="--column colour: there is no such field"):
        read_log(path, columns={"colour": "Farbe"})
