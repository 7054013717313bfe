"""What the clicks earned, and what each visitor of a split test did after their first list."""

from collections import defaultdict
from collections.abc import Iterable
from math import ceil
from typing import NamedTuple

import sqlalchemy as sa

from intently.app.earnings.intervals import Sample
from intently.app.earnings.verdict import Measure
from intently.core.placements.split import Split
from intently.storage.database.earnings import (
    buying_member,
    clicks,
    earning_click,
    members,
    purchases,
    tallies,
)

# Amounts are cut to this quantile of the buyers' in all arms, so that a few huge orders do not
# drown a test in noise. With under 100 buyers it is the largest amount, and nothing is cut.
CAP = 0.99

Samples = dict[str, dict[Measure, Sample]]  # by arm
Rows = list[tuple[str, float]]  # an arm and an amount, for each visitor who did a thing


class Clicks(NamedTuple):
    """Those on one tally's lists: by one visitor of its split test, or else by all others."""

    tally: int
    test: str | None
    arm: str | None
    member: bytes | None
    clicks: int
    bought: int
    revenue: float


def open_clicks(connection: sa.Connection) -> list[Clicks]:
    """The clicks that are not in a tally yet, and what they have earned so far."""
    # A click counts if it is within its client's allowance, or if a purchase followed from it.
    either = sa.union_all(
        sa.select(earning_click().label("click"), purchases.c.amount).where(purchases.c.counted),
        sa.select(clicks.c.id, sa.null()).where(clicks.c.counted),
    ).subquery()
    amount = sa.func.sum(either.c.amount).label("amount")
    earned = sa.select(either.c.click, amount).group_by(either.c.click).subquery()
    is_member = sa.and_(
        members.c.test == tallies.c.test,
        members.c.member == clicks.c.member,
        members.c.time <= clicks.c.time,
    )
    groups = clicks.c.tally, members.c.test, members.c.arm, members.c.member
    revenue = sa.func.coalesce(sa.func.sum(earned.c.amount), 0)
    found = (
        sa.select(*groups, sa.func.count(), sa.func.count(earned.c.amount), revenue)
        .join_from(earned, clicks, clicks.c.id == earned.c.click)
        .join(tallies, tallies.c.id == clicks.c.tally)
        .outerjoin(members, is_member)
        .group_by(*groups)
    )
    return list(map(Clicks._make, connection.execute(found).all()))


def samples(connection: sa.Connection, split: Split, clicked: list[Clicks]) -> Samples:
    """Each measure over each arm's visitors. `clicked` is from `open_clicks`."""
    sizes = sa.select(members.c.arm, sa.func.count()).filter_by(test=split.id).group_by("arm")
    visitors = dict(connection.execute(sizes).all())
    clickers, buyers = _clickers(clicked, split.id), _buyers(connection, split.id)
    values: dict[Measure, dict[str, list[float]]] = {
        "clicked": _by_arm((arm, 1) for arm, _ in clickers),
        "credited": _by_arm(_capped(clickers)),
        "ordered": _by_arm((arm, 1) for arm, _ in buyers),
        "spent": _by_arm(_capped(buyers)),
    }
    return {
        arm: {name: Sample(visitors.get(arm, 0), found[arm]) for name, found in values.items()}
        for arm in split.arms
    }


def _clickers(clicked: list[Clicks], test: str) -> Rows:
    credited: dict[tuple[str, bytes | None], float] = defaultdict(float)
    for one in clicked:
        if one.arm and one.test == test:
            credited[one.arm, one.member] += one.revenue
    return [(arm, amount) for (arm, _), amount in credited.items()]


def _buyers(connection: sa.Connection, test: str) -> Rows:
    buyer = buying_member(test).label("buyer")
    bought = sa.select(buyer, purchases.c.amount).where(purchases.c.counted).subquery()
    arm = sa.select(members.c.arm).filter_by(test=test, member=bought.c.buyer).scalar_subquery()
    spent = sa.select(arm, sa.func.sum(bought.c.amount)).group_by(bought.c.buyer)
    return [(arm, amount) for arm, amount in connection.execute(spent).all() if arm]


def _capped(rows: Rows) -> Rows:
    amounts = sorted(amount for _, amount in rows if amount)
    cap = amounts[ceil(CAP * len(amounts)) - 1] if amounts else 0
    return [(arm, min(amount, cap)) for arm, amount in rows if amount]


def _by_arm(rows: Iterable[tuple[str, float]]) -> dict[str, list[float]]:
    grouped = defaultdict(list)
    for arm, value in rows:
        grouped[arm].append(value)
    return grouped
