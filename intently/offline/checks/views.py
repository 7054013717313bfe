"""Checks for a tag that reports a whole list of items as viewed."""

import narwhals as nw
import polars as pl

from intently.core.fields import MINUTE
from intently.offline.checks.findings import judged, skipped
from intently.offline.checks.passes import IS_VIEW, TIME, count, hashed, passes
from intently.offline.frames import Frame, collect
from intently.storage.snapshot_format import Finding

_CROWD = 4  # items in one instant; nobody opens so many pages at once
_MOST_CROWDED = 0.2


def crowded_views(events: Frame) -> Finding:
    name, views = "crowded_views", events.filter(IS_VIEW)
    if not count(views.filter(TIME % MINUTE != 0)):
        return skipped(name, "It takes views that are timed to the second.")
    sizes = pl.concat(
        collect(
            hashed(part.select("visitor_id", "timestamp", "item_id"), "visitor_id", "item_id")
            .group_by("visitor_id", "timestamp")
            .agg(items=nw.col("item_id").n_unique())
            .group_by("items")
            .agg(views=nw.len())
        )
        for part in passes(views, "timestamp")
    ).select(pl.all().cast(pl.Int64), events=pl.col("items").cast(pl.Int64) * pl.col("views"))
    crowded = sizes.filter(pl.col("items") >= _CROWD)
    found, most = int(crowded["views"].sum()), max(sizes["items"].to_list())
    return judged(
        name,
        int(crowded["events"].sum()) > _MOST_CROWDED * int(sizes["events"].sum()),
        f"{found:,} of {sizes['views'].sum():,} views list {_CROWD} items or more"
        + (f", up to {most:,}." if found else "."),
        "The tag probably reports a whole list as viewed, so the models learn the page's layout. "
        "Send a view for the opened item alone; in GA4, a list is `view_item_list`.",
        views=found,
        events=int(crowded["events"].sum()),
        most_items=most,
    )
