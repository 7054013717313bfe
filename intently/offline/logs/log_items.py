"""Item features that ride in a log, and how they meet the catalog.

Only a catalog's items are recommended. So a shop's own catalog gains fields from a log, but no
items; and a catalog that logs alone made holds every item that they name, described or not.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

import polars as pl

from intently.app.catalog.database import CatalogDatabase
from intently.app.catalog.item import Fields, Item
from intently.offline.logs.names import FEATURES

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


def with_log_items(
    catalog: Sequence[Item], logged: Sequence[Item], events: pl.LazyFrame
) -> list[Item]:
    """The catalog that an import of these would leave in an empty data folder."""
    if not logged:
        return list(catalog)
    with closing(CatalogDatabase()) as database:
        database.put(catalog or _every_item(logged, events))
        if catalog:
            fill_gaps(database, logged)
        return [Item(**fields) for fields in database.items()]


def fill_gaps(database: CatalogDatabase, logged: Sequence[Item]) -> int:
    """Give listed items the fields that they neither have nor inherit."""
    described = _merged(logged)
    listed = [name for name in described if database.item(name)]
    return database.put(
        Item(**{key: one for key, one in described[name].items() if key not in has}, item_id=name)
        for name, has in zip(listed, database.describe(listed), strict=True)
    )


def _merged(items: Iterable[Item]) -> dict[str, Fields]:
    merged: dict[str, Fields] = {}
    for item in items:
        merged.setdefault(item.item_id, {}).update(item.model_dump(exclude_unset=True))
    return merged


def _named(events: pl.LazyFrame) -> list[str]:
    ids = events.select(pl.col("item_id").drop_nulls().unique()).collect(engine="streaming")
    return ids.to_series().sort().to_list()


def _every_item(logged: Sequence[Item], events: pl.LazyFrame) -> Iterator[Item]:
    described = _merged(logged)
    return (Item(**described.get(name, {"item_id": name})) for name in _named(events))


class LogCatalog:
    """A catalog that logs made. A ledger of what they wrote tells it from the shop's own word."""

    def __init__(self, database: CatalogDatabase, ledger: Path) -> None:
        self._database, self._path = database, ledger
        self._written: dict[str, Fields] = {}
        if ledger.exists():
            with closing(CatalogDatabase(ledger)) as written:
                self._written = {fields["item_id"]: fields for fields in written.items()}

    def take(self, logged: Sequence[Item], events: pl.LazyFrame) -> int:
        """`events` is the whole archive. Returns how many items changed."""
        database = self._database
        made_by_logs = self._path.exists() and all(
            fields["item_id"] in self._written for fields in database.items()
        )
        if not (made_by_logs or (logged and not database.version)):
            return fill_gaps(database, logged)
        items = list(_every_item(logged, events))
        gone = self._written.keys() - {item.item_id for item in items}
        withdrawn = database.unavailable(self._written)
        changes = [
            self._unless_set(item)
            for item in items
            if item.item_id not in withdrawn or database.item(item.item_id)
        ]
        with closing(CatalogDatabase(self._path)) as ledger, ledger.writing():
            ledger.put(changes)
            for name in self._remove(gone):
                ledger.delete(name)
        return database.put(changes)

    def give_way(self) -> list[Item]:
        """Before a catalog file: take out what logs alone listed, and return its features."""
        self._remove(self._written)
        return [Item(**fields) for fields in self._written.values()]

    def _remove(self, names: Iterable[str]) -> list[str]:
        database = self._database
        untouched = [name for name in names if database.item(name) == self._written[name]]
        return [name for name in untouched if database.delete(name)]

    def _unless_set(self, item: Item) -> Item:
        """Without the fields that the shop has changed since a log wrote them."""
        stored, written = self._database.item(item.item_id), self._written.get(item.item_id, {})
        fields = item.model_dump(exclude_unset=True, exclude={"item_id"})
        free = {k: v for k, v in fields.items() if not stored or stored.get(k) == written.get(k)}
        return Item(item_id=item.item_id, **free)
