import random

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from intently.core.strategies import STRATEGIES
from intently.core.strategies.reasons import Reason
from intently.core.strategies.scores import Dense, Sparse
from intently.offline.cases import density
from intently.offline.cases.history import IS_PURCHASE
from tests.support.shop import event

RIVALS = ["poprank", "cooccur", "bpr+fm", "fch*"]


class OneScore(Dense):
    def __init__(self, ask):
        pass

    def of(self, rows):
        return np.ones(len(rows))

    def reason(self, row):
        return Reason("in_catalog")


def test_a_scorer_that_gives_every_item_one_score_lands_at_chance(run, monkeypatch):
    """Ties go by popularity, so purchases are drawn evenly here: then it holds no information."""
    monkeypatch.setitem(STRATEGIES, "one-score", OneScore)
    monkeypatch.setitem(STRATEGIES, "no-score", lambda ask: Sparse())
    draw = random.Random(0).randrange
    events = [
        event(f"v{visitor}", type_, f"i{draw(400)}", session_id=type_)
        for visitor in range(1500)
        for type_ in ("view", "purchase")
    ]
    replay = run(events, protocol="session", strategies=["one-score", "no-score"], reveal=["v2p2"])
    equal, silent = replay.result.results
    assert equal.recall == pytest.approx(10 / 101, abs=0.025)
    assert equal.recall_interval[0] < 10 / 101 < equal.recall_interval[1]
    assert silent.recall == 0


def test_changing_events_after_an_ask_changes_nothing_about_it(run, simulated):
    events, items = simulated
    times = events["timestamp"]
    cut, moment = int(times.quantile(0.7)), int(times.quantile(0.85))
    scrambled = events.with_columns(
        item_id=pl.when((pl.col("timestamp") > moment) & pl.col("item_id").is_not_null())
        .then(pl.lit(items[-1].item_id))
        .otherwise("item_id")
    )
    lists = [run(log, items, cut=cut).cases.filter(slice="all") for log in (events, scrambled)]
    # A session that starts by `moment` is asked before its first event, and so by then too.
    starts = events.group_by("visitor_id", "session_id").agg(
        start=pl.col("timestamp").min(), end=pl.col("timestamp").max()
    )
    asked_by_then = (pl.col("end") <= moment) | (
        (pl.col("start") <= moment) & (pl.col("views") == 0)
    )
    before, after = (
        [
            one.join(starts, on=["visitor_id", "session_id"], maintain_order="left")
            .filter(when)
            .select("strategy", "case", "items")
            for one in lists
        ]
        for when in (asked_by_then, ~asked_by_then)
    )
    assert len(before[0]) > 1000
    assert_frame_equal(*before)
    assert not after[0].equals(after[1])


def test_an_ask_does_not_see_the_rest_of_its_own_session(run):
    def lists(*later):
        past = [event("old", "view", item) for item in "abcde"]
        visit = [event("new", "view", item) for item in ("a", *later)]
        events = [*past, *visit, event("new", "purchase", later[-1])]
        events = [one | {"timestamp": 1000 + 9000 * (one not in past)} for one in events]
        return run(events, cut=5000).cases.filter(pl.col("views") <= 1, slice="all")["items"]

    assert lists("b", "c").equals(lists("e", "d"))


@pytest.mark.parametrize("protocol", ["timeline", "session"])
def test_renaming_the_items_leaves_the_figures_within_noise(run, simulated, protocol):
    events, items = simulated
    ids = [item.item_id for item in items]
    names = dict(zip(ids, random.Random(0).sample(ids, len(ids)), strict=True))
    renamed = [item.model_copy(update={"item_id": names[item.item_id]}) for item in items]
    spec = {"protocol": protocol, "strategies": RIVALS, "max_cases": 400}
    plain = run(events, items, **spec).result.results
    other = run(
        events.with_columns(pl.col("item_id").replace(names)), renamed, **spec
    ).result.results
    for row, again in zip(plain, other, strict=True):
        assert row.cases == again.cases
        assert row.recall_interval[0] <= again.recall <= row.recall_interval[1]


def test_two_equal_strategies_have_no_winner_and_a_real_lead_is_found(run, simulated):
    twins = [{"label": label, "strategy": "poprank"} for label in ("one", "other")]
    spec = {"protocol": "session", "reveal": ["v5p2"]}
    (tie,) = run(*simulated, strategies=twins, **spec).result.verdicts
    assert (tie.lead_interval, tie.beyond_noise) == ((0, 0), False)
    (lead,) = run(*simulated, strategies=["poprank", "poprank+fm"], **spec).result.verdicts
    assert (lead.winner, lead.beyond_noise) == ("poprank+fm", True)


def test_a_seed_repeats_and_a_sample_keeps_visitors_whole(run, simulated):
    whole = run(*simulated, strategies=["bpr"]).cases
    first, again, other = (
        run(*simulated, strategies=["bpr"], max_cases=100, seed=seed) for seed in (0, 0, 1)
    )
    assert first.result == again.result
    assert set(first.cases["visitor_id"]) != set(other.cases["visitor_id"])
    assert 80 < first.result.results[0].cases <= 100
    assert "random sample" in first.result.notes[0]
    same_visitors = whole.filter(pl.col("visitor_id").is_in(first.cases["visitor_id"].implode()))
    assert_frame_equal(first.cases.drop("case"), same_visitors.drop("case"))


def test_a_subsample_meets_its_density_and_its_size():
    draw = random.Random(0).randrange
    pairs = {(f"p{draw(300)}", f"i{draw(200)}") for _ in range(2000)}
    events = pl.DataFrame(sorted(pairs), ["person", "item_id"], orient="row").with_columns(
        type=pl.lit("purchase"), session="person"
    )
    sample, drawn = density.subsample(events, 3, 800, np.random.default_rng(0))
    figures = density.statistics(sample)
    assert drawn
    assert 700 < len(sample.filter(IS_PURCHASE)) <= 800
    assert figures["Least purchases per buyer"] == figures["Least purchases per bought item"] == 3


def test_the_gini_index_by_hand():
    events = pl.DataFrame({"item_id": list("aaab"), "person": list("wxyz"), "session": range(4)})
    figures = density.statistics(events.with_columns(type=pl.lit("purchase")))
    assert figures["Gini index of purchases"] == 0.25


@pytest.mark.parametrize(
    "spec",
    [
        {"protocol": "timeline", "max_cases": 40},
        {"protocol": "session", "max_cases": 15},
        {"protocol": "given-n", "max_cases": 30, "draws": 2},
    ],
    ids=lambda spec: spec["protocol"],
)
def test_a_real_server_gives_identical_lists(run, simulated, spec):
    events, items = simulated
    if spec["protocol"] != "timeline":  # there, `auto` needs enough purchases for a ranker
        events = events.head(6000)
    direct, served = (run(events, items, over_http=http, **spec).cases for http in (False, True))
    assert direct["items"].list.len().sum() > 500
    assert_frame_equal(direct, served)
