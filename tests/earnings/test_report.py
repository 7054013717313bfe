import csv
import json
from contextlib import closing
from datetime import UTC, date, datetime, timedelta

import pytest

from intently.app.earnings.export import to_csv
from intently.app.earnings.report import earnings, product_earnings
from intently.core.fields import DAY, to_micros
from intently.storage.database.earnings import Credited, lists, members, purchases
from intently.storage.database.list_items import item_hashes
from tests.earnings.books import ITEMS, Books

pytestmark = pytest.mark.quick

YEN_PEN = {"item_id": "=pen", "title": "+Pen, “fine”", "price": 500, "currency": "JPY"}


def money(row):
    return {one.currency: one.revenue for one in row.revenues}


def test_currencies_stay_apart_in_the_ledger_the_totals_and_the_export(tmp_path):
    with closing(Books(tmp_path, [*ITEMS, YEN_PEN], currency="EUR")) as books:
        books.time -= 60 * DAY
        served = books.serve(rules_of={"mug": ["@spring", "own"], "=pen": ["own"]})
        books.buy("mug", recommendation_id=served)
        books.buy("mug", order_id="2", price=12, currency="USD")
        books.buy("=pen", recommendation_id=served)
        report = books.settle()
        books.time += 40 * DAY
        assert books.settle().products == report.products
        assert books.settle().placements == report.placements
        assert books.settle().rules == report.rules
        in_yen = earnings(books.storage, 100, books.time, currency="JPY")
        mug = product_earnings(books.storage, "mug", report.first_day, report.last_day)
    assert (report.currency, report.revenue, report.bought) == ("EUR", 10, 2)
    assert money(report) == money(report.rules[0]) == {"EUR": 10, "JPY": 500, "USD": 12}
    assert (in_yen.revenue, in_yen.products[0].item_id) == (500, "=pen")
    assert (mug["clicks"], mug["revenue"], len(mug["revenues"])) == (1, 10, 2)

    def exported(by):
        return list(csv.reader(to_csv(report, by).decode("utf-8-sig").splitlines()))

    assert exported("product") == [
        ["item_id", "title", "clicks", "bought", "conversion", "currency", "revenue", "refunded"],
        ["mug", "", "1", "1", "1.0", "EUR", "10.0", "0.0"],
        ["mug", "", "", "", "", "USD", "12.0", "0.0"],
        ["'=pen", "'+Pen, “fine”", "1", "1", "1.0", "JPY", "500.0", "0.0"],
    ]
    assert exported("rule")[-2][:3] == ["'@spring", "1", "1"]


def test_without_the_setting_unnamed_money_is_in_the_only_currency_named(tmp_path):
    with closing(Books(tmp_path)) as books:
        books.buy("mug", recommendation_id=books.serve())
        books.buy("mug", order_id="2", price=12, currency="USD")
        assert books.figures("currency", "revenue") == ("USD", 22)
        books.buy("mug", order_id="3", price=9, currency="GBP")
        assert money(books.settle()) == {None: 10, "USD": 12, "GBP": 9}


def test_purchases_filed_before_currencies_were_kept_get_theirs(tmp_path):
    with closing(Books(tmp_path, currency="EUR")) as books:
        books.buy("mug", recommendation_id=books.serve(), price=12, currency="USD")
        books.settle()
        with books.storage.database.writing() as connection:
            connection.execute(purchases.update().values(currency=""))
            Credited.load(connection).model_copy(update={"has_currencies": False}).save(connection)
        assert money(books.settle()) == {"USD": 12}


def test_days_are_those_of_the_shops_time_zone(tmp_path):
    with closing(Books(tmp_path, timezone="Asia/Tokyo")) as books:
        day = date.today() - timedelta(10)
        midnight = to_micros(datetime(day.year, day.month, day.day, 15, tzinfo=UTC))
        for books.time in (midnight - 2_000_000, midnight, midnight + 1):
            books.serve()
        found = [(one.day, one.served) for one in books.settle().days]
        assert found == [(day, 1), (day + timedelta(1), 2)]
        assert earnings(books.storage, 1, books.time).served == 2
        assert earnings(books.storage, 1, books.time, last_day=day).served == 1


def test_a_batch_that_waited_through_an_upgrade_is_filed_whole(tmp_path):
    with closing(Books(tmp_path)) as books:
        row = ["a" * 24, books.time, "home", "new", None, "mug\x1fbag", "b" * 32, None]
        batch = {"format": 2, "tests": {"home": "t1"}, "served": [row], "shown": []}
        books.run(books.engine.store.add_served(json.dumps(batch).encode()))
        assert books.figures("served", "shown") == (1, 1)
        assert [one.items for one in books.rows(lists)] == [item_hashes(["mug", "bag"])]
        assert books.rows(members) == [("t1", bytes.fromhex("b" * 32), "new", books.time)]
