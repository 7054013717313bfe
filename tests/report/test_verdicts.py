import re

import pytest

from intently.cli.replay_tables import print_result
from intently.offline.replay.report.page import render
from intently.offline.replay.report.verdicts import headline, verdict_sentences
from intently.offline.replay.result import Row, Verdict

pytestmark = pytest.mark.quick


def judged(replay, rival, interval, beyond_noise):
    unused = {"cases": 50, "visitors": 20, "recall_interval": None, "precision": None, "mrr": None}
    rows = [
        Row(strategy=name, slice="all", recall=recall, **unused)
        for name, recall in (("b", rival), ("a", 0.4))
    ]
    lead = {"lead": 0.4 - rival, "lead_interval": interval, "beyond_noise": beyond_noise}
    verdict = Verdict(slice="all", winner="a", runner_up="b", **lead)
    return replay.result.model_copy(update={"results": rows, "verdicts": [verdict]})


def test_a_lead_beyond_noise_is_a_win(timeline):
    result = judged(timeline, 0.3, (0.05, 0.15), True)
    assert headline(result) == "“a” won, by a lead beyond noise."
    assert verdict_sentences(result) == [
        "All targets: a won with a recall of 40.0%, against 30.0% for b. "
        "The lead of 10.0 points is beyond noise (95% interval: +5.0 to +15.0)."
    ]


@pytest.mark.parametrize(
    ("rival", "interval", "said"),
    [
        (0.3, (-0.02, 0.2), "could be noise (95% interval: -2.0 to +20.0)"),
        (0.4, (0, 0), "b and a tied"),
    ],
)
def test_no_other_lead_is_called_a_win(timeline, rival, interval, said):
    result = judged(timeline, rival, interval, False)
    [sentence] = verdict_sentences(result)
    assert said in sentence
    assert "won" not in sentence + headline(result)


def test_a_headline_counts_only_the_wins_beyond_noise(session):
    assert [one.beyond_noise for one in session.result.verdicts] == [False, True]
    assert headline(session.result).startswith("“recent” won 1 of 2 comparisons")


def test_given_n_says_how_often_a_leader_answered(given_n):
    sentences = verdict_sentences(given_n.result)
    assert "Given 12 (d_rec = buy): No strategy gave a list." in sentences
    assert all("answering" in one for one in sentences if "against" in one)


@pytest.mark.parametrize(
    "spec",
    [
        {"shoppers": 17, "split": 0.5, "strategies": ["poprank"]},
        {"shoppers": 17, "split": 0.5, "strategies": ["recent"]},
        {"shoppers": 8, "protocol": "session", "strategies": ["poprank", "recent"], "k": 9},
        {"shoppers": 8, "protocol": "given-n", "n": [2], "draws": 5},
    ],
)
def test_a_log_that_is_too_small_says_so_first_and_names_no_lead(replayed, spec, capsys):
    replay = replayed(**spec)
    assert replay.result.model_dump()["too_small"]
    print_result(replay.result)
    printed, page = " ".join(capsys.readouterr().out.split()), render(replay)
    first = "This log is too small to compare strategies."
    assert printed.startswith(f"{first} Only 8 visitors were tested")
    assert re.search(f"<h1>{first}</h1>\\s*<p[^>]*>Only 8 visitors were tested", page)
    assert not re.search("(led|won) with|tied,|had a recall|this log suggests", printed + page)


def test_a_small_slice_of_a_larger_log_names_no_lead(timeline):
    rows = [
        row.model_copy(update={"visitors": 19 if row.slice == "discovery" else 20})
        for row in timeline.result.results
    ]
    result = timeline.result.model_copy(update={"results": rows})
    overall, discovery, _cold = verdict_sentences(result)
    assert not result.too_small
    assert "a recall of" in overall
    assert discovery == "Discovery: Only 19 visitors were tested: too few to compare strategies."
