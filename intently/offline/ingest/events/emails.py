"""Customers' ids in place of a column's e-mail addresses."""

import polars as pl

from intently.core.emails import customer_id


def hashed(cells: pl.Series, *, every: bool = False) -> pl.Series:
    """Ids in place of those texts that are addresses, or of every one."""
    texts = cells.drop_nulls().unique().to_list()
    ids = {text: customer_id(text) for text in texts if every or "@" in text}
    return cells.replace(ids) if ids else cells
