"""Item features, such as a brand, that a log's rows carry."""

import polars as pl

from intently.core.catalog.item import Item
from intently.offline.ingest.events.names import FEATURES
from intently.storage.database.catalog import CatalogDatabase

_FIELDS = (*FEATURES, "price")


class Features:
    """The last value of each feature of each item, gathered batch by batch."""

    def __init__(self) -> None:
        self._tables: list[pl.DataFrame] = []

    def note(self, events: pl.DataFrame) -> None:
        described = pl.any_horizontal(pl.col(FEATURES).is_not_null())
        rows = events.filter(described, pl.col("item_id").is_not_null())
        self._tables.append(_last(rows))
        # Merging only once the rest outgrows the first keeps the work in line with the log.
        if sum(map(len, self._tables[1:])) >= len(self._tables[0]):
            self._tables = [_last(pl.concat(self._tables))]

    def items(self) -> list[Item]:
        rows = _last(pl.concat(self._tables)).iter_rows(named=True) if self._tables else ()
        return [Item(**{name: one for name, one in row.items() if one is not None}) for row in rows]


def _last(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.group_by("item_id", maintain_order=True).agg(pl.col(_FIELDS).drop_nulls().last())


def forget_unnamed(database: CatalogDatabase, events: pl.LazyFrame) -> None:
    """Drop the features of items that these events do not name."""
    if logged := {fields["item_id"] for fields in database.logged()}:
        named = events.select(pl.col("item_id").unique()).collect(engine="streaming")["item_id"]
        database.forget_logged(logged.difference(named))
