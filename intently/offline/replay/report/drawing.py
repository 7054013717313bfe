"""Plots as inline SVG, each small enough to be read on a phone."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from io import StringIO

from markupsafe import Markup
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from intently.offline.replay.report.tables import percent
from intently.offline.replay.result import Row

# Okabe and Ito's colours, which the colour-blind can tell apart, with violet and grey for the
# yellow and black. A marker's sign stands for it in the legend.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6f4bb8", "#59636e")
MARKERS = (("o", "●"), ("s", "■"), ("^", "▲"), ("D", "◆"))
_INK, _MUTED, _RULE, _BAR, _BEST = "#1b2430", "#59636e", "#e4e7eb", "#c3d3e0", "#4fb39a"
_WIDTH = 4.4  # inches
_LONGEST_LABEL = 22
_STYLE = {
    "text.parse_math": False,  # a $ in a label is a dollar
    "svg.fonttype": "none",
    "svg.hashsalt": "intently",  # fixed ids, so the same replay gives the same bytes
    "font.size": 10,
    "text.color": _INK,
    "axes.labelcolor": _MUTED,
    "axes.axisbelow": True,
    "grid.color": _RULE,
    **{f"axes.spines.{side}": False for side in ("top", "right", "left", "bottom")},
    **{f"{axis}tick.major.size": 0 for axis in "xy"},
    **{f"{axis}tick.labelcolor": _MUTED for axis in "xy"},
}


@dataclass(frozen=True)
class Line:
    strategies: Sequence[str]  # several, where their lines would hide each other
    look: int  # a strategy keeps its colour and marker throughout a page
    points: Sequence[tuple[float, float]]

    @property
    def colour(self) -> str:
        return COLOURS[self.look]

    @property
    def marker(self) -> tuple[str, str]:
        return MARKERS[self.look % len(MARKERS)]


def bars(rows: Sequence[Row], winner: str | None, most: float) -> Markup:
    """Recall with its interval, one row under the other, on a scale that reaches `most`."""
    with _axes(0.35 + 0.27 * len(rows)) as axes:
        for place, row in enumerate(rows):
            colour = _BEST if row.strategy == winner else _BAR
            axes.barh(place, row.recall or 0, height=0.66, color=colour)
            if row.recall_interval:
                axes.plot(row.recall_interval, [place] * 2, "|-", color=_INK, lw=1, markersize=4)
        axes.set_yticks(range(len(rows)), [_short(row.strategy) for row in rows])
        axes.set(ylim=(len(rows) - 0.5, -0.5), xlim=(0, 1.03 * most or 1))
        figures = ["no list" if row.recall is None else percent(row.recall) for row in rows]
        right = axes.secondary_yaxis("right")
        right.spines[:].set_visible(False)
        right.set_yticks(range(len(rows)), figures)
        for side in (axes, right):
            side.tick_params(axis="y", labelcolor=_INK)
        axes.xaxis.set(major_locator=MaxNLocator(4, steps=[1, 2, 5]), major_formatter=_tick)
        axes.grid(axis="x")
        return _svg(axes)


def curves(lines: Sequence[Line], across: str, ticks: dict[int, str]) -> Markup:
    """Recall as more is revealed."""
    with _axes(3) as axes:
        _draw(axes, lines, across, growing=False)
        axes.set_xticks(list(ticks), list(ticks.values()))
        return _svg(axes)


def against_coverage(lines: Sequence[Line]) -> Markup:
    """Recall against user coverage. Markers grow along each line."""
    with _axes(3) as axes:
        _draw(axes, lines, "User coverage", growing=True)
        axes.set_xlim(left=0)
        axes.xaxis.set(major_locator=MaxNLocator(6, steps=[1, 2, 5]), major_formatter=_tick)
        axes.grid(axis="x")
        return _svg(axes)


def _draw(axes: Axes, lines: Sequence[Line], across: str, growing: bool) -> None:
    for line in reversed(lines):
        x, y = zip(*line.points, strict=True)
        sizes = [14 + 70 * place / len(x) if growing else 22 for place in range(len(x))]
        axes.plot(x, y, color=line.colour, lw=1.6)
        axes.scatter(x, y, sizes, line.colour, marker=line.marker[0], lw=0, zorder=2, clip_on=False)
    top = max(y for line in lines for _, y in line.points)
    axes.set(xlabel=across, ylabel="Recall", ylim=(0, 1.08 * top or 1))
    axes.yaxis.set(major_locator=MaxNLocator(6, steps=[1, 2, 5]), major_formatter=_tick)
    axes.grid(axis="y")


def _tick(value: float, _place: int) -> str:
    return f"{100 * value:g}%"


def _short(label: str) -> str:
    """Variants tend to differ at the end, so the middle goes."""
    half = _LONGEST_LABEL // 2
    return label if len(label) <= _LONGEST_LABEL else f"{label[: half - 1]}…{label[-half:]}"


@contextmanager
def _axes(height: float) -> Iterator[Axes]:
    with style.context(_STYLE, after_reset=True), warnings.catch_warnings():
        # The browser draws the text, in its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield Figure(figsize=(_WIDTH, height), layout="constrained").subplots()


def _svg(axes: Axes) -> Markup:
    figure, text = axes.get_figure(root=True), StringIO()
    assert figure
    unsigned = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    figure.savefig(text, format="svg", transparent=True, metadata=unsigned)
    document = text.getvalue()
    return Markup(document[document.index("<svg") :])  # matplotlib has escaped the text
