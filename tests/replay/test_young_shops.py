"""`known_events` and the slice of cold items, on logs small enough to work out on paper."""

import json

import polars as pl
import pytest
from pydantic import ValidationError

from intently.app.engine import Engine
from intently.app.jobs.replay_spec import ReplaySpec
from intently.offline.replay.report.page import render
from intently.offline.replay.report.tables import curve_tables
from intently.offline.replay.result import Result
from tests.replay.test_by_hand import CUT, PAST, visit

pytestmark = pytest.mark.quick

ITEMS = [{"item_id": name, "title": f"Item {name}"} for name in "abcdef"]
# Popularity: a 4, b 3, c 2, d 3 (so b, then d). In the last two events, d alone.
BEFORE = [*PAST, *visit("u4", 3, "view d", "view d")]
LOG = [*BEFORE, *visit("u2", 6, "purchase d", "purchase a"), *visit("u5", 7, "purchase f")]


def lists(replay, **where):
    found = replay.cases.filter(strategy="poprank", **where)
    return dict(found.select("visitor_id", "items").iter_rows())


@pytest.fixture
def curve(run):
    return run(LOG, ITEMS, cut=CUT, length=1, strategies=["poprank"], known_events=["all", 2, 0])


def test_training_sees_only_the_latest_events(curve):
    firsts = [lists(curve, slice="all", known_events=one)["u5"] for one in ("0", "2", "all")]
    assert firsts == [["a"], ["d"], ["a"]]
    rows = [row for row in curve.result.results if (row.strategy, row.slice) == ("poprank", "all")]
    assert [(row.known_events, row.known_share) for row in rows] == [(0, 0), (2, 0), ("all", 0.5)]


def test_cases_and_targets_are_those_of_a_replay_without_it(run, curve):
    plain = run(LOG, ITEMS, cut=CUT, length=1, strategies=["poprank"]).cases.drop("known_events")
    asked = ["slice", "strategy", "case", "visitor_id", "views", "shown", "targets"]
    for _, cases in curve.cases.group_by("known_events"):
        assert cases.select(asked).equals(plain.select(asked))
    assert curve.cases.filter(known_events="all").drop("known_events").equals(plain)


def test_discovery_leaves_out_what_a_visitor_touched_before_the_known_events(curve):
    # u2 had viewed a, b and c. With the catalog alone, the engine does not know that.
    assert lists(curve, slice="all", known_events="0")["u2"] == ["a"]
    assert lists(curve, slice="discovery", known_events="0")["u2"] == ["d"]


def test_with_the_catalog_alone_events_since_the_cut_are_live_and_earlier_ones_unknown(run):
    log = [*BEFORE, *visit("u4", 6, "view e", "purchase e")]
    cases = run(log, ITEMS, cut=CUT, length=2, strategies=["auto"], known_events=0).cases
    assert cases.filter(strategy="recent", slice="all")["items"].to_list() == [
        ["a", "b"],
        ["e", "a"],
    ]
    assert cases.filter(strategy="auto")["items"].list.len().min() == 2


def test_no_catalog_and_too_few_events_are_noted(run):
    result = run(LOG, cut=CUT, strategies=["poprank"], known_events=[0, 500]).result
    assert any("There is no catalog" in note for note in result.notes)
    assert any("Only 12 events" in note for note in result.notes)


def test_the_curve_is_in_the_json_the_tables_and_the_report(curve):
    text = curve.result.model_dump_json()
    assert {row["known_events"] for row in json.loads(text)["verdicts"]} == {0, 2, "all"}
    assert Result.model_validate_json(text).results == curve.result.results
    table = curve_tables(curve.result)[1]
    assert table.title == "Discovery: recall@1 by known events"
    assert table.header == ["Strategy", "0", "2", "all"]
    assert ["poprank", "50.0%", "50.0%", "50.0%"] in table.sections[0]
    page = render(curve)
    assert "Recall as the shop collects events" in page
    assert "Discovery (the catalog alone)" in page


def test_without_it_no_row_names_it(run):
    result = json.loads(run(LOG, cut=CUT, strategies=["poprank"]).result.model_dump_json())
    assert not any("known_events" in row for row in result["results"] + result["verdicts"])


@pytest.mark.parametrize("wrong", [-1, 1.5, True, "many", ["2", "000"], [[1]], list(range(11))])
def test_what_is_no_number_of_events_is_refused(wrong):
    with pytest.raises(ValidationError, match="known_events"):
        ReplaySpec(known_events=wrong)


def test_it_is_for_timeline_alone():
    with pytest.raises(ValidationError, match="only to the protocol timeline"):
        ReplaySpec(protocol="session", known_events=0)


def test_cold_items_are_scored_on_discoverys_lists_with_no_further_request(run, monkeypatch):
    asked, recommend = [], Engine.recommend
    monkeypatch.setattr(Engine, "recommend", lambda *all_: asked.append(1) or recommend(*all_))
    log = [*BEFORE, *visit("u1", 6, "view e", "purchase e", "purchase f", "purchase a")]
    log += visit("u5", 7, "purchase b")
    replay = run(log, ITEMS, cut=CUT, length=1, strategies=["poprank"])
    cold = replay.cases.filter(strategy="poprank", slice="cold_items")
    # Once e is viewed it is no discovery. u5 bought nothing cold, and has no case.
    assert cold.select("targets", "items", "recall").rows() == [
        (["e", "f"], ["e"], 0.5),
        (["f"], ["f"], 1),
    ]
    assert len(asked) == len(replay.cases.filter(pl.col("slice") != "cold_items"))
    assert "item cold start" in render(replay)
