"""A result's figures and tables as text, for the terminal and the page alike.

`session` and `given-n` follow their papers' layouts, so that the two can be read side by side.
"""

from collections.abc import Callable
from dataclasses import dataclass

from intently.offline.replay.report.slices import Slice, learning_curves, parts, slices
from intently.offline.replay.result import Interval, Result, Row

MISSING = "–"


def percent(value: float | None) -> str:
    return MISSING if value is None else f"{value:.1%}"


def decimal(value: float | None) -> str:
    return MISSING if value is None else f"{value:.3f}"


def span(interval: Interval | None, written: Callable[[float], str] = percent) -> str:
    if interval is None:
        return MISSING
    low, high = map(written, interval)
    return f"{low.removesuffix('%')}–{high}"


def statistic(value: float | None) -> str:
    """A count, a mean or a share, rounded to suit its size."""
    if value is None:
        return MISSING
    if value == int(value):
        return f"{value:,.0f}"
    return f"{value:.4f}" if value < 1 else f"{value:,.2f}"


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    sections: list[list[list[str]]]  # groups of rows; a row's first cell names it
    caption: str = ""


def statistics_tables(result: Result) -> list[Table]:
    """Jannach et al.'s Table 1, or Zanker and Jessenitschnig's Table III; none for `timeline`."""
    columns = result.statistics
    names = dict.fromkeys(name for column in columns.values() for name in column)
    rows = [[name, *(statistic(one.get(name)) for one in columns.values())] for name in names]
    title = "Ratings of the buying sessions" if result.protocol == "given-n" else "The data set"
    return [Table(title, ["", *columns], [rows])] if rows else []


def result_tables(result: Result) -> list[Table]:
    length = result.spec.length
    if result.protocol == "timeline":
        return [_timeline(one, length) for one in slices(result)]
    if result.protocol == "given-n":
        return [_given_n(part, its) for part, its in parts(result).items()]
    return [table for part, its in parts(result).items() for table in _session(part, its, length)]


def curve_tables(result: Result) -> list[Table]:
    """Recall by the number of known events; none unless the replay had several."""
    return [
        Table(
            f"{label}: recall@{result.spec.length} by known events",
            ["Strategy", *map(events_known, its)],
            [[[name, *(percent(one.row(name).recall) for one in its)] for name in _names(its[-1])]],
            f"Cases: {its[0].rows[0].cases:,}, the same in every column.",
        )
        for label, its in learning_curves(result).items()
    ]


def events_known(one: Slice) -> str:
    return f"{one.known_events:,}" if isinstance(one.known_events, int) else "all"


def _names(one: Slice) -> list[str]:
    return [row.strategy for row in one.ranked]


def _timeline(one: Slice, length: int) -> Table:
    rows = [
        [
            row.strategy,
            percent(row.recall),
            span(row.recall_interval),
            decimal(row.mrr),
            percent(row.catalog_coverage),
        ]
        for row in one.ranked
    ]
    header = ["Strategy", f"Recall@{length}", "95% interval", f"MRR@{length}", "Coverage"]
    return Table(one.title, header, [rows], _cases(one.rows[0]))


def _session(part: str, its: list[Slice], length: int) -> list[Table]:
    measures: dict[str, Callable[[Row], str]] = {
        f"Recall@{length}": lambda row: decimal(row.recall),
        "95% interval of recall": lambda row: span(row.recall_interval, decimal),
        f"Precision@{length}": lambda row: decimal(row.precision),
        "MRR": lambda row: decimal(row.mrr),
    }
    header = ["Strategy", *(one.label for one in its)]
    strategies = [row.strategy for row in its[0].rows]
    return [
        Table(
            f"{measure}, {part}" if part else measure,
            header,
            [[[name, *(written(one.row(name)) for one in its)] for name in strategies]],
            "" if place else _cases(its[0].rows[0]),
        )
        for place, (measure, written) in enumerate(measures.items())
    ]


def _given_n(part: str, its: list[Slice]) -> Table:
    first = its[0].rows
    return Table(
        f"Accuracy and user coverage, {part}",
        ["Experiment", "Ucov", "R", "P", "F1", "95% interval of R"],
        [[_experiment(one.row(row.strategy)) for one in its] for row in first],
        f"|U| = {first[0].users:,}; {first[0].cases:,} draws in each experiment.",
    )


def _experiment(row: Row) -> list[str]:
    figures = map(percent, (row.user_coverage, row.recall, row.precision, row.f1))
    return [f"{row.strategy}.{row.slice}", *figures, span(row.recall_interval)]


def _cases(row: Row) -> str:
    return f"Cases: {row.cases:,}. Training knew the visitor in {percent(row.known_share)} of them."
