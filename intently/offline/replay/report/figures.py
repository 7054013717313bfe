"""Figures as text."""

from collections.abc import Callable

from intently.offline.replay.result import Interval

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
    """A count, a mean or a share, each with the digits that tell something."""
    if value is None:
        return MISSING
    if value == int(value):
        return f"{value:,.0f}"
    return f"{value:.4f}" if value < 1 else f"{value:,.2f}"
