"""Whether there is enough to learn from."""

import polars as pl

from intently.app.fields import DAY
from intently.app.snapshot.format import Finding
from intently.offline.checks.findings import judged
from intently.offline.checks.passes import OWNER, count

# The ranker's goal needs this many visits that reached it.
LEAST_VISITS = 300
_LEAST_LINKING = 50


def too_little_data(events: pl.LazyFrame) -> Finding:
    events = events.filter(pl.col("type").is_in(["view", "cart", "purchase"]))
    visit = pl.struct("visitor_id", "session_id", pl.col("timestamp") // DAY).hash()
    visits, item = count(events.select(visit).unique()), pl.col("item_id").hash()
    linking = count(
        events.group_by(OWNER.hash())
        .agg(low=item.min(), high=item.max())
        .filter(pl.col("low") != pl.col("high"))
    )
    needs = []
    if visits < LEAST_VISITS:
        needs.append(f"`auto` uses a fixed blend until it has {LEAST_VISITS} visits.")
    if linking < _LEAST_LINKING:
        needs.append(f"Under {_LEAST_LINKING} such visitors say little of what goes together.")
    return judged(
        "too_little_data",
        bool(needs),
        f"Visits with a view, a cart or a purchase: {visits:,}. "
        f"Visitors with two items or more: {linking:,}.",
        " ".join([*needs, "Import a longer span; a catalog lets lists lean on look-alikes."]),
        visits=visits,
        visitors=linking,
    )
