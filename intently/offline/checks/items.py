"""Checks that a log's item ids match the catalog's, and its purchases' match its views'."""

import narwhals as nw
import polars as pl

from intently.core.events import ITEM_TYPES
from intently.core.fields import DAY
from intently.offline.archive.sessions import product_names, with_products
from intently.offline.checks.findings import judged, skipped
from intently.offline.checks.passes import IS_PURCHASE, IS_VIEW, TIME, ones
from intently.offline.frames import Frame, collect
from intently.storage.database.catalog import CatalogDatabase
from intently.storage.snapshot_format import Finding

# Every log names some discontinued items, and some purchases come with no view.
_MOST_MISSING = 0.05
_MOST_UNVIEWED = 0.5
_LEAST_PURCHASES = 5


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
