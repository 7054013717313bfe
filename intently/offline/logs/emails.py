"""A customer's id from an e-mail address, which is itself never kept."""

from hashlib import sha256

import polars as pl


def customer_id(address: str) -> str:
    return sha256(address.strip().lower().encode()).hexdigest()


def hashed(cells: pl.Series, *, every: bool = False) -> pl.Series:
    """Ids in place of those texts that are addresses, or of every one."""
    texts = cells.drop_nulls().unique().to_list()
    ids = {text: customer_id(text) for text in texts if every or "@" in text}
    return cells.replace(ids) if ids else cells
