"""Which clicks and purchases a list is credited with."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count

import polars as pl
import pytest

from intently.app.earnings.recorder import Recorder
from intently.app.earnings.report import earnings
from intently.core.fields import DAY, MINUTE
from intently.offline.archive.archive import Archive
from intently.offline.archive.draining import drain
from intently.offline.earnings import claims, ledger
from intently.offline.earnings.crediting import credit
from intently.offline.ingest.importing import import_files
from intently.offline.progress import silent
from intently.storage.database.earnings import allowances
from intently.storage.database.erasures import erase


def test_figures_are_by_placement_and_by_the_day_of_the_list(books):
    lists = [books.serve() for _ in range(5)]
    books.recorder.shown(lists[:4])
    books.click(lists[0], "mug")
    books.click(lists[0], "bag")
    books.time += DAY
    books.serve()
    books.serve(placement="trending")
    books.buy("bag", price=40, quantity=2)
    books.buy("hat", price=1000)
    mine, trending, _ = books.settle().placements
    assert (mine.placement, mine.served, mine.shown, mine.clicks) == ("for_you", 6, 4, 2)
    assert (mine.click_rate, mine.conversion, mine.revenue) == (0.5, 0.5, 80)
    assert [(day.served, day.revenue) for day in mine.days] == [(5, 80), (1, 0)]
    assert (trending.served, trending.click_rate, trending.conversion) == (1, None, None)


def test_a_servers_list_counts_as_shown_and_a_pages_only_when_reported_or_clicked(books):
    books.click(books.serve(), "mug")
    books.serve()
    assert books.figures("served", "shown", "click_rate") == (2, 1, None)
    books.serve(from_page=False)
    books.recorder.shown([books.serve(from_page=False, placement="recently_viewed", visitor="bo")])
    assert books.figures("served", "shown", "click_rate") == (4, 2, 0.5)


def test_repeated_and_forged_reports_and_clicks_count_nothing_and_do_not_pile_up(
    books, monkeypatch
):
    monkeypatch.setattr(claims, "MAX_WAITING", 20)
    list_id = books.serve(exclude=["bag"])
    for _ in range(2):
        books.recorder.shown([list_id, *(f"{'abcd' * 5}{number:04}" for number in range(100))])
        for item in ("mug", "4001", "bag"):
            books.click(list_id, item)
        books.click("f" * 24, "mug")
        books.click("no list", "mug")
        assert books.figures("shown", "clicks") == (1, 1)
    assert 0 < books.stored().count("abcd" * 5) <= 20
    books.time += 16 * MINUTE
    books.settle()
    assert "abcd" * 5 not in books.stored()


def test_a_click_and_a_report_wait_for_a_list_that_another_process_still_holds(books):
    other = Recorder(books.storage)
    seen, clicked = books.serve(recorder=other), books.serve(recorder=other)
    books.recorder.shown([seen])
    books.click(clicked, "mug")
    books.buy("mug")
    assert books.figures("shown", "revenue") == (0, 0)
    books.run(other.close())
    assert books.figures("shown", "revenue") == (2, 10)


@pytest.mark.parametrize(
    ("query", "clicked"), [({}, "hat"), ({}, "hat-s"), ({"candidates": ["hat-s"]}, "hat")]
)
def test_any_variant_counts_for_its_product_at_its_own_price(books, query, clicked):
    books.click(books.serve(**query), clicked)
    books.buy("hat-l")
    assert books.figures() == (1, 1, 25)


def test_a_purchase_goes_to_the_list_that_it_names_or_else_to_the_last_click(books):
    first, last = books.serve(placement="trending"), books.serve()
    for list_id in (first, last):
        books.click(list_id, "mug")
        books.click(list_id, "bag")
    books.buy("mug")
    books.buy("bag", "the-till", recommendation_id=first)
    earned = {one.placement: one.revenue for one in books.settle().placements}
    assert earned == {"for_you": 10, "trending": 50, "home": 0}


def test_nothing_is_credited_outside_the_windows_or_for_someone_else(books):
    list_id = books.serve()
    books.buy("mug")
    books.click(list_id, "mug")
    books.buy("mug", "bo")
    books.time += 7 * DAY
    books.buy("mug")
    books.click(list_id, "bag")
    assert books.figures() == (1, 0, 0)


def test_a_click_before_a_login_earns_the_order_that_names_only_the_customer(books):
    books.click(books.serve(), "mug")
    books.buy("mug", "customer-1", order_id="1")
    assert books.figures() == (1, 0, 0)
    books.send("view", "bag", user_id="customer-1")
    assert books.figures() == (1, 1, 10)


def test_a_customer_is_followed_across_devices_but_not_confused_on_a_shared_one(books):
    list_id = books.serve(user_id="customer-1")
    books.click(list_id, "mug", user_id="customer-1")
    books.click(list_id, "bag", user_id="customer-1")
    books.buy("mug", "phone", user_id="customer-1")
    books.buy("bag", user_id="customer-2")
    assert books.figures() == (2, 1, 10)


@pytest.mark.parametrize("page_first", [True, False])
def test_an_order_that_both_page_and_server_report_counts_once_at_the_servers_price(
    books, page_first
):
    books.click(books.serve(), "mug")
    reports = [{"from_page": True, "quantity": 100}, {"visitor": "guest-7", "price": 8}]
    totals = []
    for report in reports if page_first else reversed(reports):
        books.buy("mug", order_id="1", **report)
        totals += books.figures("revenue")
    assert totals == [1000 if page_first else 0, 8]


def test_imported_orders_earn_until_their_import_is_undone(books, tmp_path):
    books.click(books.serve(), "mug")
    order = {"type": "purchase", "visitor_id": "ann", "item_id": "mug", "price": 9}
    pl.DataFrame([order | {"timestamp": books.time + MINUTE}]).write_csv(tmp_path / "orders.csv")
    import_files(books.storage, [tmp_path / "orders.csv"], None, silent)
    assert books.figures() == (1, 1, 9)
    with Archive(books.storage).writing() as change:
        change.undo(1)
    assert books.figures() == (1, 0, 0)


@pytest.mark.parametrize("mishap", ["dies", "is overtaken"])
def test_a_round_that_stops_before_any_of_its_writes_counts_each_thing_once(
    books, monkeypatch, mishap
):
    writing, left = ledger.Ledger.writing, -1

    def interrupted(self):
        nonlocal left
        if (left := left - 1) == 0:
            if mishap == "dies":
                raise SystemExit
            with ThreadPoolExecutor(1) as rival:  # the worker that took over the lease
                rival.submit(credit, books.storage, books.time).result()
        return writing(self)

    monkeypatch.setattr(ledger.Ledger, "writing", interrupted)
    monkeypatch.setattr(ledger, "ROWS_AT_ONCE", 2)
    books.time -= 30 * 30 * DAY
    for visits in count(1):
        books.time += 30 * DAY  # so the round also closes the last visit's clicks
        visitor = f"visitor-{visits}"
        lists = [books.serve(visitor, placement="home") for _ in range(3)]
        books.recorder.shown(lists[1:2])
        books.click(lists[0], "mug", visitor)
        books.buy("mug", visitor)
        books.run(books.recorder.write())
        drain(books.storage)
        left = visits
        with suppress(SystemExit):
            credit(books.storage, books.time)
        was_stopped, left = left <= 0, -1
        figures = books.figures("served", "shown", "clicks", "revenue")
        assert figures == (3 * visits, 2 * visits, visits, 10 * visits)
        assert sorted(row.used for row in books.rows(allowances)) == [1, 3]
        if not was_stopped:
            break
    assert visits > 10


def test_within_30_days_only_nameless_totals_are_left(books):
    first = books.serve(placement="home", user_id="customer-1")
    books.click(first, "mug")
    books.time += 2 * DAY
    books.click(books.serve(), "mug")
    books.buy("mug", recommendation_id=first)
    before, names = books.settle(), [books.storage.pseudonyms("ann").hex(), first]
    assert all(name in books.stored() for name in names)
    for days in (28, 2):  # the first click goes, and its purchase must not pass to the second
        books.time += days * DAY
        after = books.settle()
        assert [one.days for one in after.placements] == [one.days for one in before.placements]
    assert not books.stored()


def test_an_erased_person_leaves_the_records_even_those_still_on_their_way(books):
    def visit(visitor):
        list_id = books.serve(visitor, placement="home", user_id=f"customer-{visitor}")
        books.click(list_id, "mug", visitor, user_id=f"customer-{visitor}")
        books.buy("mug", visitor)

    visit("ann")
    visit("bo")
    books.settle()
    visit("ann")
    erase(books.storage, {"ann": books.time, "customer-ann": books.time})
    [home] = books.settle().placements
    assert (sum(arm.visitors for arm in home.test.arms), home.revenue) == (1, 20)
    pseudonym, stored = books.storage.pseudonyms, books.stored()
    people = ("ann", "customer-ann", "bo", "customer-bo")
    assert [one for one in people if pseudonym(one).hex() in stored] == ["bo", "customer-bo"]


def test_a_round_with_no_new_events_loads_no_heavy_library(books):
    books.click(books.serve(), "mug")
    books.settle()
    books.recorder.shown([books.serve()])
    books.run(books.recorder.write())
    code = (
        "import pickle, sys; from intently.offline.earnings.crediting import credit;"
        "credit(*pickle.load(sys.stdin.buffer));"
        "print({'polars', 'numba', 'numpy'} & set(sys.modules))"
    )
    given = pickle.dumps((books.storage, books.time))
    assert subprocess.check_output([sys.executable, "-c", code], input=given) == b"set()\n"
    assert earnings(books.storage, 1, books.time).served == 2
