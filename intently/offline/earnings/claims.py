"""A showing or a click is anyone's word. It counts once, and only for a list that was served."""

import sqlite3
from collections.abc import Iterable
from typing import NamedTuple

from intently.app.earnings.ledger import WINDOW
from intently.core.fields import MINUTE
from intently.offline.earnings.lists import holds
from intently.offline.earnings.products import Products

# A claim can overtake its list, which another process recorded. Forged ones wait in vain.
PATIENCE = 15 * MINUTE
MAX_WAITING = 100_000
# A shop that dates its own events may have a clock that is behind.
_SKEW = 5 * MINUTE


class Claim(NamedTuple):
    """With an item it is a click, and otherwise a showing."""

    list_id: bytes
    item: str | None = None
    time: int = 0
    visitor: bytes | None = None
    customer: bytes | None = None
    counted: bool = True  # if not, the click counts only once a purchase follows from it


class Claims:
    def __init__(self, ledger: sqlite3.Connection, products: Products, time: int) -> None:
        self._ledger, self._products, self._time = ledger, products, time

    def file(self, claims: Iterable[Claim]) -> None:
        waiting = [(self._time, *claim) for claim in claims if not self._settle(claim)]
        self._ledger.executemany("INSERT INTO claims VALUES (?, ?, ?, ?, ?, ?, ?)", waiting)
        self._ledger.execute(
            "DELETE FROM claims WHERE rowid <= (SELECT max(rowid) FROM claims) - ?", (MAX_WAITING,)
        )

    def retry(self) -> None:
        arrived = self._ledger.execute(
            """DELETE FROM claims WHERE list IN (SELECT id FROM lists)
               RETURNING list, item, time, visitor, customer, counted"""
        )
        for row in arrived.fetchall():
            self._settle(Claim._make(row))
        self._ledger.execute("DELETE FROM claims WHERE filed < ?", (self._time - PATIENCE,))

    def _settle(self, claim: Claim) -> bool:
        """Whether its list is known."""
        ledger, list_id = self._ledger, claim.list_id
        query = "SELECT time, tally, items, member, counted FROM lists WHERE id = ?"
        if not (found := ledger.execute(query, (list_id,)).fetchone()):
            return False
        served, tally, items, member, counted = found
        if claim.item is None:
            if items:
                ledger.execute("UPDATE lists SET shown = 1, reported = 1 WHERE id = ?", (list_id,))
            return True
        product = self._products.product_of(claim.item)
        in_time = -_SKEW <= claim.time - served <= WINDOW
        if in_time and holds(items, self._products.names_of(product)):
            ledger.execute("UPDATE lists SET shown = 1 WHERE id = ?", (list_id,))
            click = list_id, product, claim.time, tally, member, claim.visitor, claim.customer
            ledger.execute(
                """INSERT INTO clicks VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)
                   ON CONFLICT DO UPDATE SET time = ?3, visitor = ?6, customer = ?7, counted = ?8
                   WHERE time > ?3 OR (time = ?3 AND ?8 > counted)""",
                (*click, counted and claim.counted),
            )
        return True
