"""Each protocol on a log small enough to work out on paper."""

import pytest

from intently.app.jobs.replay_spec import ReplaySpec
from intently.core.errors import UserError
from intently.core.fields import DAY, MINUTE
from intently.offline.replay.given_n import suggested_options
from intently.offline.replay.metrics import marks
from intently.offline.replay.result import Row
from tests.support.shop import START, event

pytestmark = pytest.mark.quick


def visit(visitor, day, *steps):
    """Steps such as "view a", a minute apart, with no session id."""
    return [
        event(visitor, *step.split(" ", 1), timestamp=START + day * DAY + minute * MINUTE)
        for minute, step in enumerate(steps)
    ]


def rows(replay):
    return {(row.strategy, row.slice): row for row in replay.result.results}


# Popularity before day 5: a 4, b 3, c 2, d 1.
PAST = [
    *visit("u1", 0, "view a", "view b", "view c", "view d"),
    *visit("u2", 1, "view a", "view b", "view c"),
    *visit("u3", 2, "view a", "view b", "purchase a"),
]
CUT = START + 5 * DAY


def test_the_marks_of_one_list():
    assert marks(["x", "a", "y", "b"], ["a", "b", "c"], 4) == pytest.approx(
        (2 / 3, 0.5, 0.5, 4 / 7)
    )
    assert marks(["x", "y", "a"], ["a"], 2) == (0, 0, 1 / 3, 0)
    assert marks([], ["a"], 10) == (0, 0, 0, 0)


def test_timeline(run):
    later = visit("new", 6, "view d", "cart d", "view c", "purchase d", "purchase b")
    found = rows(run(PAST + later, cut=CUT, length=2, strategies=["poprank"]))
    # Two asks: before the visit, and after viewing d. The view of c follows a cart.
    # poprank lists a, b both times. recent lists a, b and then d, a.
    popular, recent = found["poprank", "all"], found["recent", "all"]
    assert (popular.cases, popular.recall, popular.precision, popular.mrr) == (2, 0.5, 0.5, 0.5)
    assert (popular.catalog_coverage, popular.known_share) == (0.5, 0)
    assert (recent.recall, recent.mrr, recent.catalog_coverage) == (0.5, 0.75, 0.75)
    # Once d is viewed, b alone is a target.
    assert found["poprank", "discovery"].recall == found["recent", "discovery"].recall == 0.75


def test_timeline_without_purchases_predicts_the_next_view(run):
    replay = run(PAST[:-1] + visit("u2", 6, "view d", "view a", "view c"), cut=CUT, length=2)
    popular = rows(replay)["poprank", "all"]
    assert (popular.cases, popular.recall, popular.known_share) == (2, 0.5, 1)
    assert "next view" in replay.result.notes[0]


def test_timeline_ignores_what_is_sold_out_today(run):
    items = [{"item_id": name, "available": False} for name in "abcd"]
    replay = run(PAST + visit("new", 6, "purchase a"), items, cut=CUT, strategies=["poprank"])
    assert rows(replay)["poprank", "all"].recall == 1


def test_session(run):
    buyer = visit("buyer", 3, "view d") + visit("buyer", 4, "view c", "purchase c", "view a")
    spec = {"protocol": "session", "length": 1, "reveal": ["v0p1", "v1p0"]}
    found = rows(run(PAST + buyer, strategies=["poprank", "recent", "cooccur"], **spec))
    # The visits of u3 and of day 4 are held out. That leaves a, b, c and d with 2 each, so in
    # that order: u3's a stands first, and the buyer's c third.
    popular = found["poprank", "v0p1"]
    assert (popular.cases, popular.recall, popular.known_share) == (2, 0.5, 0.5)
    assert popular.mrr == pytest.approx((1 + 1 / 3) / 2)
    assert found["recent", "v0p1"].mrr == (1 + 1 / 4) / 2
    assert found["recent", "v1p0"].recall == 1
    # cooccur cannot score the one item that it was shown, and a null score is a miss.
    assert found["cooccur", "v1p0"].mrr == 0


def test_given_n(run):
    events = [
        *visit("u1", 0, "navigate Hats", "view a", "view b", "purchase a"),
        *visit("u2", 1, "navigate Hats", "view a", "purchase a", "purchase c"),
        *visit("u3", 2, "navigate Bags", "purchase d"),
        *visit("u4", 3, "purchase d"),
    ]
    replay = run(events, protocol="given-n", n=[1], d_rec=["view"], strategies=["knn:nav"])
    # u1 gets u2's [a]: P 1, R 1. u2 gets u1's [a, b]: P 1/2, R 1/2. The others get no list.
    row = rows(replay)["knn:nav", "given1"]
    assert (row.users, row.user_coverage) == (4, 0.5)
    assert (row.precision, row.recall, row.f1) == (0.75, 0.75, 0.75)
    assert replay.result.statistics["buy"]["Sparsity"] == pytest.approx(1 - 5 / (4 * 3))


def test_given_n_suggests_the_domains_in_the_order_of_their_recall():
    spec = ReplaySpec(protocol="given-n")
    blank = dict.fromkeys(("recall_interval", "precision", "mrr"))
    measured = [
        Row(strategy=name, slice="given3", d_rec="view", cases=1, recall=recall, **blank)
        for name, recall in (("knn:view", 0.1), ("knn:nav", 0.2), ("knn:ctx", None))
    ]
    assert suggested_options(measured, spec) == {
        "priority": [["buy"], ["ctx"], ["cart", "wish"], ["nav"], ["view"]],
        "weights": {"nav": 0.38, "view": 0.19},
    }


@pytest.mark.parametrize(
    ("events", "spec", "reason"),
    [
        ([], {}, "no events"),
        (visit("a", 0, "search hats"), {}, "no purchases and no views"),
        (PAST, {"cut": CUT}, "earlier one"),
        (PAST, {"cut": START}, "later one"),
        (PAST[:-1], {"protocol": "session"}, "has none"),
        (PAST, {"protocol": "session", "density": [3]}, "Lower --density"),
        (PAST, {"protocol": "session", "known_only": True}, "knows none"),
        (PAST[:-1], {"protocol": "given-n"}, "has none"),
        (PAST, {"protocol": "given-n"}, "no session in the log has that many"),
    ],
)
def test_a_log_without_cases_is_told_why(run, events, spec, reason):
    with pytest.raises(UserError, match=reason):
        run(events, **spec)
