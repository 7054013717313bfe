"""The checks of a log, in the order of the report. The long ones have their own files."""

from collections.abc import Sequence

import narwhals as nw
import polars as pl

from intently.clock import now
from intently.core.events import ITEM_TYPES
from intently.core.fields import DAY, MINUTE
from intently.core.snapshot.summary import Finding
from intently.offline.archive.page_events import proxies
from intently.offline.archive.sessions import OWNER, product_names, with_products
from intently.offline.checks.findings import date_of, judged, skipped
from intently.offline.checks.non_products import non_products
from intently.offline.checks.outliers import bot_like_visitors, find_outliers, without
from intently.offline.checks.overlap import LogSource, covered_span
from intently.offline.frames import (
    IS_PURCHASE,
    IS_VIEW,
    TIME,
    Frame,
    collect,
    count,
    hashed,
    ones,
    passes,
)
from intently.storage.database.catalog import CatalogDatabase
from intently.storage.storage import Storage

# Every log names some discontinued items, and some purchases come with no view.
_MOST_MISSING = 0.05
_MOST_UNVIEWED = 0.5
_LEAST_PURCHASES = 5

_CROWD = 4  # items in one instant; nobody opens so many pages at once
_MOST_CROWDED = 0.2

_CLOCK_DRIFT = 10 * MINUTE
_LEAST_DAYS = 2  # without an event, to make a gap
_LEAST_DAYS_OF_ORDERS = 14  # a shop may take no orders over a holiday, but it is still browsed
_LEAST_LOST = 200  # events that usual days would have had; fewer may be chance in a quiet shop

# The ranker's goal needs this many visits that reached it.
LEAST_VISITS = 300
_LEAST_LINKING = 50


def run_checks(
    events: Frame,
    catalog: CatalogDatabase,
    storage: Storage | None,
    sources: Sequence[LogSource],
    earlier: Sequence[LogSource] = (),
    outliers: pl.DataFrame | None = None,
) -> list[Finding]:
    """`events` came from `sources`; `earlier` is what the archive holds besides."""
    products, time = product_counts(events, catalog), now()
    outliers = find_outliers(events) if outliers is None else outliers
    return [
        missing_items(products, catalog),
        non_products(products, catalog),
        bought_never_viewed(products),
        crowded_views(events),
        bot_like_visitors(outliers),
        unlisted_proxy(events),
        covered_span(sources, earlier, storage),
        time_gaps(events, time),
        future_times(events, time),
        too_little_data(without(events, outliers)),
    ]


def product_counts(events: Frame, catalog: CatalogDatabase) -> pl.DataFrame:
    """item_id, events, views, and purchases from the time in which views were tracked."""
    first, last = collect(events.filter(IS_VIEW).select(first=TIME.min(), last=TIME.max())).row(0)
    tracked = nw.lit(False) if first is None else TIME.is_between(first - DAY, last + DAY)
    names = collect(
        events.filter(nw.col("type").is_in(list(ITEM_TYPES)))
        .with_columns(views=ones(IS_VIEW), purchases=ones(IS_PURCHASE & tracked))
        .group_by("item_id")
        .agg(nw.col("views", "purchases").sum(), events=nw.len())
    )
    products = with_products(nw.from_native(names.lazy()), product_names(catalog))
    return collect(products).group_by("item_id").sum()


def missing_items(products: pl.DataFrame, catalog: CatalogDatabase) -> Finding:
    name = "missing_items"
    if not len(catalog):
        return skipped(name, "There is no catalog.")
    listed = pl.Series(catalog.product_ids(), dtype=pl.String)
    missing = products.filter(~pl.col("item_id").is_in(listed.implode()))
    events, total = int(missing["events"].sum()), int(products["events"].sum())
    return judged(
        name,
        events > _MOST_MISSING * total,
        f"The catalog lacks {len(missing):,} of {len(products):,} items, "
        f"with {events:,} of {total:,} events on items.",
        "These are never recommended. If they are still sold, add them to the catalog; if the log "
        "names items by another id, such as a SKU, list that in the catalog's `aliases`.",
        _most(missing, "events"),
        items=len(missing),
        events=events,
    )


def bought_never_viewed(products: pl.DataFrame) -> Finding:
    name = "bought_never_viewed"
    bought = products.filter(pl.col("purchases") > 0)
    total = int(bought["purchases"].sum())
    if total < _LEAST_PURCHASES:
        return skipped(name, f"It takes views, and {_LEAST_PURCHASES} purchases from their time.")
    unviewed = bought.filter(views=0)
    purchases = int(unviewed["purchases"].sum())
    return judged(
        name,
        purchases > _MOST_UNVIEWED * total,
        f"{len(unviewed):,} of {len(bought):,} bought items are never viewed, "
        f"with {purchases:,} of {total:,} purchases.",
        "Views probably name products, and purchases their variants, so no view leads to a "
        "purchase. Send one id in both, or join them with the catalog's `group_id` or `aliases`.",
        _most(unviewed, "purchases"),
        items=len(unviewed),
        purchases=purchases,
    )


def _most(products: pl.DataFrame, column: str) -> list[str]:
    return products.sort(column, "item_id", descending=[True, False])["item_id"].to_list()


def crowded_views(events: Frame) -> Finding:
    """Whether a tag reports a whole list of items as viewed."""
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


def unlisted_proxy(events: Frame) -> Finding:
    """Whether the pages' visitors all seem to come from one address."""
    days = proxies(events).sort("day", descending=True)
    return judged(
        "unlisted_proxy",
        len(days) > 0,
        f"Days in a row on which one address had most of the pages' visitors: {len(days):,}.",
        "That is probably a proxy, a load balancer or a CDN. All its events count, so one client "
        "behind it can steer the lists. Add its address to `trusted_proxies`, and have it send "
        "X-Forwarded-For.",
        [
            f"{date_of(day * DAY)} ({visitors:,} visitors, {share:.0%})"
            for day, visitors, share in days.select("day", "visitors", "share").iter_rows()
        ],
        days=len(days),
    )


def time_gaps(events: Frame, time: int) -> Finding:
    days = collect(
        events.filter(time >= TIME)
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


def future_times(events: Frame, time: int) -> Finding:
    ahead = events.filter(time + _CLOCK_DRIFT < TIME)
    found, last = collect(ahead.select(nw.len(), TIME.max())).row(0)
    return judged(
        "future_times",
        found > 0,
        f"Events in the future: {found:,}" + (f", up to {date_of(last)}." if found else "."),
        "Trends count back from the latest event, so these make all others look old. If they are "
        "hours ahead, give --timezone; if months, --dates; otherwise correct or remove the rows.",
        events=found,
    )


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
