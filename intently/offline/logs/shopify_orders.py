"""Shopify's orders export: a row is a line item, and an order's own fields stand on its first."""

import polars as pl

from intently.offline.logs.emails import hashed

SHAPE = "a Shopify orders export"
# The order's name, such as #1001. A person's is `Billing Name`, which is never read.
ORDER_NAME = "name"
_OF_THE_ORDER = ("timestamp", "visitor_id", "user_id", "email", "status", "cancelled_at")


def is_shopify(columns: list[str], sources: dict[str, str]) -> bool:
    """`sources` are the file's own names for our fields."""
    named = "order_id" in columns or ORDER_NAME in columns
    return named and any(name.lower().startswith("lineitem") for name in sources.values())


class Orders:
    """Completes one file's batches of text, in order: an order may span two."""

    def __init__(self) -> None:
        self._last: list[pl.DataFrame] = []

    def complete(self, rows: pl.DataFrame) -> pl.DataFrame:
        order, before = pl.col("order_id"), len(self._last)
        rows = rows.with_columns(order_id=pl.coalesce(order, ORDER_NAME))
        rows = pl.concat([*self._last, rows]).with_columns(
            pl.coalesce(name, pl.when(order.is_not_null()).then(pl.col(name).max().over(order)))
            for name in _OF_THE_ORDER
        )
        self._last = [rows.tail(1)] if len(rows) else []
        rows = rows.slice(before)
        known = pl.coalesce("visitor_id", "user_id", "email").is_not_null()
        return rows.with_columns(hashed(rows["visitor_id"]), hashed(rows["user_id"])).with_columns(
            item_id=pl.coalesce("item_id", "title"),
            # A guest's order still says what is bought together.
            visitor_id=pl.when(known).then("visitor_id").otherwise("order:" + order),
        )
