"""The stored catalog. Every write gets a version, so that a reader can catch up by changes."""

import json
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager

from intently.core.catalog.item import Fields, Item
from intently.core.errors import FieldError
from intently.storage.database.catalog_tables import CatalogTables
from intently.storage.files import transaction


class CatalogDatabase(CatalogTables):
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
                self._db.execute("UPDATE state SET version = ?, listed = 1", (version,))
        return changed

    def put_logged(self, items: Iterable[Item]) -> int:
        """Keep what logs say of these items. Returns how many changed."""
        with self.writing():
            version, listed, changed = self.version + 1, self.is_listed, 0
            for item in items:
                wrote = self._db.execute(
                    """INSERT INTO logged VALUES (?1, json(?2))
                       ON CONFLICT DO UPDATE SET fields = json_patch(fields, ?2)
                       WHERE fields != json_patch(fields, ?2)""",
                    (item.item_id, item.model_dump_json(exclude_none=True)),
                ).rowcount
                changed += wrote
                own = self.item(item.item_id)
                if wrote and (own or not listed or self.find(item.item_id)):
                    product = (own or {}).get("group_id", item.item_id)
                    self._db.execute("REPLACE INTO products VALUES (?, ?)", (product, version))
            if changed:
                self._db.execute("UPDATE state SET version = ?", (version,))
        return changed

    def forget_logged(self, ids: Iterable[str]) -> None:
        """Like the events that told of them, they stay in the snapshot until the next training."""
        for one in ids:
            self._db.execute("DELETE FROM logged WHERE id = ?", (one,))
            if not self.is_listed:
                self._db.execute("DELETE FROM products WHERE id = ?", (one,))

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
                self._db.execute("REPLACE INTO deleted VALUES (?, ?)", (item, product))
                self._db.execute(
                    "REPLACE INTO deleted SELECT name, ? FROM names WHERE item = ?", (product, item)
                )
                self._db.execute("DELETE FROM names WHERE item = ?", (item,))
                self._db.execute("DELETE FROM absent WHERE id = ?", (item,))
                self._db.execute("REPLACE INTO products VALUES (?, ?)", (product, version))
            if gone:
                self._db.execute("UPDATE state SET version = ?", (version,))
        return bool(gone)

    def mark_absent(self, ids: Sequence[str]) -> None:
        """Make items unavailable, and remember why until `available` is next written."""
        with self.writing():
            self.put(Item(item_id=one, available=False) for one in ids)
            self._db.executemany("REPLACE INTO absent VALUES (?)", zip(ids))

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
