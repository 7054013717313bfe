"""Anyone can report a showing or a click. It counts once, and only for a list that was served."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import sqlalchemy as sa

from intently.core.fields import MINUTE
from intently.offline.earnings.ledger import Ledger, add_to_tallies, chunks
from intently.storage.database.catalog import CatalogDatabase
from intently.storage.database.connection import insert_or_update
from intently.storage.database.earnings import NAME_SEPARATOR, WINDOW, claims, clicks, lists
from intently.storage.database.list_items import has_any
from intently.storage.storage import Storage

# A claim can arrive before its list, which another process recorded. So it waits this long.
PATIENCE = 15 * MINUTE
MAX_WAITING = 100_000
# A shop that dates its own events may have a clock that is behind.
_SKEW = 5 * MINUTE


class Claim(NamedTuple):
    """With an item it is a click, and otherwise a showing."""

    list: bytes
    item: str | None = None
    time: int = 0
    visitor: bytes | None = None
    customer: bytes | None = None
    counted: bool = True  # if not, the click counts only once a purchase follows from it


class Claims:
    def __init__(self, ledger: Ledger, storage: Storage) -> None:
        self._ledger, self.catalog = ledger, CatalogDatabase(storage)
        # A list, a click and an order may each name one product in another way.
        self.product_of = cache(self.catalog.product_of)
        self._names_of = cache(self.catalog.names_of)

    def file(self, new: Sequence[Claim]) -> None:
        """Count those whose list is known, and let the others wait for theirs."""
        ledger = self._ledger
        for some in chunks(new):
            if waiting := self._settle(some):
                rows = [{"filed": ledger.time} | one._asdict() for one in waiting]
                with ledger.writing() as connection:
                    connection.execute(claims.insert(), rows)
                    last = sa.select(sa.func.max(claims.c.id)).scalar_subquery()
                    connection.execute(claims.delete().where(claims.c.id <= last - MAX_WAITING))

    def retry(self) -> None:
        """Count those whose list has arrived, and drop those that have waited for too long."""
        ledger = self._ledger
        arrived = sa.select(claims.c.id, *claims.c[Claim._fields]).order_by(claims.c.id)
        for some in chunks(ledger.read(arrived.where(claims.c.list.in_(sa.select(lists.c.id))))):
            self._settle([Claim._make(row[1:]) for row in some])
            ledger.change(claims.delete(), claims.c.id.in_([row.id for row in some]))
        ledger.change(claims.delete(), claims.c.filed < ledger.time - PATIENCE)

    def _settle(self, some: Sequence[Claim]) -> list[Claim]:
        """Returns those whose list is unknown."""
        known = {row.id: row for row in self._ledger.find(lists.c.id, {one.list for one in some})}
        settled = [one for one in some if one.list in known and known[one.list].items]
        reported = {one.list for one in settled if one.item is None}
        clicked = list(filter(None, (self._click(one, known[one.list]) for one in settled)))
        if shown := reported | {one["list"] for one in clicked}:
            with self._ledger.writing() as connection:
                counts: dict[int, Counter[str]] = defaultdict(Counter)
                for mark, ids in (("shown", shown), ("reported", reported)):
                    fresh = [known[one] for one in ids if not getattr(known[one], mark)]
                    marked = lists.update().where(lists.c.id.in_([row.id for row in fresh]))
                    connection.execute(marked.values({mark: True}))
                    for row in fresh:
                        counts[row.tally][mark] += row.counted
                add_to_tallies(connection, counts)
                key, about = clicks.c["list", "product"], ("time", "visitor", "customer", "counted")
                insert_or_update(connection, list(key), clicked, about, _came_first)
        return [one for one in some if one.list not in known]

    def _click(self, claim: Claim, served: Any) -> dict[str, Any] | None:
        """Its row, if it is a click that came in time, on a product that the list had."""
        time = self._ledger.dated(claim.time)
        if claim.item is None or not -_SKEW <= time - served.time <= WINDOW:
            return None
        product = self.product_of(claim.item)
        items = served.items
        if not (has_any(items, [claim.item]) or has_any(items, self._names_of(product))):
            return None
        by_item = json.loads(served.rules) if served.rules else {}
        rules = {
            one for item in by_item if self.product_of(item) == product for one in by_item[item]
        }
        return {
            "list": claim.list,
            "product": product,
            "time": time,
            "tally": served.tally,
            "member": served.member,
            "visitor": claim.visitor,
            "customer": claim.customer,
            "counted": served.counted and claim.counted,
            "rules": NAME_SEPARATOR.join(sorted(rules)) or None,
        }


def _came_first(new: Any) -> sa.ColumnElement[bool]:
    """Of the clicks on one product of a list, the first stands."""
    old = clicks.c
    return sa.or_(new.time < old.time, (new.time == old.time) & (new.counted > old.counted))
