"""Bots and bulk buyers: visitors who do far more than this shop's other busy visitors."""

import polars as pl

from intently.app.events import SESSION_GAP
from intently.app.snapshot.format import Finding
from intently.offline.checks.findings import EXAMPLES, judged
from intently.offline.checks.passes import IS_PURCHASE, OWNER, passes, streamed

# An outlier is above one of these, which is much in any shop,
_FLOORS = {"sessions": 200, "browsing": 1000, "orders": 30, "purchases": 300}
# and at so many times a busy visitor of this shop, so that a wholesaler keeps its regulars.
_TIMES_BUSY = 20
# That visitor has the top 1% above them, and at least this many: a few bots cannot hide each other.
_ABOVE_BUSY = 5


def find_outliers(events: pl.LazyFrame) -> pl.DataFrame:
    """owner, events, sessions, browsing (events but purchases), orders, purchases; most first."""
    # Half hours stand in for sessions without an id, since cutting those would take a sort.
    half_hour = (pl.col("timestamp") // SESSION_GAP).cast(pl.UInt64)
    session = pl.when(pl.col("session_id").is_null()).then(half_hour)
    purchases = pl.col("purchases")
    visitors = pl.concat(
        streamed(
            part.group_by(owner=OWNER, session=session.otherwise(pl.col("session_id").hash()))
            .agg(events=pl.len(), purchases=IS_PURCHASE.sum())
            .group_by("owner")
            .agg(pl.sum("events", "purchases"), sessions=pl.len(), orders=(purchases > 0).sum())
        )
        for part in passes(events, OWNER)
    ).with_columns(browsing=pl.col("events") - purchases)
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


def without(events: pl.LazyFrame, outliers: pl.DataFrame) -> pl.LazyFrame:
    return events.filter(~OWNER.is_in(outliers["owner"].implode())) if len(outliers) else events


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
