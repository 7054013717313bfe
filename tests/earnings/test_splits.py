"""Who gets which arm, and when a difference is believed."""

from collections import Counter

import numpy as np
import polars as pl
import pytest

from intently.app.earnings.intervals import Sample
from intently.app.earnings.verdict import MEASURES, estimate, verdict, winner
from intently.core.errors import UserError
from intently.core.merchandising import Merchandising, Placement
from intently.core.placements.split import Split
from intently.core.plan import Plans
from intently.core.query import Query
from intently.settings import load_settings
from tests.earnings.books import TWO_ARMS
from tests.earnings.traffic import simulated_log

PEOPLE = [f"visitor-{number}" for number in range(4000)]


def test_visitors_are_dealt_by_weight_and_apart_from_other_tests():
    uneven = Placement(arms={"a": {"weight": 3}, "b": {}})
    one, other = Split("home", uneven), Split("cart", uneven)
    pairs = Counter(one.arm_of(person) + other.arm_of(person) for person in PEOPLE)
    assert pairs == pytest.approx({"aa": 2250, "ab": 750, "ba": 750, "bb": 250}, abs=90)


def test_a_running_test_keeps_its_visitors_from_release_to_release():
    split = Split("home", Placement(**TWO_ARMS))
    assert "".join(split.arm_of(one)[0] for one in PEOPLE[:12]) == "oooonoonoonn"
    assert Split("home", Placement(**TWO_ARMS, n=3)).id == split.id
    assert Split("home", Placement(**TWO_ARMS, strategy="sknn")).id != split.id


def test_a_visitor_keeps_their_arm_through_a_login(books):
    served = set()
    for person in PEOPLE[:12]:
        before = books.ask(person, placement="home")
        assert books.ask(person, placement="home", user_id="customer-1")["arm"] == before["arm"]
        served.add((before["arm"], before["strategy"]))
    assert served == {("old", "auto"), ("new", "poprank")}


def test_requests_with_no_visitor_or_their_own_strategy_take_no_part(books):
    replies = [books.ask(None, placement="home"), books.ask(placement="home", strategy="sknn")]
    assert [(one["strategy"], one.get("arm")) for one in replies] == [
        ("auto", None),
        ("sknn", None),
    ]
    [home] = books.settle().placements
    assert (home.served, [arm.visitors for arm in home.test.arms]) == (2, [0, 0])
    assert "too early" in home.test.verdict


def test_an_arm_inherits_options_only_with_the_strategy():
    arms = {"same": {}, "other": {"strategy": "poprank+fm"}}
    plans = Plans(
        Merchandising({"home": Placement(strategy="bpr+fm", options={"p": 7}, n=3, arms=arms)})
    )
    found = [plans.plan(Query(placement="home", visitor_id=one)) for one in PEOPLE[:12]]
    assert {(one.arm, one.n, one.options.p == 7) for one in found} == {
        ("same", 3, True),
        ("other", 3, False),
    }


@pytest.mark.parametrize(
    ("arms", "message"),
    [
        ("a = {}", r"placements\.home\.arms: a split test has 2 to 6 arms"),
        ("a = {}\nb = {strategy = 'magic'}", r"placements\.home\.arms\.b\.strategy: use auto"),
        ("a = {}\nb = {weight = 0}", r"placements\.home\.arms\.b\.weight"),
        ("a = {}\nb = {share = 1}", r"arms\.b\.share: there is no such setting"),
    ],
)
def test_a_wrong_arm_is_named(tmp_path, arms, message):
    (tmp_path / "intently.toml").write_text(f"[placements.home.arms]\n{arms}")
    with pytest.raises(UserError, match=message):
        Plans(Merchandising(load_settings(data=tmp_path).placements))


def test_a_visitor_counts_once_with_all_that_they_bought_since_their_first_list(books):
    books.buy("bag")
    for _ in range(3):
        books.click(books.serve(placement="home", user_id="customer-1"), "mug")
    books.buy("mug")
    books.buy("hat-s", "customer-1")
    books.buy("bag", "a-stranger")
    [arm] = [arm for arm in books.settle().placements[0].test.arms if arm.visitors]
    values = {name: one.value for name, one in arm.per_visitor.items()}
    assert (arm.visitors, arm.clicks) == (1, 3)
    assert values == {"clicked": 1, "credited": 10, "ordered": 1, "spent": 30}


def spent(books):
    arms = books.settle().placements[0].test.arms
    return sum(arm.visitors * arm.per_visitor["spent"].value for arm in arms)


def test_a_customers_order_counts_whole_and_for_one_browser(books):
    for person in PEOPLE[:12]:
        books.serve(person, placement="home", user_id="customer-1")
    books.buy("mug", PEOPLE[0])
    books.buy("mug", "customer-1", quantity=20)
    assert spent(books) == pytest.approx(210)


def test_among_a_hundred_buyers_one_huge_order_is_cut_to_the_others(books):
    for number, person in enumerate(PEOPLE[:100]):
        books.serve(person, placement="home")
        books.buy("mug", person, quantity=1 if number else 10_000)
    assert spent(books) == pytest.approx(1000)


def arms_of(**counts):
    """Arms of 5,000 visitors, of whom so many clicked, and so many bought."""
    return estimate(
        {
            arm: {
                name: Sample(5000, [1] * (clicked if name == "clicked" else bought))
                for name in MEASURES
            }
            for arm, (clicked, bought) in counts.items()
        }
    )


def test_more_clicks_alone_make_no_winner_and_the_control_can_win():
    clicked = arms_of(a=(500, 200), b=(1000, 210))
    assert winner(clicked) is None
    assert verdict(clicked) == (
        "With “b”, visitors click the list more often than with “a”. "
        "The difference in what they buy overall is still noise."
    )
    assert winner(arms_of(a=(500, 400), b=(900, 200), c=(500, 100))) == "a"
    assert winner(arms_of(a=(500, 400), b=(500, 200), c=(500, 400))) is None


@pytest.mark.parametrize("shares", [(0.5, 0.5), (0.95, 0.05), (0.25,) * 4])
def test_equal_arms_rarely_differ_however_often_one_looks(tmp_path, shares):
    log, _ = simulated_log(tmp_path, 5000)
    spent = log.group_by("visitor_id").agg((pl.col("price") * pl.col("quantity")).sum())
    spent, random = spent.sort("visitor_id")["price"].to_numpy(), np.random.default_rng(0)

    def differ(amounts, arms):
        samples = {}
        for arm in range(len(shares)):
            own = amounts[arms == arm]
            money, ordered = (
                Sample(len(own), own[own > 0].tolist()),
                Sample(len(own), [1] * (own > 0).sum()),
            )
            samples[arm] = dict(zip(MEASURES, (ordered, money, ordered, money), strict=True))
        return any(one.sign for found in estimate(samples).values() for one in found.values())

    alarms = 0
    for _ in range(40):
        amounts, arms = random.permutation(spent), random.choice(len(shares), len(spent), p=shares)
        alarms += any(differ(amounts[:seen], arms[:seen]) for seen in range(500, 5001, 500))
    assert alarms <= 2
