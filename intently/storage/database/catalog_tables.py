"""The stored catalog's tables, and every query of them."""

import secrets
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import groupby, islice
from operator import itemgetter
from typing import Any, TypeVar

import sqlalchemy as sa
from pydantic_core import from_json

from intently.clock import now
from intently.core.catalog.index import CatalogIndex
from intently.core.catalog.item import Fields, Product
from intently.core.catalog.live import Changes, LiveCatalog
from intently.core.catalog.prices import inherited, priced
from intently.core.shop import DEFAULT_INTERNAL_FIELDS
from intently.storage.database.connection import Database
from intently.storage.database.schema import Name, Serial, metadata
from intently.storage.database.state import Document, state
from intently.storage.storage import Storage

BATCH = 2000

Value = TypeVar("Value")

items = sa.Table(
    "catalog_items",
    metadata,
    # The order of arrival, which is also the order of a product's variants.
    sa.Column("position", Serial, primary_key=True, autoincrement=False),
    sa.Column("id", Name, nullable=False, unique=True),
    sa.Column("product", Name, nullable=False, index=True),
    sa.Column("fields", sa.Text, nullable=False),  # JSON
)
# The catalog's version at each product's last change. A deleted product keeps its row, so that
# readers learn that it went.
products = sa.Table(
    "catalog_products",
    metadata,
    sa.Column("id", Name, primary_key=True),
    sa.Column("version", sa.BigInteger, nullable=False, index=True),
    sqlite_with_rowid=False,
)
names = sa.Table(
    "catalog_names",
    metadata,
    sa.Column("name", Name, primary_key=True),  # an alias
    sa.Column("item", Name, nullable=False, index=True),
    sqlite_with_rowid=False,
)
# Items that are unavailable only because a complete feed left them out.
absent = sa.Table(
    "catalog_absent", metadata, sa.Column("id", Name, primary_key=True), sqlite_with_rowid=False
)
# What logs say of items. The shop's own fields override it, and it lists nothing.
logged = sa.Table(
    "catalog_logged",
    metadata,
    sa.Column("id", Name, primary_key=True),
    sa.Column("fields", sa.Text, nullable=False),  # JSON
    sqlite_with_rowid=False,
)
# The ids and aliases of deleted items.
deleted = sa.Table(
    "catalog_deleted",
    metadata,
    sa.Column("id", Name, primary_key=True),
    sa.Column("product", Name, nullable=False, index=True),
    sqlite_with_rowid=False,
)
TABLES = items, products, names, absent, logged, deleted

_PRODUCTS = """
    SELECT p.id, i.id, i.fields, coalesce(own.fields, member.fields) FROM catalog_products p
    LEFT JOIN catalog_items i ON i.product = p.id
    LEFT JOIN catalog_logged member ON member.id = i.id
    LEFT JOIN catalog_deleted d ON d.id = p.id
    LEFT JOIN catalog_logged own ON own.id = p.id AND d.id IS NULL
    WHERE {} ORDER BY p.version, p.id, i.position"""
_CHANGED_PRODUCTS = sa.text(_PRODUCTS.format("p.version > :since"))
_NAMED_PRODUCTS = sa.text(_PRODUCTS.format("p.id IN :ids")).bindparams(
    sa.bindparam("ids", expanding=True)
)
_CHANGED_NAMES = sa.text("""
    SELECT i.id, p.id FROM catalog_products p CROSS JOIN catalog_items i
    WHERE p.version > :since AND i.product = p.id AND i.id != p.id
    UNION ALL
    -- An item's own id outranks another item's alias.
    SELECT n.name, p.id FROM catalog_products p
    CROSS JOIN catalog_items i CROSS JOIN catalog_names n
    WHERE p.version > :since AND i.product = p.id AND n.item = i.id
        AND NOT EXISTS (SELECT 1 FROM catalog_items WHERE id = n.name)
        AND NOT EXISTS (SELECT 1 FROM catalog_items WHERE product = n.name)
    UNION ALL
    -- What was bought as a variant that is gone still counts for its product.
    SELECT d.id, p.id FROM catalog_products p CROSS JOIN catalog_deleted d
    WHERE p.version > :since AND d.product = p.id AND d.id != p.id
        AND NOT EXISTS (SELECT 1 FROM catalog_items WHERE id = d.id)
        AND NOT EXISTS (SELECT 1 FROM catalog_items WHERE product = d.id)
        AND NOT EXISTS (SELECT 1 FROM catalog_names WHERE name = d.id)""")
_PRODUCT_OF = sa.text("""
    SELECT coalesce(
        (SELECT product FROM catalog_items WHERE id = :name),
        (SELECT product FROM catalog_items WHERE product = :name LIMIT 1),
        (SELECT product FROM catalog_names JOIN catalog_items ON id = item WHERE name = :name),
        (SELECT product FROM catalog_deleted WHERE id = :name))""")
_NAMES_OF = sa.text("""
    SELECT id FROM catalog_items WHERE product = :product
    UNION SELECT name FROM catalog_names JOIN catalog_items ON id = item WHERE product = :product
    UNION SELECT id FROM catalog_deleted WHERE product = :product""")
_ITEM_AND_PARENT = sa.text("""
    SELECT own.fields, parent.fields FROM catalog_items own
    LEFT JOIN catalog_items parent ON parent.id = own.product
    WHERE own.id = coalesce(
        (SELECT id FROM catalog_items WHERE id = :name),
        (SELECT item FROM catalog_names WHERE name = :name))""")


class CatalogState(Document, name="catalog"):
    """Its version is the catalog's, and rises with every change."""

    identity: str = ""  # by which a snapshot knows its catalog; if empty, the shop's id
    listed: bool = False  # the shop has given items itself, so only those may be recommended


class CatalogTables:
    """One thread's access to the catalog. Making one for a storage costs nothing."""

    def __init__(self, storage: Storage | None = None) -> None:
        """With no storage, the catalog is private and lives in memory."""
        self._is_private = storage is None
        self._database = storage.database if storage else _in_memory()
        self._shop_id = storage.identity.id if storage else secrets.token_hex(8)
        self._open: sa.Connection | None = None

    def close(self) -> None:
        if self._is_private:
            self._database.close()

    def reading(self) -> AbstractContextManager[sa.Connection]:
        """The reads in the block see one version of the catalog."""
        return self._transaction(self._database.reading)

    def state(self) -> CatalogState:
        with self.reading() as connection:
            found = CatalogState.load(connection)
        found.identity = found.identity or self._shop_id
        return found

    @property
    def identity(self) -> str:
        return self.state().identity

    @property
    def version(self) -> int:
        return self.state().version

    @property
    def is_listed(self) -> bool:
        """Whether the shop has a catalog of its own, and not only what its logs say."""
        return self.state().listed

    def __len__(self) -> int:
        return int(self._column(sa.select(sa.func.count()).select_from(items))[0])

    def items(self) -> Iterator[Fields]:
        """Each item's own fields, in the order of their arrival."""
        return map(from_json, self._column(sa.select(items.c.fields).order_by(items.c.position)))

    def logged(self) -> Iterator[Fields]:
        return map(from_json, self._column(sa.select(logged.c.fields).order_by(logged.c.id)))

    def item(self, item_id: str) -> Fields | None:
        return self._fields(items, [item_id]).get(item_id)

    def find(self, item_id: str) -> Fields | None:
        """Like `item`; a product that only its variants name exists too, with no fields."""
        named = sa.select(items.c.id).filter_by(product=item_id).limit(1)
        with self.reading():
            return self.item(item_id) or ({"item_id": item_id} if self._column(named) else None)

    def on_sale(self) -> set[str]:
        """The items that are not marked unavailable."""
        return {one["item_id"] for one in self.items() if one.get("available", True)}

    def absent(self) -> set[str]:
        return set(self._column(sa.select(absent.c.id)))

    def price(self, name: str, time: int | None = None) -> float | None:
        """What an item or alias costs at this time, or now: a variant's own price, or else its
        product's."""
        with self.reading() as connection:
            found = connection.execute(_ITEM_AND_PARENT, {"name": name}).first()
        own, parent = (from_json(fields or "{}") for fields in found or (None, None))
        return priced(inherited(parent, own), now() if time is None else time).get("price")

    def product_of(self, name: str) -> str:
        """The product that an id or an alias counts for. An unknown name is its own product."""
        return self._column(_PRODUCT_OF, name=name)[0] or name

    def names_of(self, product: str) -> list[str]:
        """The product's id, its variants' and their aliases, also those that were deleted."""
        return sorted({product, *self._column(_NAMES_OF, product=product)})

    def products_of(self, ids: Iterable[str]) -> set[str]:
        return set(self._among(sa.select(items.c.product), items.c.id, ids))

    def product_ids(self) -> list[str]:
        return self._column(sa.select(products.c.id).order_by(products.c.id))

    def products(self, ids: Iterable[str]) -> dict[str, Product]:
        """Those of these products that the catalog knows."""
        with self.reading() as connection:
            found = (connection.execute(_NAMED_PRODUCTS, {"ids": some}) for some in batches(ids))
            return {product.id: product for rows in found for product in _products(rows)}

    def changed_products(self, since: int) -> Iterator[Product]:
        """The products changed after this version. Use up the iterator inside `reading`."""
        with self.reading() as connection:
            streamed = _CHANGED_PRODUCTS.execution_options(yield_per=BATCH)
            with connection.execute(streamed, {"since": since}) as rows:
                yield from _products(rows)

    def changed_names(self, since: int) -> list[tuple[str, str]]:
        """(name, product) for the variants and aliases of products changed after `since`."""
        with self.reading() as connection:
            found = connection.execute(_CHANGED_NAMES, {"since": since})
            return [(name, product) for name, product in found]

    def count_changed(self, since: int) -> int:
        """How many products changed after this version."""
        return int(self._column(sa.select(sa.func.count()).where(products.c.version > since))[0])

    def live(
        self, index: CatalogIndex, internal_fields: Sequence[str] = DEFAULT_INTERNAL_FIELDS
    ) -> LiveCatalog:
        """The catalog in memory: a snapshot's index, and every change since."""
        with self.reading():
            return self._updated(LiveCatalog(index, internal_fields), self.state())

    def caught_up(self, catalog: LiveCatalog) -> LiveCatalog:
        """Its next state, with what any process has written since; itself if that is nothing."""
        with self.reading():
            found = self.state()
            is_current = (found.identity, found.version) == (
                catalog.identity,
                catalog.stored_version,
            )
            return catalog if is_current else self._updated(catalog, found)

    def _updated(self, catalog: LiveCatalog, found: CatalogState) -> LiveCatalog:
        index = catalog.index
        latest = max(catalog.stored_version, index.version)
        if catalog.identity != found.identity or latest > found.version:
            # It was made from another catalog, or this one was restored. This one is the truth.
            blank = CatalogIndex.unlisted(index.ids, index.popular)
            catalog = LiveCatalog(blank, catalog.internal_fields)
        since = catalog.stored_version
        changed = self.changed_products(since), self.changed_names(since)
        return catalog.updated(Changes(found.identity, found.version, found.listed, *changed))

    @contextmanager
    def _transaction(
        self, begin: Callable[[], AbstractContextManager[sa.Connection]]
    ) -> Iterator[sa.Connection]:
        """Join the transaction that is open, or else begin one."""
        if self._open:
            yield self._open
            return
        try:
            with begin() as self._open:
                yield self._open
        finally:
            self._open = None

    def _column(self, query: sa.Executable, **arguments: object) -> list[Any]:
        with self.reading() as connection:
            return list(connection.scalars(query, arguments))

    def _among(self, query: sa.Select[Any], key: sa.Column[str], ids: Iterable[str]) -> list[Any]:
        with self.reading():
            found = (self._column(query.where(key.in_(some))) for some in batches(ids))
            return [value for values in found for value in values]

    def _fields(self, table: sa.Table, ids: Iterable[str]) -> dict[str, Fields]:
        found = map(from_json, self._among(sa.select(table.c.fields), table.c.id, ids))
        return {fields["item_id"]: fields for fields in found}


def batches(values: Iterable[Value]) -> Iterator[list[Value]]:
    remaining = iter(values)
    while batch := list(islice(remaining, BATCH)):
        yield batch


def _products(rows: Iterable[Sequence[Any]]) -> Iterator[Product]:
    for product, group in groupby(rows, itemgetter(0)):
        found = list(group)
        members = {item: from_json(fields) for _, item, fields, _ in found if item}
        from_logs: Fields = next((from_json(fields) for *_, fields in found if fields), {})
        own = members.get(product)
        # Some feeds name a group after its first variant: that item is no parent.
        if own is not None and "group_id" in own:
            own = None
        yield Product(product, own, [one for one in members.values() if one is not own], from_logs)


def _in_memory() -> Database:
    connection = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
    engine = sa.create_engine("sqlite://", creator=lambda: connection, poolclass=sa.StaticPool)
    metadata.create_all(engine, [state, *TABLES], checkfirst=False)
    return Database(engine)
