import re
from dataclasses import replace
from html import unescape

import polars as pl
import pytest

from intently.offline.replay.report import plots
from intently.offline.replay.report.examples import examples
from intently.offline.replay.report.page import render
from intently.offline.replay.report.slices import slices
from intently.offline.replay.report.verdicts import sentence


@pytest.mark.parametrize(("protocol", "count"), [("timeline", 6), ("session", 3), ("given_n", 10)])
def test_a_page_stands_alone_with_its_verdicts_and_names_no_visitor(protocol, count, request):
    replay = request.getfixturevalue(protocol)
    page = render(replay)
    assert page.count("<svg") == count
    assert all(sentence(one) in unescape(page) for one in slices(replay.result))
    assert replay.result.data.hash in page
    assert not re.search(r'<script|src=|@import|href="(?!#|data:)|url\((?!#)', page)
    assert not re.search(r"shopper-|\bNone\b|\bnan\b", page)


def test_a_shops_text_stays_text_in_the_page_and_its_plots(replayed):
    label = r"<i>$\nope$ & 靴"
    variant = {"label": label, "strategy": "poprank"}
    page = render(replayed(title="<script>{}</script>", strategies=[variant]))
    assert not re.search("<script>|<i>", page)
    assert "&lt;script&gt;" in page
    assert label in map(unescape, re.findall(r"<text[^>]*>([^<]*)</text>", page))


def test_one_strategy_on_a_log_without_titles_or_purchases_gets_a_page(replayed):
    page = render(replayed(title="", buying=False, strategies=["recent"], split=0.5))
    assert "There was no contest" in page
    assert "Viewed next" in page
    assert "<li>sku-" in page


def test_of_fifty_variants_the_lines_keep_the_best_and_the_baselines(replayed):
    variants = [{"label": f"variant {n}", "strategy": "cooccur"} for n in range(48)]
    replay = replayed(strategies=[*variants, "fch", "poprank"], split=0.9)
    drawn = [name for line in plots.by_views(replay)[0].legend for name in line.strategies]
    assert len(drawn) == 8
    assert {"recent", "poprank", *(one.winner for one in replay.result.verdicts)} <= set(drawn)


def test_the_views_plot_shows_each_points_recall_and_sessions(timeline):
    plot = plots.by_views(timeline)[0]
    [recent] = [line for line in plot.legend if line.strategies == ["recent"]]
    # The fourth view is of the item that is then bought.
    assert recent.points[-1] == (4, 1.0)
    assert ">(29)<" in plot.svg


def test_examples_follow_the_seed_and_not_the_hits(timeline):
    def stories(replay):
        return [(one.title, one.shown, one.targets) for one in examples(replay)]

    missed = timeline.cases.with_columns(pl.col("items").list.head(0), recall=0.0)
    reseeded = timeline.result.model_copy(update={"seed": 1})
    assert stories(replace(timeline, cases=missed)) == stories(timeline)
    assert stories(replace(timeline, result=reseeded)) != stories(timeline)


def test_an_example_marks_exactly_the_bought_items(timeline):
    last_requests = replace(timeline, cases=timeline.cases.filter(views=4))
    for example in examples(last_requests):
        assert [entry.title for entry in example.lists["recent"] if entry.hit] == example.targets
        assert example.targets[0].startswith("Title ")


def test_a_note_shows_its_code_as_code_and_advises_no_flag(timeline):
    notes = ["<b>.csv: `bpr` uses popularity. Raise --max-cases for more."]
    page = render(replace(timeline, result=timeline.result.model_copy(update={"notes": notes})))
    said = "&lt;b&gt;.csv: <code>bpr</code> uses popularity. Raise <code>max_cases</code> for more."
    assert said in page
    assert "`" not in page
