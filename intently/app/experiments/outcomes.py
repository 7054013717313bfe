"""What the visitors of an experiment did after their first list, with nobody named."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from math import ceil
from typing import Any, Literal, Self

import sqlalchemy as sa
from pydantic import BaseModel, Field

from intently.app.earnings.intervals import Sample
from intently.app.earnings.verdict import Measure
from intently.storage.database.earnings import (
    KEPT,
    STANDS,
    WINDOW,
    buying_member,
    clicks,
    earned_by_click,
    members,
    purchases,
    tallies,
)
from intently.storage.database.experiments import Record, experiments

# Amounts are cut to this quantile of the buyers' in all arms, so that a few huge orders do not
# drown a test in noise. With under 100 buyers it is the largest amount, and nothing is cut.
CAP = 0.99

Money = Literal["spent", "credited"]
Amounts = dict[str, Counter[float]]  # by currency: how many visitors came to each amount
Samples = dict[str, dict[Measure, Sample]]  # by arm
Named = Callable[[str], str | None]  # what a stored currency stands for


class ArmOutcomes(BaseModel):
    visitors: int = 0
    clicked: int = 0
    ordered: int = 0
    spent: Amounts = Field(default_factory=dict)
    credited: Amounts = Field(default_factory=dict)

    def amounts(self, measure: Money) -> Amounts:
        return self.spent if measure == "spent" else self.credited

    def add(self, measure: Money, by_currency: dict[str, float]) -> None:
        """One visitor's amounts. Four digits keep what is stored small, however many there are."""
        for currency, amount in by_currency.items():
            if amount > 0:
                self.amounts(measure).setdefault(currency, Counter())[float(f"{amount:.4g}")] += 1


class Outcomes(BaseModel):
    arms: dict[str, ArmOutcomes] = Field(default_factory=dict)
    # Purchases that count here already, and that another browser of the buyer could claim again.
    counted: set[int] = Field(default_factory=set)

    @classmethod
    def kept(cls, connection: sa.Connection, test: str) -> Self:
        """Of the visitors who have left the ledger."""
        stored = connection.scalar(sa.select(experiments.c.totals).filter_by(id=test))
        return cls.model_validate_json(stored or "{}")

    def keep(self, connection: sa.Connection, test: str) -> None:
        kept = experiments.update().filter_by(id=test)
        connection.execute(kept.values(totals=self.model_dump_json()))

    def of(self, arm: str) -> ArmOutcomes:
        return self.arms.setdefault(arm, ArmOutcomes())

    def currencies(self, named: Named) -> list[str | None]:
        """Those in which anything was bought, the one with the most buyers first."""
        buyers: Counter[str | None] = Counter()
        for arm in self.arms.values():
            for currency, amounts in arm.spent.items():
                buyers[named(currency)] += amounts.total()
        return sorted(buyers, key=lambda one: (-buyers[one], one or ""))

    def samples(self, arms: Collection[str], currency: str | None, named: Named) -> Samples:
        """Each measure over each arm's visitors, with the money of one currency only."""

        def capped(measure: Money) -> dict[str, list[float]]:
            found = {
                arm: [
                    amount
                    for stored, amounts in self.of(arm).amounts(measure).items()
                    if named(stored) == currency
                    for amount in amounts.elements()
                ]
                for arm in arms
            }
            every = sorted(amount for own in found.values() for amount in own)
            cap = every[ceil(CAP * len(every)) - 1] if every else 0
            return {arm: [min(amount, cap) for amount in own] for arm, own in found.items()}

        values: dict[Measure, dict[str, list[float]]] = {
            "clicked": {arm: [1.0] * self.of(arm).clicked for arm in arms},
            "credited": capped("credited"),
            "ordered": {arm: [1.0] * self.of(arm).ordered for arm in arms},
            "spent": capped("spent"),
        }
        return {
            arm: {name: Sample(self.of(arm).visitors, own[arm]) for name, own in values.items()}
            for arm in arms
        }


_Visitors = dict[tuple[str, str, bytes], dict[str, float]]  # test, arm, member: amount by currency


def outcomes(
    connection: sa.Connection, records: Sequence[Record], named: Named, joined_by: int | None = None
) -> dict[str, Outcomes]:
    """By experiment: what is kept, and the ledger's visitors, or those who joined by a time.

    The purchases of the ledger's visitors are added to `counted`.
    """
    found = {one.id: Outcomes.kept(connection, one.id) for one in records}
    joined = sa.true() if joined_by is None else members.c.time <= joined_by
    sizes = sa.select(members.c.test, members.c.arm, sa.func.count()).group_by("test", "arm")
    present = set()
    for test, arm, size in connection.execute(sizes.where(members.c.test.in_(found), joined)):
        found[test].of(arm).visitors += size
        present.add(test)
    if not present:
        return found

    buyers: _Visitors = defaultdict(lambda: defaultdict(float))
    for record in (one for one in records if one.id in present):
        counted = found[record.id].counted
        for key, time, currency, amount, member, arm, since in _purchases(connection, record.id):
            # After the stop all arms get the same list. A late visitor still has a week to buy.
            in_time = record.stopped_at is None or time <= max(record.stopped_at, since + WINDOW)
            if in_time and key not in counted and (joined_by is None or since <= joined_by):
                counted.add(key)
                buyers[record.id, arm, member][named(currency) or ""] += amount
    for (test, arm, _), amounts in buyers.items():
        found[test].of(arm).ordered += 1
        found[test].of(arm).add("spent", amounts)

    clickers: _Visitors = defaultdict(lambda: defaultdict(float))
    for test, arm, member, currency, amount in _clicks(connection, present, joined):
        clickers[test, arm, member][named(currency) or ""] += amount
    for (test, arm, _), amounts in clickers.items():
        found[test].of(arm).clicked += 1
        found[test].of(arm).add("credited", amounts)
    return found


def _purchases(
    connection: sa.Connection, test: str
) -> Iterator[tuple[int, int, str, float, bytes, str, int]]:
    """Each with the visitor for whom it counts, their arm, and when they joined."""
    own = purchases.c.key, purchases.c.time, purchases.c.currency
    bought = sa.select(*own, KEPT.label("amount"), buying_member(test).label("buyer")).where(STANDS)
    # Materialized, so that the buyer is looked for once and not for each use below.
    rows = bought.cte().prefix_with("MATERIALIZED")
    about = (
        sa.select(one).filter_by(test=test, member=rows.c.buyer).scalar_subquery()
        for one in members.c["arm", "time"]
    )
    yield from connection.execute(sa.select(rows, *about).where(rows.c.buyer.is_not(None)))


def _clicks(
    connection: sa.Connection, tests: Collection[str], joined: sa.ColumnElement[bool]
) -> Iterator[Any]:
    """The test, arm, visitor, currency and earnings of each click that counts."""
    earned = earned_by_click()
    is_member = sa.and_(
        members.c.test == tallies.c.test,
        members.c.member == clicks.c.member,
        members.c.time <= clicks.c.time,
    )
    yield from connection.execute(
        sa.select(*members.c["test", "arm", "member"], earned.c.currency, earned.c.amount)
        .join_from(earned, clicks, clicks.c.id == earned.c.click)
        .join(tallies, tallies.c.id == clicks.c.tally)
        .join(members, is_member)
        .where(tallies.c.test.in_(tests), joined)
    )
