"""The ledger's daily totals, together with the clicks that are not in them yet."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import sqlalchemy as sa

from intently.app.earnings.currencies import currencies
from intently.app.earnings.figures import Figures, Total
from intently.storage.database.earnings import (
    LISTS,
    clicks,
    earned_by_click,
    subjects,
    subtotals,
    tallies,
)
from intently.storage.storage import Storage


class Tally(NamedTuple):
    day: int
    placement: str
    test: str
    arm: str
    total: Total


class Totals:
    """Use it while the connection is open. Days are those of `days.py`, both ends included."""

    def __init__(self, connection: sa.Connection, own_currency: str | None) -> None:
        self._connection = connection
        self.currencies = currencies(connection, own_currency)

    @cached_property
    def tallies(self) -> dict[int, Tally]:
        """Every one, by id, in the order of their days."""
        found, read, currency = {}, self._connection.execute, self.currencies.of
        for row in read(sa.select(tallies).order_by(tallies.c.day)):
            found[row.id] = Tally(row.day, row.placement, row.test, row.arm, total := Total())
            total.served, total.shown, total.reported = row.served, row.shown, row.reported
            total.clicks, total.bought = row.clicks, row.bought
            total.add_money(currency(""), row.revenue, 0)
        for row in read(sa.select(subtotals).filter_by(kind=LISTS)):
            found[row.tally].total.add_money(currency(row.currency), row.revenue, row.refunded)
        for click, total in self._open:
            found[click.tally].total.add(total)
        return found

    def between(self, first: int, last: int) -> list[Tally]:
        return [one for one in self.tallies.values() if first <= one.day <= last]

    def by_name(
        self, kind: str, first: int, last: int, only: str | None = None
    ) -> dict[str, Total]:
        """The total of each rule, or of each product; with `only`, of that one."""
        own, found = subtotals.c, defaultdict[str, Total](Total)
        sums = map(sa.func.sum, own["served", "clicks", "bought", "revenue", "refunded"])
        within = sa.select(tallies.c.id).where(tallies.c.day.between(first, last))
        query = sa.select(own.name, own.currency, *sums).group_by(own.name, own.currency)
        query = query.where(own.kind == kind, own.tally.in_(within))
        rows = self._connection.execute(query if only is None else query.where(own.name == only))
        for name, currency, served, clicked, bought, revenue, refunded in rows:
            total = found[name]
            total.served += int(served)
            total.clicks += int(clicked)
            total.bought += int(bought)
            total.add_money(self.currencies.of(currency), revenue, refunded)
        for click, total in self._open:
            if first <= self.tallies[click.tally].day <= last:
                for its_kind, name in subjects(click.product, click.rules):
                    if its_kind == kind and only in (None, name):
                        found[name].add(total)
        return found

    def of_arm(self, test: str, arm: str) -> Figures:
        """Over all days, with `revenue` in the shop's main currency."""
        its = [one for one in self.tallies.values() if (one.test, one.arm) == (test, arm)]
        return Figures(**summed(its).fields(self.currencies.main))

    @cached_property
    def _open(self) -> list[tuple[Any, Total]]:
        return list(self._read_open())

    def _read_open(self) -> Iterator[tuple[Any, Total]]:
        earned, last, total = earned_by_click(), None, Total()
        query = sa.select(earned, *clicks.c["tally", "product", "rules"])
        query = query.join_from(earned, clicks, clicks.c.id == earned.c.click)
        # A click has a row for each currency.
        for row in self._connection.execute(query.order_by(earned.c.click)):
            if row.click != last:
                last, total = row.click, Total()
                total.clicks = 1
                yield row, total
            total.bought |= row.bought
            total.add_money(self.currencies.of(row.currency), row.amount, row.refunded)


def summed(some: Sequence[Tally]) -> Total:
    total = Total()
    for one in some:
        total.add(one.total)
    return total


def arm_figures(connection: sa.Connection, storage: Storage) -> dict[tuple[str, str], Figures]:
    """Those of each test and arm that has served a list, over all days."""
    totals = Totals(connection, storage.settings.currency)
    arms = {(one.test, one.arm) for one in totals.tallies.values() if one.test}
    return {arm: totals.of_arm(*arm) for arm in arms}
