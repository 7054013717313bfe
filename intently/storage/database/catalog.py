"""The stored catalog. Every write gets a version, so that a reader can catch up by changes."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import sqlalchemy as sa
from pydantic_core import to_json

from intently.core.catalog.item import Fields, Item
from intently.core.errors import FieldError
from intently.storage.database import catalog_tables as tables
from intently.storage.database import state
from intently.storage.database.catalog_tables import CatalogState, CatalogTables, batches
from intently.storage.database.connection import upsert

# An item that is a variant and has variants, where its own product or its parent has just changed.
_NESTED = sa.text("""
    SELECT child.id, parent.id, parent.product
    FROM catalog_products p CROSS JOIN catalog_items parent CROSS JOIN catalog_items child
    WHERE p.version = :version AND parent.id = p.id
        AND parent.product != parent.id AND child.product = parent.id
    UNION ALL
    SELECT child.id, parent.id, parent.product
    FROM catalog_products p CROSS JOIN catalog_items parent CROSS JOIN catalog_items child
    WHERE p.version = :version AND parent.product = p.id
        AND parent.product != parent.id AND child.product = parent.id""")


class CatalogDatabase(CatalogTables):
    def writing(self) -> AbstractContextManager[sa.Connection]:
        """Make several writes all or nothing. Other writers of the catalog wait."""
        return self._transaction(self._locked)

    def put(self, items: Iterable[Item]) -> int:
        """Write the fields that each item sets (None clears one), all or nothing.

        Returns how many items changed.
        """
        with self.writing() as connection:
            found = self.state()
            changed = sum(self._put(some, found.version + 1) for some in batches(items))
            if changed:
                _refuse_nested_variants(connection, found.version + 1)
                found.listed = True
                found.save(connection)
        return changed

    def put_logged(self, items: Iterable[Item]) -> int:
        """Keep what logs say of these items. Returns how many changed."""
        with self.writing() as connection:
            found = self.state()
            changed = sum(self._put_logged(some, found) for some in batches(items))
            if changed:
                found.save(connection)
        return changed

    def forget_logged(self, ids: Iterable[str]) -> None:
        """Like the events that told of them, they stay in the snapshot until the next training."""
        with self.writing():
            for some in batches(ids):
                self._remove(tables.logged.c.id, some)
                if not self.is_listed:
                    self._remove(tables.products.c.id, some)

    def patch(self, item: Item) -> Fields | None:
        """Like `put`, for an item that exists. Returns it as it then is."""
        with self.writing():
            if self.find(item.item_id) is not None:
                self.put([item])
            return self.find(item.item_id)

    def delete(self, item_id: str) -> bool:
        """Delete an item and its variants. Returns whether there was any."""
        items, names = tables.items, tables.names
        going = (items.c.id == item_id) | (items.c.product == item_id)
        with self.writing() as connection:
            aliases = sa.select(names.c.name, items.c.product).join(
                items, items.c.id == names.c.item
            )
            gone_aliases = connection.execute(aliases.where(going)).all()
            removal = items.delete().where(going).returning(items.c.id, items.c.product)
            if gone := dict(connection.execute(removal).all()):
                found = self.state()
                self._replace(tables.deleted, [*gone.items(), *gone_aliases])
                self._remove(names.c.item, gone)
                self._remove(tables.absent.c.id, gone)
                self._touch(gone.values(), found.version + 1)
                found.save(connection)
        return bool(gone)

    def mark_absent(self, ids: Sequence[str]) -> None:
        """Make items unavailable, and remember why until `available` is next written."""
        with self.writing() as connection:
            self.put(Item(item_id=one, available=False) for one in ids)
            for some in batches(ids):
                marking = upsert(connection, tables.absent).on_conflict_do_nothing()
                connection.execute(marking, [{"id": one} for one in some])

    def copy_to(self, empty: "CatalogDatabase") -> None:
        """Give an empty catalog everything, with this one's identity and version."""
        with self.reading() as source, empty.writing() as target:
            for table in tables.TABLES:
                rows = source.execute(sa.select(table).execution_options(yield_per=tables.BATCH))
                for some in rows.mappings().partitions():
                    target.execute(table.insert(), some)
            found = self.state()
            row = state.state.update().filter_by(name=found.NAME)
            target.execute(row.values(version=found.version, value=found.model_dump_json()))

    @contextmanager
    def _locked(self) -> Iterator[sa.Connection]:
        with self._database.writing() as connection:
            state.lock(connection, CatalogState.NAME)
            yield connection

    def _put(self, batch: list[Item], version: int) -> int:
        stored = self._fields(tables.items, {item.item_id for item in batch})
        written: dict[str, Fields] = {}
        aliases: dict[str, list[str]] = {}  # by item, in the order of writing: the last one wins
        touched, had_aliases, no_longer_absent, changed = set(), set(), set(), 0
        for item in batch:
            name = item.item_id
            old = written.get(name) or stored.get(name, {})
            if old and "available" in item.model_fields_set:
                no_longer_absent.add(name)
            merged = old | item.model_dump(exclude_unset=True)
            new = {field: value for field, value in merged.items() if value is not None}
            if new != old:
                changed += 1
                written[name] = new
                touched |= {new.get("group_id", name), (old or new).get("group_id", name)}
                if "aliases" in old:
                    had_aliases.add(name)
                    aliases.pop(name, None)
                if "aliases" in new:
                    aliases[name] = new["aliases"]
        self._remove(tables.absent.c.id, no_longer_absent)
        self._remove(tables.names.c.item, had_aliases)
        self._replace(tables.names, [(one, name) for name in aliases for one in aliases[name]])
        last = self._column(sa.select(sa.func.max(tables.items.c.position)))[0] or 0
        rows = [
            (position, name, new.get("group_id", name), to_json(new).decode())
            for position, (name, new) in enumerate(written.items(), last + 1)
        ]
        self._replace(tables.items, rows, key="id")
        self._touch(touched, version)
        return changed

    def _put_logged(self, batch: list[Item], catalog: CatalogState) -> int:
        known = self._fields(tables.logged, {item.item_id for item in batch})
        written, changed = {}, 0
        for item in batch:
            old = known.get(item.item_id, {})
            if (new := old | item.model_dump(mode="json", exclude_none=True)) != old:
                changed += 1
                written[item.item_id] = known[item.item_id] = new
        self._replace(tables.logged, [(name, to_json(written[name]).decode()) for name in written])
        touched = set(written)
        if catalog.listed:  # then a log adds no product
            product = tables.items.c.product
            touched = self.products_of(written)
            touched.update(self._among(sa.select(product), product, written))
        self._touch(touched, catalog.version + 1)
        return changed

    def _touch(self, products: Iterable[str], version: int) -> None:
        self._replace(tables.products, [(product, version) for product in sorted(products)])

    def _replace(self, table: sa.Table, rows: Sequence[Sequence[Any]], key: str = "") -> None:
        """Insert rows. Where `key` (by default, the first column) is taken, update the columns
        that follow it."""
        if rows:
            columns = table.c.keys()
            at = columns.index(key) if key else 0
            with self.writing() as connection:
                insert = upsert(connection, table)
                later = {name: insert.excluded[name] for name in columns[at + 1 :]}
                connection.execute(
                    insert.on_conflict_do_update(index_elements=[columns[at]], set_=later),
                    [dict(zip(columns, row, strict=True)) for row in rows],
                )

    def _remove(self, key: sa.Column[str], values: Iterable[str]) -> None:
        with self.writing() as connection:
            for some in batches(values):
                connection.execute(key.table.delete().where(key.in_(some)))


def _refuse_nested_variants(connection: sa.Connection, version: int) -> None:
    if nested := connection.execute(_NESTED, {"version": version}).first():
        child, parent, product = nested
        raise FieldError(
            "group_id",
            f"{child!r} is a variant of {parent!r}, which is itself a variant of {product!r}. "
            f"Give both the group_id {product!r}.",
        )
