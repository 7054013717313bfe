"""Whether there is enough to learn from."""

import narwhals as nw

from intently.core.fields import DAY
from intently.offline.archive.sessions import OWNER
from intently.offline.checks.findings import judged
from intently.offline.checks.passes import TIME, count, hashed
from intently.offline.frames import Frame
from intently.storage.snapshot_format import Finding

# The ranker's goal needs this many visits that reached it.
LEAST_VISITS = 300
_LEAST_LINKING = 50


def too_little_data(events: Frame) -> Finding:
    events = events.filter(nw.col("type").is_in(["view", "cart", "purchase"]))
    days = events.select("visitor_id", "session_id", day=TIME // DAY)
    visits = count(hashed(days, "visitor_id", "session_id").unique())
    linking = count(
        hashed(events.select("item_id", owner=OWNER), "item_id", "owner")
        .group_by("owner")
        .agg(low=nw.col("item_id").min(), high=nw.col("item_id").max())
        .filter(nw.col("low") != nw.col("high"))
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
