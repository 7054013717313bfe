"""Which clicks and purchases a list is credited with."""

import subprocess
import sys
from contextlib import closing

import polars as pl
import pytest

from intently.app.earnings.inbox import Inbox
from intently.app.earnings.recorder import Recorder
from intently.core.erasures import Erasures, Pseudonyms
from intently.core.fields import DAY, MINUTE
from intently.offline.archive.archive import Archive
from intently.offline.earnings import claims
from intently.offline.earnings.events import Events
from intently.offline.ingest.importing import import_files
from intently.offline.progress import silent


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
    other = Recorder(books.settings)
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
    import_files(books.settings, [tmp_path / "orders.csv"], None, silent)
    assert books.figures() == (1, 1, 9)
    with Archive(tmp_path / "archive").writing() as change:
        change.undo(1)
    assert books.figures() == (1, 0, 0)


@pytest.mark.parametrize(("owner", "step"), [(Inbox, "remove"), (Events, "file")])
def test_a_round_that_dies_before_it_marks_its_progress_doubles_nothing(
    books, monkeypatch, owner, step
):
    def die(*arguments):
        if owner is Events:
            work(*arguments)
        raise SystemExit

    books.click(books.serve(from_page=False), "mug")
    books.buy("mug")
    work = getattr(owner, step)
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(owner, step, die)
        books.settle()
    assert books.figures("served", "shown", "clicks", "revenue") == (1, 1, 1, 10)


def test_within_30_days_only_nameless_totals_are_left(books):
    first = books.serve(placement="home", user_id="customer-1")
    books.click(first, "mug")
    books.time += 2 * DAY
    books.click(books.serve(), "mug")
    books.buy("mug", recommendation_id=first)
    before, names = books.settle(), [Pseudonyms(books.settings)("ann").hex(), first]
    assert all(name in books.stored() for name in names)
    for days in (28, 2):  # the first click goes, and its purchase must not pass to the second
        books.time += days * DAY
        after = books.settle()
        assert [one.days for one in after.placements] == [one.days for one in before.placements]
    assert "x'" not in books.stored()


def test_an_erased_person_leaves_the_records_even_those_still_on_their_way(books):
    def visit(visitor):
        list_id = books.serve(visitor, placement="home", user_id=f"customer-{visitor}")
        books.click(list_id, "mug", visitor, user_id=f"customer-{visitor}")
        books.buy("mug", visitor)

    visit("ann")
    visit("bo")
    books.settle()
    visit("ann")
    with closing(Erasures(books.settings)) as erasures:
        erasures.erase({"ann": books.time, "customer-ann": books.time})
    [home] = books.settle().placements
    assert (sum(arm.visitors for arm in home.test.arms), home.revenue) == (1, 20)
    pseudonym, stored = Pseudonyms(books.settings), books.stored()
    people = ("ann", "customer-ann", "bo", "customer-bo")
    assert [one for one in people if pseudonym(one).hex() in stored] == ["bo", "customer-bo"]


def test_a_round_with_no_new_events_loads_no_heavy_library(books):
    books.click(books.serve(), "mug")
    books.settle()
    books.serve()
    books.run(books.recorder.write())
    code = (
        "import sys; from intently.settings import Settings;"
        "from intently.offline.worker.credit import run; run(Settings(data=sys.argv[1]));"
        "print({'polars', 'numba', 'numpy'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, books.settings.data], text=True)
    assert printed == "set()\n"
