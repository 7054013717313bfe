"""What closed clicks earned: it goes into the totals, and a late refund takes it out again."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from intently.offline.earnings.ledger import (
    Ledger,
    Subtotals,
    add_to_subtotals,
    add_to_tallies,
    chunks,
    execute,
)
from intently.storage.database.earnings import LISTS, purchases, sales, subjects

Sale = dict[str, Any]  # a row of `sales`


class Additions:
    """To the tallies and their subtotals."""

    def __init__(self) -> None:
        self._tallies: dict[int, Counter[str]] = defaultdict(Counter)
        self._subtotals: Subtotals = defaultdict(Counter)

    def count(self, tally: int, product: str, rules: str | None, **counts: int) -> None:
        self._tallies[tally].update(counts)
        for kind, name in subjects(product, rules):
            self._subtotals[kind, tally, name, ""].update(counts)

    def add_sales(self, of_one_click: Sequence[Sale], sign: int = 1) -> None:
        if kept := next((one for one in of_one_click if one["refunded"] < 1), None):
            self.count(kept["tally"], kept["product"], kept["rules"], bought=sign)
        for sale in of_one_click:
            amount, share = sign * sale["amount"], sale["refunded"]
            money: dict[str, Any] = {"revenue": amount * (1 - share), "refunded": amount * share}
            for kind, name in [(LISTS, ""), *subjects(sale["product"], sale["rules"])]:
                self._subtotals[kind, sale["tally"], name, sale["currency"]].update(money)

    def save(self, connection: sa.Connection) -> None:
        add_to_tallies(connection, self._tallies)
        add_to_subtotals(connection, self._subtotals)


def take_back(ledger: Ledger, shares: Mapping[int, float]) -> None:
    """Set the refunded share of these purchases, by key. Doing so again changes nothing."""
    for keys in chunks(shares):
        changed = [row for row in ledger.find(sales.c.key, keys) if row.refunded != shares[row.key]]
        by_click, additions = defaultdict(list), Additions()
        for row in ledger.find(sales.c.click, {row.click for row in changed}):
            by_click[row.click].append(row._asdict())
        new = {key: shares[key] for key in keys}
        for before in by_click.values():
            additions.add_sales(before, -1)
            after = [one | {"refunded": new.get(one["key"], one["refunded"])} for one in before]
            additions.add_sales(after)
        rows = [{"_key": key, "_share": share} for key, share in new.items()]
        with ledger.writing() as connection:
            additions.save(connection)
            for table in (purchases, sales):
                one = table.update().filter_by(key=sa.bindparam("_key"))
                execute(connection, one.values(refunded=sa.bindparam("_share")), rows)


def refunded_keys(ledger: Ledger) -> list[int]:
    """Those of the purchases of which anything has been taken back."""
    found = (sa.select(table.c.key).where(table.c.refunded > 0) for table in (purchases, sales))
    return [key for (key,) in ledger.read(sa.union(*found))]
