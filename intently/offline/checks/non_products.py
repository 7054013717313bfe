"""Names the lines that are taken for postage, fees and the like, so that a mistake shows."""

import polars as pl

from intently.core.catalog.non_products import is_non_product, looks_like_non_product
from intently.core.snapshot.summary import Finding
from intently.storage.database.catalog import CatalogDatabase

_MOST_NAMED = 30


def non_products(products: pl.DataFrame, catalog: CatalogDatabase) -> Finding:
    """`products` are the log's `product_counts`. Lines that have `recommendable` are settled."""
    events: dict[str, int] = dict(products.select("item_id", "events").iter_rows())
    names = {}
    with catalog.reading():
        is_listed = catalog.is_listed
        if not is_listed:
            names = {one: one for one in events if is_non_product(one, is_id=True)}
        for product in catalog.changed_products(0):
            names.pop(product.id, None)
            is_offered = product.is_listed or not is_listed
            if is_offered and product.recommendable is None and looks_like_non_product(product):
                title = product.fields.get("title", product.id)
                names[product.id] = title if title == product.id else f"{title} ({product.id})"
    found = sorted(names, key=lambda one: (-events.get(one, 0), one))
    advice = "If one is a product, give it `recommendable` true in the catalog."
    return Finding(
        name="non_products",
        status="ok",  # they are dealt with, and no training should warn of them again
        message=f"Lines that are not products, and are left out of lists: {len(found):,}.",
        counts={"items": len(found), "events": sum(events.get(one, 0) for one in found)},
        examples=[names[one] for one in found[:_MOST_NAMED]],
        advice=advice if found else None,
    )
