"""Bots and bulk buyers: visitors who do far more than this shop's other busy visitors."""

import narwhals as nw
import polars as pl

from intently.core.events import SESSION_GAP
from intently.core.snapshot.summary import Finding
from intently.offline.archive.sessions import OWNER
from intently.offline.checks.findings import EXAMPLES, judged
from intently.offline.frames import IS_PURCHASE, TIME, Events, Frame, collect, hashed, ones, passes

# An outlier exceeds one of these counts. It also has `_TIMES_BUSY` times the count of this shop's
# busy visitor, so that a wholesaler's regular customers are not outliers.
_FLOORS = {"sessions": 200, "browsing": 1000, "orders": 30, "purchases": 300}
_TIMES_BUSY = 20
# The busy visitor ranks below the top 1% and at least this many, so bots do not set the standard.
_ABOVE_BUSY = 5


def find_outliers(events: Events) -> pl.DataFrame:
    """owner, events, sessions, browsing (events but purchases), orders, purchases; most first."""
    # Half hours stand in for sessions without an id, since cutting those would take a sort.
    half_hour = ones(nw.col("session_id").is_null()) * (TIME // SESSION_GAP)
    rows = nw.from_native(events).select(
        "session_id", owner=OWNER, half_hour=half_hour, purchases=ones(IS_PURCHASE)
    )
    visitors = pl.concat(
        collect(
            hashed(part, "session_id")
            .group_by("owner", "session_id", "half_hour")
            .agg(nw.col("purchases").sum(), events=nw.len())
            .with_columns(orders=ones(nw.col("purchases") > 0))
            .group_by("owner")
            .agg(nw.col("events", "purchases", "orders").sum(), sessions=nw.len())
        )
        for part in passes(rows, "owner")
    ).with_columns(browsing=pl.col("events") - pl.col("purchases"))
    beyond = [
        pl.col(name) > max(floor, _TIMES_BUSY * _busy(visitors[name]))
        for name, floor in _FLOORS.items()
    ]
    found = visitors.filter(pl.any_horizontal(beyond))
    return found.sort("events", "owner", descending=[True, False])


def _busy(amounts: pl.Series) -> int:
    amounts = amounts.filter(amounts > 0).sort(descending=True)
    above = min(max(len(amounts) // 100, _ABOVE_BUSY), len(amounts) // 2)
    return int(amounts[above]) if len(amounts) else 0


def without(events: Frame, outliers: pl.DataFrame) -> Frame:
    return events.filter(~OWNER.is_in(outliers["owner"].to_list())) if len(outliers) else events


def bot_like_visitors(outliers: pl.DataFrame) -> Finding:
    events = int(outliers["events"].sum())
    return judged(
        "bot_like_visitors",
        len(outliers) > 0,
        f"Visitors who act like a bot or a bulk buyer: {len(outliers):,}, with {events:,} events.",
        "Training keeps them out of `auto` and the placements. If one id stands for many people, "
        "such as all guests or a till, give each their own.",
        [
            "{owner} ({events:,} events, {purchases:,} purchases)".format(**one)
            for one in outliers.head(EXAMPLES).iter_rows(named=True)
        ],
        visitors=len(outliers),
        events=events,
    )
