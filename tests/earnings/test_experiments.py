"""Results that outlast the ledger, holdouts, currencies, and how long a test takes."""

from contextlib import closing

import numpy as np
import pytest

from intently.app.earnings.intervals import Sample, difference_interval
from intently.app.earnings.verdict import MEASURES, added, alpha_of, estimate, verdict, winner
from intently.app.experiments.forecast import Traffic, forecast, shop_traffic, visitors_needed
from intently.app.experiments.lifecycle import NewExperiment, start, stop
from intently.app.experiments.results import reports
from intently.core.fields import DAY
from intently.core.merchandising import Placement
from intently.core.plan import Plans
from intently.storage.database.earnings import members
from intently.storage.database.experiments import Record
from intently.storage.database.merchandising import load_merchandising
from tests.earnings.books import Books

HOLDOUT = {"on": {}, "off": {"holdout": True}}


def begin(books, arms=HOLDOUT):
    """Its id, and some visitors of each arm."""
    new = NewExperiment(placement="for_you", arms=arms)
    record = start(books.storage, new, "mia", books.time)
    plans = Plans(load_merchandising(books.storage))
    books.engine.state = books.engine.state.with_plans(plans)
    people, arm_of = [f"visitor-{at}" for at in range(100)], plans.splits["for_you"].arm_of
    return record.id, {arm: [one for one in people if arm_of(one) == arm] for arm in arms}


def report(books, **which):
    books.settle()
    with books.storage.database.reading() as connection:
        return reports(connection, books.settings, Record.find(connection, **which), books.time)[0]


def sums(experiment, measure):
    arms = experiment.result.arms
    return [round(arm.visitors * arm.per_visitor[measure].value, 2) for arm in arms]


def test_a_stopped_result_takes_late_orders_and_refunds_and_then_stays(books):
    test, people = begin(books)
    (early, late), held = people["on"][:2], people["off"][0]
    books.serve(early)
    books.time += 10 * DAY
    assert books.ask(held)["items"] == []
    books.buy("bag", held, order_id="1")
    books.buy("hat-s", held, order_id="1")
    books.click(books.serve(late), "mug", late)
    stop(books.storage, test, "max", books.time)  # no round has seen any of this
    books.time += DAY
    books.buy("mug", late)
    books.buy("bag", early)
    books.send("refund", "bag", held, order_id="1")
    before = report(books, id=test)
    assert [arm.visitors for arm in before.result.arms] == [2, 1]
    assert (sums(before, "spent"), sums(before, "credited")) == ([10, 20], [10, 0])
    assert (before.author, before.stopped_by, before.result.final) == ("mia", "max", False)

    for days, left in ((19, 2), (400, 0), (1, 0)):
        books.time += days * DAY
        after = report(books, id=test).result
        assert len(books.rows(members)) == left
        assert after == before.result.model_copy(update={"final": not left})


def test_an_order_is_not_counted_again_for_the_buyers_other_browser(books):
    test, people = begin(books)
    books.serve(people["on"][0], user_id="customer-1")
    books.time += 5 * DAY
    books.serve(people["off"][0], user_id="customer-1")
    books.buy("bag", people["on"][0], user_id="customer-1")
    for days in (0, 25, 10):
        books.time += days * DAY
        assert sums(report(books, id=test), "spent") == [50, 0]


def test_a_test_from_the_file_is_kept_when_its_arms_go(books):
    books.serve(placement="home")
    books.buy("bag")
    before = report(books, placement="home")
    assert (before.source, before.status) == ("file", "running")
    assert 'strategy = "poprank"' in before.adoption["new"].toml
    books.settings.placements = {"home": Placement()}
    books.time += 40 * DAY
    after = report(books, id=before.id)
    assert (after.status, after.result.arms) == ("stopped", before.result.arms)
    assert sum(sums(after, "spent")) == 50


def test_a_test_that_ended_before_any_round_is_kept_too(books):
    books.serve(placement="home")
    books.buy("bag")
    books.settings.placements = {}
    found = report(books, placement="home")
    assert (found.status, sums(found, "spent")) == ("stopped", [50])


def test_an_edit_in_the_file_during_a_test_is_noted(books):
    assert report(books, placement="home").note is None
    books.settings.placements["home"] = books.settings.placements["home"].model_copy(
        update={"n": 3}
    )
    assert "placement changed" in report(books, placement="home").note


def test_two_currencies_are_compared_apart(tmp_path):
    with closing(Books(tmp_path, currency="USD")) as books:
        test, people = begin(books)
        for person, currency in zip(people["on"], ("USD", None, "JPY"), strict=False):
            books.serve(person)
            books.buy("mug", person, price=3000 if currency == "JPY" else 10, currency=currency)
        for days in (0, 40):
            books.time += days * DAY
            found = report(books, id=test)
            assert (found.result.currency, sums(found, "spent")) == ("USD", [20, 0])
            assert sums(found, "ordered") == [3, 0]
            assert found.result.arms[0].other_currencies["JPY"]["spent"].value == 1000


@pytest.mark.parametrize("order", [("on", "off"), ("off", "on")])
def test_a_holdout_is_judged_by_money_and_orders_and_never_by_clicks(order):
    def judged(buyers):
        def sample(arm, name):
            if name in ("clicked", "credited"):
                return Sample(5000, [1] * 900 * (arm == "on"))
            return Sample(5000, [50 if name == "spent" else 1] * (buyers if arm == "on" else 200))

        found = estimate(
            {arm: {one: sample(arm, one) for one in MEASURES} for arm in order}, ["off"]
        )
        assert not any(found[arm]["clicked"].difference for arm in order)
        return winner(found), verdict(found, added(found, ["off"], {"on": 5000}), "EUR")

    won, sentence = judged(400)
    assert won == "on"
    assert sentence.startswith("Against showing no list, “on” adds about 2,000 EUR (+1,1")
    assert "and 40.0 buyers (+23" in sentence
    won, sentence = judged(205)
    assert (won, "is still noise" in sentence, "click" in sentence) == (None, True, False)
    assert judged(50)[0] == "off"


@pytest.mark.parametrize(("rate", "effect", "weights"), [(0.03, 0.3, (1, 1)), (0.1, 0.3, (9, 1))])
def test_most_simulated_tests_end_within_the_forecast_and_few_in_a_third(rate, effect, weights):
    needed, random, looks = visitors_needed(rate, effect, weights), np.random.default_rng(0), 12
    sizes = [needed * weight // sum(weights) // looks for weight in weights]

    def ends_at():
        buyers = random.binomial(sizes, [rate, rate * (1 + effect)], (looks, 2)).cumsum(axis=0)
        for look, counts in enumerate(buyers, 1):
            control, arm = (Sample(look * n, [1] * k) for n, k in zip(sizes, counts, strict=True))
            if (difference_interval(arm, control, alpha_of(2)) or (0,))[0] > 0:
                return look
        return looks + 1

    ends = np.array([ends_at() for _ in range(100)])
    assert 0.75 <= (ends <= looks).mean() <= 0.93
    assert (ends <= looks / 3).mean() < 0.25


def test_the_forecast_follows_the_shops_traffic_and_says_when_it_is_too_little(books):
    def traffic():
        books.settle()
        with books.storage.database.reading() as connection:
            return shop_traffic(connection, "for_you", books.time + 2 * DAY)

    assert forecast(traffic(), (1, 1), 0.1).days is None
    for at in range(40):
        books.serve(f"visitor-{at}")
        if at < 10:
            books.buy("mug", f"visitor-{at}")
    assert traffic()[:2] == pytest.approx((20, 5), rel=0.01)
    slow = forecast(traffic(), (1, 1), 0.1)
    assert not slow.enough_traffic
    assert slow.sentence.startswith("There is too little traffic to tell.")
    busy = Traffic(20_000, 600, "experiment")
    fresh, later = forecast(busy, (1, 1), 0.1), forecast(busy, (1, 1), 0.1, so_far=100_000)
    assert (fresh.enough_traffic, fresh.days - later.days) == (True, 5)
