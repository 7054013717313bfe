import json

import pytest

from intently.cli.replay_tables import print_result
from intently.cli.terminal import results
from intently.core.query import Query
from intently.offline.replay.report.verdicts import verdict_sentences

pytestmark = pytest.mark.quick


def printed(replay, capsys):
    print_result(replay.result)
    return [line.split() for line in capsys.readouterr().out.splitlines()]


def test_verdicts_end_the_output_and_notes_go_to_standard_error(timeline, capsys):
    print_result(timeline.result)
    out, err = capsys.readouterr()
    assert out.splitlines()[-3:] == verdict_sentences(timeline.result)
    assert "catalog is taken as given" in err
    assert "catalog is taken as given" not in out


def test_a_narrow_terminal_cuts_nothing_short(replayed, capsys, monkeypatch):
    monkeypatch.setattr(results, "_width", 40)
    label = "[bold]" + "long" * 25
    replay = replayed(strategies=[{"label": label, "strategy": "poprank"}])
    row = replay.result.results[0]
    low, high = row.recall_interval
    figures = f"{row.recall:.1%} {100 * low:.1f}–{high:.1%} {row.mrr:.3f}".split()
    assert [label, *figures, f"{row.catalog_coverage:.1%}"] in printed(replay, capsys)


def test_session_has_a_row_for_each_strategy_and_a_column_for_each_reveal(session, capsys):
    lines = printed(session, capsys)
    start = lines.index(["Recall@10,", "density", "1-1"])
    recalls = [f"{row.recall:.3f}" for row in session.result.results if row.strategy == "recent"]
    assert lines[start + 1] == ["Strategy", "v=0,", "p=2", "v=4,", "p=2"]
    assert lines[start + 4] == ["recent", *recalls]
    assert ["Purchases", "60"] in lines


def test_given_n_shows_no_figure_where_there_was_no_list(given_n, capsys):
    assert printed(given_n, capsys).count(["knn:ctx.given3", "0.0%", "–", "–", "–", "–"]) == 2


def test_the_suggested_options_can_be_pasted_into_a_request(given_n, capsys):
    [line] = [line for line in printed(given_n, capsys) if line[:1] == ['{"options":']]
    query = Query(visitor_id="anyone", strategy="fch*", **json.loads(" ".join(line)))
    assert query.options.weights["view"] == 0.35
