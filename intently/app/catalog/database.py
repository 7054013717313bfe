"""The stored catalog. Every write gets a version, so that a reader can catch up by changes."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing
from itertools import groupby
from operator import itemgetter
from pathlib import Path

from intently.app.catalog.item import Fields, Item, Product
from intently.app.errors import FieldError
from intently.app.files import open_database, transaction

FORMAT = 1

_SCHEMA = """
CREATE TABLE state (identity TEXT NOT NULL, version INTEGER NOT NULL);
INSERT INTO state VALUES (lower(hex(randomblob(8))), 0);
CREATE TABLE items (id TEXT PRIMARY KEY, product TEXT NOT NULL, fields TEXT NOT NULL);
CREATE INDEX items_by_product ON items (product);
-- A product stays here when its items go, so that readers learn that they went.
CREATE TABLE products (id TEXT PRIMARY KEY, version INTEGER NOT NULL) WITHOUT ROWID;
CREATE INDEX products_by_version ON products (version);
CREATE TABLE names (name TEXT PRIMARY KEY, item TEXT NOT NULL) WITHOUT ROWID;
CREATE INDEX names_by_item ON names (item);
-- Items that are unavailable only because a complete feed left them out.
CREATE TABLE absent (id TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE deleted (id TEXT PRIMARY KEY) WITHOUT ROWID
"""


class CatalogDatabase:
    def __init__(self, path: Path | None = None) -> None:
        """With no path, the catalog is private and lives in memory."""
        self._db = open_database(path, _SCHEMA, FORMAT)
        self.identity: str = self._db.execute("SELECT identity FROM state").fetchone()[0]

    def close(self) -> None:
        self._db.close()

    @property
    def version(self) -> int:
        """Rises with every change; 0 while the shop has no catalog."""
        return int(self._db.execute("SELECT version FROM state").fetchone()[0])

    def __len__(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM items").fetchone()[0])

    def reading(self) -> AbstractContextManager[None]:
        """Hold the catalog still across several reads."""
        return transaction(self._db, write=False)

    def writing(self) -> AbstractContextManager[None]:
        """Make several writes all or nothing."""
        return transaction(self._db)

    def put(self, items: Iterable[Item]) -> int:
        """Write the fields that each item sets (None clears one), all or nothing.

        Returns how many items changed.
        """
        with transaction(self._db):
            version = self.version + 1
            changed = sum(self._put(item, version) for item in items)
            if changed:
                self._refuse_nested_variants(version)
                self._db.execute("UPDATE state SET version = ?", (version,))
        return changed

    def patch(self, item: Item) -> Fields | None:
        """Like `put`, for an item that exists. Returns it as it then is."""
        with self.writing():
            if self.find(item.item_id) is not None:
                self.put([item])
            return self.find(item.item_id)

    def delete(self, item_id: str) -> bool:
        """Delete an item and its variants. Returns whether there was any."""
        with self.writing():
            version = self.version + 1
            gone = self._db.execute(
                "DELETE FROM items WHERE id = ?1 OR product = ?1 RETURNING id, product", (item_id,)
            ).fetchall()
            for item, product in gone:
                self._db.execute("REPLACE INTO deleted VALUES (?)", (item,))
                self._db.execute(
                    "REPLACE INTO deleted SELECT name FROM names WHERE item = ?", (item,)
                )
                self._db.execute("DELETE FROM names WHERE item = ?", (item,))
                self._db.execute("DELETE FROM absent WHERE id = ?", (item,))
                self._db.execute("REPLACE INTO products VALUES (?, ?)", (product, version))
            if gone:
                self._db.execute("UPDATE state SET version = ?", (version,))
        return bool(gone)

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

    def mark_absent(self, ids: Sequence[str]) -> None:
        """Make items unavailable, and remember why until `available` is next written."""
        with self.writing():
            self.put(Item(item_id=one, available=False) for one in ids)
            self._db.executemany("REPLACE INTO absent VALUES (?)", zip(ids))

    def find(self, item_id: str) -> Fields | None:
        """Like `item`; a product that only its variants name exists too, with no fields."""
        named = self._db.execute("SELECT 1 FROM items WHERE product = ?", (item_id,)).fetchone()
        return self.item(item_id) or ({"item_id": item_id} if named else None)

    def price(self, name: str) -> float | None:
        """What an item or alias costs: a variant's own price, or else its product's."""
        return self._variant(name).get("price")

    def item(self, item_id: str) -> Fields | None:
        found = self._db.execute("SELECT fields FROM items WHERE id = ?", (item_id,)).fetchone()
        return json.loads(found[0]) if found else None

    def items(self) -> Iterator[Fields]:
        for (fields,) in self._db.execute("SELECT fields FROM items ORDER BY rowid"):
            yield json.loads(fields)

    def copy_to(self, path: Path) -> None:
        with closing(sqlite3.connect(path)) as copy:
            self._db.backup(copy)

    def product_ids(self) -> list[str]:
        return [product for (product,) in self._db.execute("SELECT id FROM products")]

    def products(self, ids: Iterable[str]) -> dict[str, Product]:
        """Those of these products that the catalog knows."""
        where = "p.id IN (SELECT value FROM json_each(?))"
        return {found.id: found for found in self._products(where, json.dumps(list(ids)))}

    def describe(self, ids: Sequence[str]) -> list[Fields]:
        """The fields to show for each product, variant or alias; none for an unknown id."""
        products = self.products(ids)
        return [products[one].fields if one in products else self._variant(one) for one in ids]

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
                    (SELECT 1 FROM items WHERE id = n.name OR product = n.name)""",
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
        return (self.item(own.get("group_id", "")) or {}) | own

    def _products(self, where: str, argument: object) -> Iterator[Product]:
        rows = self._db.execute(
            f"""SELECT p.id, i.id, i.fields FROM products p LEFT JOIN items i ON i.product = p.id
                WHERE {where} ORDER BY p.version, p.id, i.rowid""",
            (argument,),
        )
        for product, group in groupby(rows, itemgetter(0)):
            members = {item: json.loads(fields) for _, item, fields in group if item}
            own = members.get(product)
            # Some feeds name a group after its first variant: that item is no parent.
            if own is not None and "group_id" in own:
                own = None
            yield Product(product, own, [one for one in members.values() if one is not own])

    def _put(self, item: Item, version: int) -> bool:
        old = self.item(item.item_id)
        if old and "available" in item.model_fields_set:
            self._db.execute("DELETE FROM absent WHERE id = ?", (item.item_id,))
        merged = (old or {}) | item.model_dump(exclude_unset=True)
        new = {name: value for name, value in merged.items() if value is not None}
        if new == old:
            return False
        product = new.get("group_id", item.item_id)
        self._db.execute(
            "INSERT INTO items VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET product=?2, fields=?3",
            (item.item_id, product, json.dumps(new)),
        )
        if old and "aliases" in old:
            self._db.execute("DELETE FROM names WHERE item = ?", (item.item_id,))
        for alias in new.get("aliases", ()):
            self._db.execute("REPLACE INTO names VALUES (?, ?)", (alias, item.item_id))
        for touched in {product, (old or new).get("group_id", item.item_id)}:
            self._db.execute("REPLACE INTO products VALUES (?, ?)", (touched, version))
        return True

    def _refuse_nested_variants(self, version: int) -> None:
        nested = self._db.execute(
            """SELECT child.id, parent.id, parent.product FROM products p
               JOIN items member ON member.product = p.id
               JOIN items parent ON parent.id IN (p.id, member.id) AND parent.product != parent.id
               JOIN items child ON child.product = parent.id
               WHERE p.version = ?""",
            (version,),
        ).fetchone()
        if nested:
            child, parent, product = nested
            raise FieldError(
                "group_id",
                f"{child!r} is a variant of {parent!r}, which is itself a variant of {product!r}. "
                f"Give both the group_id {product!r}.",
            )
