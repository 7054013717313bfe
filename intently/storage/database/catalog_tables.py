"""The stored catalog's tables, and every question that is asked of them."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import groupby
from operator import itemgetter

from intently.clock import now
from intently.core.catalog.item import Fields, Product
from intently.core.catalog.prices import inherited, priced
from intently.storage.files import open_database, transaction
from intently.storage.storage import Storage

FORMAT = 1

_SCHEMA = """
-- `listed`: the shop has given items itself, so that only those may be recommended.
CREATE TABLE state (identity TEXT NOT NULL, version INTEGER NOT NULL, listed INTEGER NOT NULL);
INSERT INTO state VALUES (lower(hex(randomblob(8))), 0, 0);
CREATE TABLE items (id TEXT PRIMARY KEY, product TEXT NOT NULL, fields TEXT NOT NULL);
CREATE INDEX items_by_product ON items (product);
-- A product stays here when its items go, so that readers learn that they went.
CREATE TABLE products (id TEXT PRIMARY KEY, version INTEGER NOT NULL) WITHOUT ROWID;
CREATE INDEX products_by_version ON products (version);
CREATE TABLE names (name TEXT PRIMARY KEY, item TEXT NOT NULL) WITHOUT ROWID;
CREATE INDEX names_by_item ON names (item);
-- Items that are unavailable only because a complete feed left them out.
CREATE TABLE absent (id TEXT PRIMARY KEY) WITHOUT ROWID;
-- What logs say of items. It lies under the shop's own fields, and lists nothing.
CREATE TABLE logged (id TEXT PRIMARY KEY, fields TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE deleted (id TEXT PRIMARY KEY, product TEXT NOT NULL) WITHOUT ROWID;
CREATE INDEX deleted_by_product ON deleted (product)
"""


class CatalogTables:
    def __init__(self, storage: Storage | None = None) -> None:
        """With no storage, the catalog is private and lives in memory."""
        path = storage.settings.path("catalog.db") if storage else None
        self._db = open_database(path, _SCHEMA, FORMAT)
        self.identity: str = self._db.execute("SELECT identity FROM state").fetchone()[0]

    def close(self) -> None:
        self._db.close()

    @property
    def version(self) -> int:
        """Rises with every change."""
        return int(self._db.execute("SELECT version FROM state").fetchone()[0])

    @property
    def is_listed(self) -> bool:
        """Whether the shop has a catalog of its own, and not only what its logs say."""
        return bool(self._db.execute("SELECT listed FROM state").fetchone()[0])

    def logged(self) -> Iterator[Fields]:
        for (fields,) in self._db.execute("SELECT fields FROM logged"):
            yield json.loads(fields)

    def __len__(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM items").fetchone()[0])

    def reading(self) -> AbstractContextManager[None]:
        """Hold the catalog still across several reads."""
        return transaction(self._db, write=False)

    def on_sale(self) -> set[str]:
        """The items that are not marked unavailable."""
        found = self._db.execute(
            "SELECT id FROM items WHERE json_extract(fields, '$.available') IS NOT 0"
        )
        return {item for (item,) in found}

    def products_of(self, ids: Iterable[str]) -> set[str]:
        found = self._db.execute(
            "SELECT product FROM items WHERE id IN (SELECT value FROM json_each(?))",
            (json.dumps(list(ids)),),
        )
        return {product for (product,) in found}

    def absent(self) -> set[str]:
        return {item for (item,) in self._db.execute("SELECT id FROM absent")}

    def find(self, item_id: str) -> Fields | None:
        """Like `item`; a product that only its variants name exists too, with no fields."""
        named = self._db.execute("SELECT 1 FROM items WHERE product = ?", (item_id,)).fetchone()
        return self.item(item_id) or ({"item_id": item_id} if named else None)

    def price(self, name: str, time: int | None = None) -> float | None:
        """What an item or alias costs at this time, or now: a variant's own price, or else its
        product's."""
        return priced(self._variant(name), now() if time is None else time).get("price")

    def item(self, item_id: str) -> Fields | None:
        found = self._db.execute("SELECT fields FROM items WHERE id = ?", (item_id,)).fetchone()
        return json.loads(found[0]) if found else None

    def items(self) -> Iterator[Fields]:
        for (fields,) in self._db.execute("SELECT fields FROM items ORDER BY rowid"):
            yield json.loads(fields)

    def copy_to(self, empty: "CatalogTables") -> None:
        """Give an empty catalog everything, with this one's identity and version."""
        self._db.backup(empty._db)
        empty.identity = self.identity

    def product_ids(self) -> list[str]:
        return [product for (product,) in self._db.execute("SELECT id FROM products")]

    def products(self, ids: Iterable[str]) -> dict[str, Product]:
        """Those of these products that the catalog knows."""
        where = "p.id IN (SELECT value FROM json_each(?))"
        return {found.id: found for found in self._products(where, json.dumps(list(ids)))}

    def describe(self, ids: Sequence[str], time: int | None = None) -> list[Fields]:
        """The fields to show for each product, variant or alias, with the prices of this time, or
        of now. An unknown id has none."""
        products, time = self.products(ids), now() if time is None else time
        written = (
            found.fields
            if found and found.is_listed
            else self._variant(one) or (found.fields if found else {})
            for one, found in zip(ids, map(products.get, ids), strict=True)
        )
        return [priced(fields, time) for fields in written]

    def changed_products(self, since: int) -> Iterator[Product]:
        return self._products("p.version > ?", since)

    def changed_names(self, since: int) -> list[tuple[str, str]]:
        """(name, product) for the variants and aliases of products changed after `since`."""
        changed = "FROM products p JOIN items i ON i.product = p.id"
        return self._db.execute(
            f"""SELECT i.id, p.id {changed} WHERE p.version > ?1 AND i.id != p.id
                UNION ALL
                SELECT n.name, p.id {changed} JOIN names n ON n.item = i.id
                -- An item's own id outranks another item's alias.
                WHERE p.version > ?1 AND NOT EXISTS
                    (SELECT 1 FROM items WHERE id = n.name OR product = n.name)
                UNION ALL
                -- What was bought as a variant that is gone still counts for its product.
                SELECT d.id, p.id FROM products p JOIN deleted d ON d.product = p.id
                WHERE p.version > ?1 AND d.id != p.id
                    AND NOT EXISTS (SELECT 1 FROM items WHERE id = d.id OR product = d.id)
                    AND NOT EXISTS (SELECT 1 FROM names WHERE name = d.id)""",
            (since,),
        ).fetchall()

    def unavailable(self, names: Iterable[str]) -> set[str]:
        """Those of these ids and aliases whose own item is marked unavailable, or was deleted."""
        found = self._db.execute(
            """SELECT given.value FROM json_each(?1) given
               LEFT JOIN names n ON n.name = given.value
               JOIN items i ON i.id = coalesce(
                   (SELECT id FROM items WHERE id = given.value), n.item)
               WHERE json_extract(i.fields, '$.available') = 0
               UNION
               SELECT d.id FROM json_each(?1) given JOIN deleted d ON d.id = given.value
               WHERE NOT EXISTS (SELECT 1 FROM items WHERE id = d.id OR product = d.id)
                   AND NOT EXISTS (SELECT 1 FROM names WHERE name = d.id)""",
            (json.dumps(list(names)),),
        )
        return {name for (name,) in found}

    def _variant(self, name: str) -> Fields:
        alias = self._db.execute("SELECT item FROM names WHERE name = ?", (name,)).fetchone()
        own = self.item(name) or (alias and self.item(alias[0])) or {}
        parent = self.item(own.get("group_id", "")) or {}
        available = parent.get("available", True) and own.get("available", True)
        return inherited(parent, own) | {"available": available} if own else {}

    def _products(self, where: str, argument: object) -> Iterator[Product]:
        rows = self._db.execute(
            f"""SELECT p.id, i.id, i.fields, coalesce(own.fields, member.fields) FROM products p
                LEFT JOIN items i ON i.product = p.id
                LEFT JOIN logged member ON member.id = i.id
                LEFT JOIN logged own ON own.id = p.id AND p.id NOT IN (SELECT id FROM deleted)
                WHERE {where} ORDER BY p.version, p.id, i.rowid""",
            (argument,),
        )
        for product, group in groupby(rows, itemgetter(0)):
            found = list(group)
            members = {item: json.loads(fields) for _, item, fields, _ in found if item}
            logged: Fields = next((json.loads(fields) for *_, fields in found if fields), {})
            own = members.get(product)
            # Some feeds name a group after its first variant: that item is no parent.
            if own is not None and "group_id" in own:
                own = None
            variants = [one for one in members.values() if one is not own]
            yield Product(product, own, variants, logged)
