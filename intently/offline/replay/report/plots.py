"""Which plots a replay gets, and what stands in each."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import zip_longest

import polars as pl
from markupsafe import Markup

from intently.offline.cases.timeline import FIRST_VIEWS
from intently.offline.replay.report import drawing
from intently.offline.replay.report.drawing import Line
from intently.offline.replay.report.slices import Slice, learning_curves, main_slices, parts, slices
from intently.offline.replay.report.tables import events_known
from intently.offline.replay.report.verdicts import sentence
from intently.offline.replay.result import Replay, Result

MOST_PLOTS = 16  # of one kind; a spec may have hundreds of slices
_ALWAYS_DRAWN = ("auto", "recent", "poprank")


@dataclass(frozen=True)
class Plot:
    title: str
    svg: Markup
    caption: str = ""
    legend: Sequence[Line] = ()


def featured(result: Result) -> list[str]:
    """The strategies to draw, one for each colour: `auto`, the baselines and the best."""
    places = zip_longest(*(one.ranked for one in slices(result)))
    best = list(dict.fromkeys(row.strategy for place in places for row in place if row))
    kept = sorted(best, key=lambda name: name not in _ALWAYS_DRAWN)[: len(drawing.COLOURS)]
    return [name for name in best if name in kept]


def by_strategy(result: Result) -> list[Plot]:
    plots = []
    most = max((row.recall_interval or (0, 0))[1] for row in result.results)
    for one in main_slices(result)[:MOST_PLOTS]:
        winner = one.verdict.winner if one.verdict and one.verdict.beyond_noise else None
        # The verdicts of `timeline` head the page.
        caption = "" if result.protocol == "timeline" else sentence(one)
        plots.append(Plot(one.title, drawing.bars(one.ranked, winner, most), caption))
    return plots


def by_views(replay: Replay) -> list[Plot]:
    """Recall as more of a session is revealed, wherever there are two points to join."""
    result, names = replay.result, featured(replay.result)
    if result.protocol == "timeline":
        drawn = (_timeline(replay.cases, one, names) for one in main_slices(result))
        return [plot for plot in drawn if plot]
    series: dict[str, dict[int, Slice]] = {}
    for part, its in parts(result).items():
        named = {one.name: one for one in its}
        if result.protocol == "given-n":
            series[part] = {n: named[f"given{n}"] for n in result.spec.n}
            continue
        for reveal in result.spec.reveal:
            title = f"With p={reveal.p} earlier sessions" + (f" ({part})" if part else "")
            series.setdefault(title, {})[reveal.v] = named[reveal.name]
    across = "Clues given (n)" if result.protocol == "given-n" else "Views revealed (v)"
    plots = []
    for title, steps in [one for one in series.items() if len(one[1]) > 1][:MOST_PLOTS]:
        points = [(row.strategy, x, row.recall) for x in sorted(steps) for row in steps[x].rows]
        if lines := _lines(points, names):
            svg = drawing.curves(lines, across, {x: str(x) for x in steps})
            plots.append(Plot(title, svg, legend=lines))
    return plots


def by_known_events(result: Result) -> list[Plot]:
    """Recall as training gets more events. The steps are drawn evenly, whatever their sizes."""
    plots, names = [], featured(result)
    for label, its in learning_curves(result).items():
        points = [(row.strategy, x, row.recall) for x, one in enumerate(its) for row in one.rows]
        lines, ticks = _lines(points, names), dict(enumerate(map(events_known, its)))
        plots.append(Plot(label, drawing.curves(lines, "Known events", ticks), legend=lines))
    return plots


def by_coverage(result: Result) -> list[Plot]:
    """`given-n` alone has a user coverage."""
    plots, names = [], featured(result)
    sizes = sorted(result.spec.n)
    order = [f"given{n}" for n in sizes]
    caption = f"Markers grow with the clues given: {', '.join(map(str, sizes))}."
    for part, its in parts(result).items():
        rows = [row for name in order for one in its if one.name == name for row in one.rows]
        if lines := _lines([(row.strategy, row.user_coverage, row.recall) for row in rows], names):
            plots.append(Plot(part, drawing.against_coverage(lines), caption, lines))
    return plots


def _timeline(cases: pl.DataFrame, one: Slice, names: list[str]) -> Plot | None:
    points = (
        cases.lazy()
        .filter(pl.col("views") <= FIRST_VIEWS, slice=one.name)
        .filter(pl.col("known_events").eq_missing(pl.lit(one.known_events).cast(pl.String)))
        .group_by("strategy", "views")
        .agg(pl.col("recall").mean(), sessions=pl.len())
        .sort("views")
        .collect()
    )
    ticks = {views: f"{views}\n({count:,})" for _, views, _, count in points.iter_rows()}
    if len(ticks) < 2:
        return None
    lines = _lines(points.drop("sessions").iter_rows(), names)
    return Plot(one.title, drawing.curves(lines, "Views so far (sessions)", ticks), legend=lines)


def _lines(
    points: Iterable[tuple[str, float | None, float | None]], names: list[str]
) -> list[Line]:
    found: dict[str, list[tuple[float, float]]] = {}
    for name, x, y in points:
        if x is not None and y is not None:
            found.setdefault(name, []).append((x, y))
    alike: dict[tuple[tuple[float, float], ...], list[str]] = {}
    for name in filter(found.__contains__, names):
        alike.setdefault(tuple(found[name]), []).append(name)
    return [Line(its, names.index(its[0]), course) for course, its in alike.items()]
