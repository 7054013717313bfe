"""Clicks, purchases and logins, from the archive into the ledger."""

import re
import sqlite3
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from intently.app.earnings.batch import LIST_ID
from intently.core.events import ITEM_TYPES
from intently.offline.archive.table import scan_parts
from intently.offline.earnings.claims import Claim, Claims
from intently.offline.earnings.people import People
from intently.offline.earnings.products import Products
from intently.storage.files import transaction

MAX_AMOUNT = 1e12  # so that sums stay finite
_ROWS_AT_ONCE = 20_000

_BOUGHT = pl.col("type") == "purchase"
_CLICKED = pl.col("type").is_in([one for one in ITEM_TYPES if one != "uncart"]) & (
    pl.col("recommendation_id").str.contains(LIST_ID)
)
_COLUMNS = (
    *("key", "timestamp", "visitor_id", "user_id", "item_id"),
    *("recommendation_id", "price", "quantity", "client"),
)

_PURCHASE = """
INSERT INTO purchases VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, iif(?8 IS NULL, ?6, NULL), ?8, 1)
ON CONFLICT DO UPDATE SET page = coalesce(page, excluded.page), list = coalesce(list, ?5)
"""
# The shop's own report of an order replaces a page's, which still says whose browser it was.
_CONFIRMATION = """
UPDATE purchases SET time = ?2, amount = ?4, visitor = ?6, customer = ?7, source = ?8,
    counted = 1
WHERE key = ?1 AND source IS NULL AND ?8 IS NOT NULL
"""


class Events:
    def __init__(
        self,
        ledger: sqlite3.Connection,
        people: People,
        products: Products,
        claims: Claims,
        surplus: pl.Series,
    ) -> None:
        """`surplus` has the keys of the pages' events that are past their client's allowance."""
        self._counted = pl.col("client").is_null() | ~pl.col("key").is_in(surplus.implode())
        self._ledger, self._people, self._products, self._claims = ledger, people, products, claims

    def file(self, part: Path, source: int | None, position: int, since: int) -> None:
        """The part's events from this position and time on. Its source is None for hearsay."""
        new = scan_parts([part]).filter(pl.col("position") >= position, pl.col("timestamp") > since)
        logins = new.drop_nulls("user_id").group_by("user_id", "visitor_id")
        for rows in _slices(logins.agg(pl.col("timestamp").max())):
            with transaction(self._ledger):
                self._file_logins(rows)
        for rows in _slices(
            new.filter(_BOUGHT | _CLICKED).select(_BOUGHT, *_COLUMNS, counted=self._counted)
        ):
            with transaction(self._ledger):
                self._file_actions(rows, source)

    def _file_logins(self, rows: pl.DataFrame) -> None:
        for *named, time in rows.iter_rows():
            customer, visitor = map(self._people.pseudonym, named)
            if not self._people.hidden(time, customer, visitor):
                self._people.logged_in(customer, visitor, time)

    def _file_actions(self, rows: pl.DataFrame, source: int | None) -> None:
        clicks, purchases = [], []
        for (
            bought,
            key,
            time,
            *named,
            item,
            led,
            price,
            quantity,
            client,
            counted,
        ) in rows.iter_rows():
            visitor, customer = map(self._people.pseudonym, named)
            if self._people.hidden(time, visitor, customer):
                continue
            list_id = bytes.fromhex(led) if led and re.fullmatch(LIST_ID, led) else None
            if list_id:
                clicks.append(Claim(list_id, item, time, visitor, customer, counted))
            if bought and counted:
                price = (self._products.price(item, time) or 0) if price is None else price
                quantity = 1 if quantity is None else quantity
                product, amount = self._products.product_of(item), min(price * quantity, MAX_AMOUNT)
                told_by = source if client is None else None
                purchases.append((key, time, product, amount, list_id, visitor, customer, told_by))
        self._claims.file(clicks)
        self._ledger.executemany(_PURCHASE, purchases)
        self._ledger.executemany(_CONFIRMATION, purchases)


def _slices(rows: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    return rows.collect().iter_slices(_ROWS_AT_ONCE)
