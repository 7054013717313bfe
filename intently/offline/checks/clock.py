"""Checks for gaps in a log's times, and for times in the future."""

import narwhals as nw
import polars as pl

from intently.core.fields import DAY, MINUTE
from intently.offline.checks.findings import date_of, judged
from intently.offline.checks.passes import IS_PURCHASE, TIME, ones
from intently.offline.frames import Frame, collect
from intently.storage.snapshot_format import Finding

_CLOCK_DRIFT = 10 * MINUTE
_LEAST_DAYS = 2
_LEAST_DAYS_OF_ORDERS = 14  # a shop may take no orders over a holiday, but it is still browsed
_LEAST_LOST = 200  # events that usual days would have had; fewer may be chance in a quiet shop


def time_gaps(events: Frame, now: int) -> Finding:
    days = collect(
        events.filter(now >= TIME)
        .with_columns(day=TIME // DAY, browsed=ones(~IS_PURCHASE))
        .group_by("day")
        .agg(nw.col("browsed").max(), events=nw.len())
    ).sort("day")
    empty = pl.col("empty")
    gaps = (
        days.with_columns(empty=pl.col("day").diff() - 1)
        .filter(
            empty >= (_LEAST_DAYS if days["browsed"].sum() else _LEAST_DAYS_OF_ORDERS),
            empty * pl.col("events").median() >= _LEAST_LOST,
        )
        .sort("empty", "day", descending=[True, False])
    )
    lost = int(gaps["empty"].sum())
    return judged(
        "time_gaps",
        lost > 0,
        f"Gaps with no event: {len(gaps):,}, of {lost:,} days in all.",
        "Unless the shop was closed, a file is missing, tracking was down or some dates are wrong. "
        "Import those days if you have them.",
        [
            f"{date_of((day - length) * DAY)} to {date_of((day - 1) * DAY)}"
            for day, length in gaps.select("day", "empty").iter_rows()
        ],
        gaps=len(gaps),
        days=lost,
    )


def future_times(events: Frame, now: int) -> Finding:
    ahead = events.filter(now + _CLOCK_DRIFT < TIME)
    found, last = collect(ahead.select(nw.len(), TIME.max())).row(0)
    return judged(
        "future_times",
        found > 0,
        f"Events in the future: {found:,}" + (f", up to {date_of(last)}." if found else "."),
        "Trends count back from the latest event, so these make all others look old. If they are "
        "hours ahead, give --timezone; if months, --dates; otherwise correct or remove the rows.",
        events=found,
    )
