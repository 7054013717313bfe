import pytest

from intently.offline.replay.report.verdicts import headline, verdict_sentences
from intently.offline.replay.result import Row, Verdict


def judged(replay, rival, interval, beyond_noise):
    unused = {"cases": 50, "recall_interval": None, "precision": None, "mrr": None}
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
        (0.3, (0.05, 0.15), "too few visitors"),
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
