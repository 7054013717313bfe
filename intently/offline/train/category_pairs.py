"""What is bought with each category: complements for an item with few orders of its own."""

import narwhals as nw
import numpy as np
import polars as pl

from intently.core.catalog.index import CatalogIndex
from intently.core.ragged import RaggedArray, offsets_of
from intently.core.snapshot.signals import Pairs
from intently.offline.frames import Frame, beside, collect

_KEPT = 30
_PRIOR_ORDERS = 3
_LEAST_LIFT = 1.2


def category_pairs(orders: Frame, catalog: CatalogIndex) -> Pairs:
    """From the term of each category to items. `orders` has basket, visitor and item."""
    terms = catalog.item_terms.values
    is_category = catalog.term_attributes[terms] == catalog.attributes.row("category")
    categories = pl.DataFrame({"item": catalog.item_terms.owners(), "category": terms}).filter(
        is_category
    )
    orders = orders.select("basket", "visitor", "item")
    # A visitor counts once for a pair, so that nobody can make one alone.
    pairs = (
        orders.join(beside(orders, categories), on="item")
        .join(orders.select("basket", partner="item"), on="basket")
        .filter(nw.col("item") != nw.col("partner"))
        .select("category", "partner", "visitor")
        .unique()
    )
    visitors = pl.col("visitors").cast(pl.Float64)
    total = visitors.sum().over("category")
    table = (
        collect(pairs.group_by("category", "partner").agg(visitors=nw.len()))
        .with_columns(
            lift=visitors / total / (visitors.sum().over("partner") / visitors.sum()),
            share=visitors / (total + _PRIOR_ORDERS),
        )
        .filter(pl.col("lift") > _LEAST_LIFT, visitors > 1)
        .with_columns(strength=pl.col("share") * (1 - 1 / pl.col("lift")))
        .sort("category", "strength", "partner", descending=[False, True, False])
        .filter(pl.int_range(pl.len()).over("category") < _KEPT)
    )
    return Pairs(
        RaggedArray(
            offsets_of(table["category"].to_numpy(), len(catalog.terms)),
            table["partner"].to_numpy(),
        ),
        table["strength"].to_numpy().astype(np.float32),
        np.ones(len(table), np.bool_),
    )
