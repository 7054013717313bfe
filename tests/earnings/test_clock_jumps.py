"""The system's clock jumps, and the worker credits by the trusted time."""

import time

import pytest

from intently.app.earnings.report import earnings
from intently.core.fields import DAY, MINUTE
from intently.offline.archive.draining import drain
from intently.offline.worker.tasks import run_task
from intently.storage.database.erasures import erase

YEAR = 365 * DAY


@pytest.fixture(autouse=True)
def _system_clock(books, monkeypatch):
    monkeypatch.setattr(time, "time_ns", lambda: books.time * 1000)


def visit(books, visitor):
    customer = f"customer-{visitor}"
    list_id = books.serve(visitor, placement="home", user_id=customer)
    books.click(list_id, "mug", visitor, user_id=customer)
    books.buy("mug", visitor)
    books.run(books.recorder.write())


def work(books):
    """After a round: the split test's visitors and what they spent, and each day's revenue."""
    books.time += MINUTE
    drain(books.storage)
    run_task(books.storage, "credit")
    [home] = earnings(books.storage, 3650, books.time + 2 * YEAR).placements
    arms = home.test.arms
    spent = sum(arm.visitors * arm.per_visitor["spent"].value for arm in arms)
    return sum(arm.visitors for arm in arms), round(spent), [day.revenue for day in home.days]


@pytest.mark.parametrize("jump", [YEAR, -YEAR])
def test_a_jump_and_back_leaves_a_split_test_as_it_was(books, jump):
    for days, visitor in ((0, "ann"), (2, "bo")):
        books.time += days * DAY
        visit(books, visitor)
        work(books)
    for step in (jump, 0, -jump, 0):
        books.time += step
        assert work(books) == (2, 20, [10, 10])


@pytest.mark.parametrize("filed_while_ahead", [True, False])
def test_what_was_served_while_the_clock_was_ahead_counts_now_and_leaves_on_time(
    books, filed_while_ahead
):
    visit(books, "ann")
    work(books)
    books.time += YEAR
    visit(books, "bo")
    if filed_while_ahead:
        work(books)
    books.time -= YEAR
    assert work(books) == (2, 20, [20])
    books.buy("mug", "bo")
    assert work(books) == (2, 30, [30])
    for _ in range(15):
        books.time += 2 * DAY
        found = work(books)
    assert (found, books.stored()) == ((2, 30, [30]), "")  # the test keeps its totals


def test_an_erasure_takes_what_was_filed_while_the_clock_was_ahead(books):
    visit(books, "ann")
    work(books)
    books.time += YEAR
    visit(books, "bo")
    work(books)
    visit(books, "bo")
    books.time -= YEAR
    erase(books.storage, {"bo": books.time})
    assert work(books)[0] == 1
    assert books.storage.pseudonyms("bo").hex() not in books.stored()


def test_after_a_long_stop_lists_keep_their_true_day_and_can_be_clicked(books):
    visit(books, "ann")
    work(books)
    books.time += 12 * DAY
    list_id = books.serve("bo", placement="home")
    books.run(books.recorder.write())
    work(books)
    books.time += DAY  # the step is now believed
    work(books)
    books.click(list_id, "mug", "bo")
    books.buy("mug", "bo")
    assert work(books) == (2, 20, [10, 10])
