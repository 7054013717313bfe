"""Ids that name nobody, in files."""

import polars as pl
import pytest

from intently.core.placeholders import PLACEHOLDERS, is_placeholder
from intently.offline.ingest.customers import read_customers
from intently.offline.ingest.events.people import without_placeholders
from intently.offline.ingest.importing import import_files

pytestmark = pytest.mark.quick

NIL_UUID = "00000000-0000-0000-0000-000000000000"
NOBODY = ["0", "0.0", "(not set)", "undefined", "NULL", "NaN", "Guest", NIL_UUID]


def test_files_and_the_api_agree_on_what_names_nobody():
    ids = [*PLACEHOLDERS, *NOBODY, "{{ customer.id }}", "007", "10", "guest7", "é"]
    kept = without_placeholders(pl.Series(ids)).drop_nulls().to_list()
    assert kept == [one for one in ids if not is_placeholder(one)] == ["007", "10", "guest7", "é"]


@pytest.mark.parametrize("nobody", NOBODY)
def test_a_guest_goes_by_visitor_then_session_then_order_then_alone(nobody, read_log, write):
    rows = ["v,@,s1,o1,@", "@,@,s2,o2,@", "@,@,@,o3,@", "@,@,@,@,@", "@,@,@,@,@", "@,7,@,@,@"]
    text = "visitor_id,user_id,session_id,order_id,event_id,timestamp,type,item_id\n"
    text += "".join(f"{row.replace('@', nobody)},1,purchase,0\n" for row in rows)
    events, _ = read_log(write(text))
    *named, one, other, customer = events["visitor_id"]
    assert (named, customer) == (["v", "session:s2", "order:o3"], "7")
    assert one != other and one.startswith("guest:") and other.startswith("guest:")
    assert events["user_id"].to_list() == [None] * 5 + ["7"]
    assert events["order_id"].to_list() == ["o1", "o2", "o3", None, None, None]
    assert events["event_id"].count() == 0
    assert events["item_id"].to_list() == ["0"] * 6


def test_guests_stay_the_same_in_a_second_import(storage, write):
    text = "timestamp,visitor_id,type,item_id,order_id\n" + "1,null,purchase,a,(not set)\n" * 3
    assert import_files(storage, [write(text)], None).archived_events == 3
    longer = write(text + "2,v,view,a,\n", "longer.csv")
    assert import_files(storage, [longer], None).logs[0].added == 1


def test_two_guests_may_use_one_event_id(read_log, write):
    text = "timestamp,visitor_id,session_id,type,item_id,event_id\n"
    events, _ = read_log(write(text + "".join(f"1,0,{one},view,a,1\n" for one in "aba")))
    assert events["visitor_id"].to_list() == ["session:a", "session:b"]


def test_people_and_sessions_numbered_from_0_keep_their_events(read_log, write):
    text = "timestamp,user_id,session_id,type,item_id\n1,0,0,view,0\n2,0,1,view,1\n3,1,0,view,0\n"
    assert read_log(write(text))[0]["session_id"].to_list() == ["0", "1", "0"]
    events, _ = read_log(write("timestamp,session,type,item\n1,0,view,0\n2,1,view,0\n"))
    assert len(events) == 2


def test_ga4s_sessions_of_one_second_are_not_one_guest(read_log, write):
    text = "event_timestamp,event_name,user_pseudo_id,ga_session_id,item_id\n"
    events, _ = read_log(write(text + "1,view_item,(not set),99,a\n2,view_item,(not set),99,b\n"))
    assert events["visitor_id"].n_unique() == 2


def test_a_device_is_a_till_among_orders_and_a_visitor_among_events(read_log, write):
    orders = write("date,order,customer,device id,sku\n1,o1,0,till,a\n1,o2,7,till,a\n")
    assert read_log(orders)[0]["visitor_id"].to_list() == ["order:o1", "7"]
    views = write("date,order,event,device id,sku\n1,,view,phone,a\n")
    assert read_log(views)[0]["visitor_id"].to_list() == ["phone"]


def test_a_file_of_customers_leaves_out_placeholders(write):
    assert read_customers(write("customer_id\n0\n7\nguest\n")) == ["7"]


def test_rows_keep_the_keys_that_archives_hold_for_them(read_log, write):
    text = "timestamp,visitor_id,type,item_id,event_id\n"
    text += "1,0,view,a,\n1,0,view,a,\n1,undefined,view,a,e1\n"
    assert read_log(write(text))[0]["key"].to_list() == [
        -7068596171580360086,
        -7068596171580360085,
        3148052435857965064,
    ]
    path = write("order_date,order_time,login,sku\n2024-03-05,14:30,a@example.com,a\n")
    events, _ = read_log(path, columns={"visitor_id": "login"})
    assert events["key"].to_list() == [-626425166838031861]
