"""What one client of the public key can add to earnings and split tests."""

import pytest
import sqlalchemy as sa

from intently.app.earnings.batch import UNKNOWN_CLIENT
from intently.core.clients import CRAWLER, MAX_LISTS, MAX_VISITORS
from intently.core.events import Event
from intently.core.fields import DAY
from intently.core.query import Query
from intently.storage.database.earnings import earning_click, purchases


def test_a_flood_of_purchases_after_one_click_earns_one_orders_worth(books):
    books.click(books.serve(), "mug", from_page=True)
    for order in range(200):
        books.buy("mug", from_page=True, order_id=f"o{order}", quantity=100, price=10)
    assert books.figures() == (1, 1, 1000)


def test_made_up_visitors_who_know_their_arm_make_no_winner(books):
    for number in range(400):
        books.serve(f"honest-{number}", placement="home")
    for number in range(200):
        visitor = f"made-up-{number}"
        reply = books.ask(visitor, placement="home", address="one")
        if reply["arm"] == "new":
            books.buy("mug", visitor, address="one", order_id=f"o{number}", price=10)
    test = books.settle().placements[0].test
    assert test.winner is None
    assert sum(arm.visitors for arm in test.arms) == 400 + MAX_VISITORS
    assert sum(arm.visitors * arm.per_visitor["ordered"].value for arm in test.arms) <= MAX_VISITORS


def test_lists_and_clicks_are_bounded_and_a_crawlers_count_nothing(books):
    for number in range(MAX_LISTS + 20):
        books.click(books.serve(f"v{number}", address="one"), "mug", f"v{number}", address="one")
    query = Query(visitor_id="robot")
    served = books.run(books.engine.serve(query, books.time))
    books.recorder.served(query, served, books.time, CRAWLER)
    assert books.figures("served", "clicks") == (MAX_LISTS, MAX_VISITORS)


def test_an_allowance_lasts_from_round_to_round_and_a_member_does_not_use_it_again(books):
    for visitor in ("ann", "ann", "bo", "ann", "cy", "di", "bo"):
        books.serve(visitor, placement="home", address="one")
        [home] = books.settle().placements
    assert (home.served, sum(arm.visitors for arm in home.test.arms)) == (6, MAX_VISITORS)


def test_the_lists_of_unknown_clients_are_a_pages_and_share_no_allowance(books):
    query = Query(visitor_id="ann")
    for _ in range(MAX_LISTS + 1):
        served = books.run(books.engine.serve(query, books.time))
        books.recorder.served(query, served, books.time, UNKNOWN_CLIENT)
    assert books.figures("served", "shown") == (MAX_LISTS + 1, 0)


def test_the_shops_own_orders_earn_for_everyone_in_an_office(books):
    for number in range(20):
        visitor = f"clerk-{number}"
        books.click(books.serve(visitor, address="office"), "mug", visitor, address="office")
        books.buy("mug", visitor, order_id=f"o{number}")
    assert books.figures() == (20, 20, 200)


def test_an_address_with_most_visitors_for_days_is_spared_from_its_first_day(books):
    revenues = []
    for day in range(4):
        books.time = (books.time // DAY + 1) * DAY
        for number in range(10):
            visitor = f"v-{day}-{number}"
            books.click(books.serve(visitor, address="proxy"), "mug", visitor, address="proxy")
            books.buy("mug", visitor, address="proxy", order_id=visitor)
        revenues.append(books.settle().revenue)
    assert revenues == [30, 60, 300, 400]


def order(books, number, *, confirmed_as):
    visitor = f"v{number}"
    books.click(books.serve(visitor), "mug", visitor, from_page=True)
    books.buy("mug", visitor, from_page=True, order_id=f"o{number}")
    if confirmed_as:
        books.buy("mug", visitor, order_id=confirmed_as)


def test_a_pages_order_that_the_server_lacks_stops_earning_until_the_server_sends_it(books):
    order(books, 0, confirmed_as=None)
    assert books.figures("revenue") == (10,)
    for number in range(1, 6):
        order(books, number, confirmed_as=f"o{number}")
    assert books.figures("revenue") == (50,)
    books.buy("mug", "v0", order_id="o0")
    assert books.figures("revenue") == (60,)
    books.time += DAY  # no order of the server's covers this day yet
    order(books, 6, confirmed_as=None)
    assert books.figures("revenue") == (70,)


def test_a_server_with_other_order_ids_contradicts_no_page(books):
    for number in range(6):
        order(books, number, confirmed_as=None)
        books.buy("bag", "till", order_id=f"receipt-{number}")
    assert books.figures("revenue") == (60,)


@pytest.mark.parametrize("user_id", [None, "customer"])
def test_crediting_a_purchase_takes_no_more_steps_after_more_clicks(books, user_id):
    def steps_after(clicks):
        lists = [books.serve(from_page=False, n=3) for _ in range(clicks)]
        view = {"type": "view", "visitor_id": "ann", "item_id": "mug", "user_id": user_id}
        events = [Event(**view, recommendation_id=one) for one in lists]
        books.run(books.engine.track(events, books.time))
        books.buy("mug", order_id="1", user_id=user_id, timestamp=books.time + DAY // 2)
        books.settle()
        query = sa.select(earning_click()).select_from(purchases)
        with books.storage.database.reading() as connection:
            assert connection.scalar(query)
            return steps(connection, query)

    few = steps_after(3)
    assert steps_after(300) < 2 * few


def steps(connection, query):
    """SQLite's instructions, or the rows that PostgreSQL reads from any table."""
    if connection.dialect.name == "sqlite":
        taken, driver = [], connection.connection.driver_connection
        driver.set_progress_handler(lambda: taken.append(1), 1)
        connection.execute(query).all()
        driver.set_progress_handler(None, 1)
        return len(taken)
    read = sa.text("SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_xact_user_tables")
    before = connection.scalar(read)
    connection.execute(query).all()
    return connection.scalar(read) - before
