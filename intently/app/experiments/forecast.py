"""Roughly how long an experiment takes to find a change of a stated size in who orders."""

from bisect import bisect_left
from collections.abc import Sequence
from math import ceil, sqrt
from typing import Literal, NamedTuple

import sqlalchemy as sa
from pydantic import BaseModel, Field

from intently.app.earnings.intervals import MIN_OUTCOMES, MIN_VISITORS, width
from intently.app.earnings.verdict import alpha_of
from intently.core.fields import DAY
from intently.storage.database.earnings import purchases, tallies

DEFAULT_EFFECT = 0.1
# Standard errors beyond the interval's reach, for four chances in five of finding the effect.
_POWER = 0.84
_PATIENCE_DAYS = 84
_RECENT_DAYS = 14
_MOST_VISITORS = 10**13


class Traffic(NamedTuple):
    """Of an experiment's placement, in a day."""

    visitors: float
    buyers: float
    basis: Literal["shop", "experiment"]


class Forecast(BaseModel):
    effect: float = Field(description="The relative rise in the share of visitors who order.")
    basis: Literal["shop", "experiment"] | None = Field(
        None, description="Whose traffic was measured. The whole shop's gives the best case."
    )
    buyers_per_day: float | None = None
    days: int | None = Field(None, description="From now. Null if there is too little to go by.")
    enough_traffic: bool = Field(False, description="Whether that is at most 12 weeks.")
    sentence: str


def visitors_needed(rate: float, effect: float, weights: Sequence[int]) -> int:
    """In all arms, until the smallest would show `effect` against the control, which is first.

    `rate` is the share of visitors who order.
    """
    control, arm = weights[0] / sum(weights), min(weights[1:]) / sum(weights)
    raised = min(rate * (1 + effect), 1)
    pooled = (rate * control + raised * arm) / (control + arm)
    # For one visitor, as `difference_interval` works it out.
    variance = max(
        rate * (1 - rate) / control + raised * (1 - raised) / arm,
        pooled * (1 - pooled) * (1 / control + 1 / arm),
    )
    alpha = alpha_of(len(weights))

    def finds(visitors: int) -> bool:
        fewest = visitors * min(control, arm)
        if fewest < MIN_VISITORS or fewest * pooled < MIN_OUTCOMES:
            return False
        error = sqrt(variance / visitors)
        return rate * effect >= (width(ceil(visitors * (control + arm)), alpha) + _POWER) * error

    return bisect_left(range(_MOST_VISITORS), True, key=finds)


def own_traffic(visitors: int, buyers: int, duration: int) -> Traffic | None:
    """A running experiment's, once it has run for long enough to tell."""
    if duration < DAY or buyers < MIN_OUTCOMES:
        return None
    return Traffic(visitors * DAY / duration, buyers * DAY / duration, "experiment")


def shop_traffic(connection: sa.Connection, placement: str, time: int) -> Traffic | None:
    """The best case: outside an experiment the ledger does not know who got which list, so each
    list is taken as a visitor, and each of the shop's buyers as one of them."""
    recent = sa.select(sa.func.min(tallies.c.day), sa.func.sum(tallies.c.served)).where(
        tallies.c.placement == placement, tallies.c.day >= time // DAY - _RECENT_DAYS
    )
    first_day, lists = connection.execute(recent).one()
    if not lists:
        return None
    buyer = sa.func.coalesce(purchases.c.customer, purchases.c.visitor)
    bought = sa.select(sa.func.count(buyer.distinct()))
    bought = bought.where(purchases.c.counted, purchases.c.time >= first_day * DAY)
    buyers = min(connection.execute(bought).scalar_one(), int(lists) / 2)
    if buyers < MIN_OUTCOMES:
        return None
    days = max(time / DAY - first_day, 1)
    return Traffic(int(lists) / days, buyers / days, "shop")


def forecast(
    traffic: Traffic | None, weights: Sequence[int], effect: float, so_far: int = 0
) -> Forecast:
    """For arms of these weights, which have had `so_far` visitors."""
    if traffic is None:
        sentence = (
            "There is too little traffic to tell how long this would take: the last two weeks "
            f"have too few lists of this placement, or fewer than {MIN_OUTCOMES} buyers."
        )
        return Forecast(effect=effect, sentence=sentence)

    def days_for(size: float) -> int:
        needed = visitors_needed(traffic.buyers / traffic.visitors, size, weights)
        return max(ceil((needed - so_far) / traffic.visitors), 0)

    days, change = days_for(effect), f"a change of {effect * 100:g}% in how many visitors order"
    pace = f"At today's traffic ({traffic.buyers:,.{int(traffic.buyers < 10)}f} buyers a day)"
    if not days:
        sentence = f"It has had enough visitors that {change} would probably show by now."
    elif days <= _PATIENCE_DAYS:
        sentence = f"{pace}, finding {change} takes {_span(days, bool(so_far))}."
    else:
        sentence = f"There is too little traffic to tell. {pace}, finding {change} would take "
        sizes = (0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.75, 1)
        size = next((one for one in sizes if days_for(one) <= _PATIENCE_DAYS), None)
        sentence += f"{_span(days, bool(so_far))}. "
        sentence += (
            f"In 12 weeks it could find one of {size:.0%}."
            if size
            else "Not even a doubling would show in 12 weeks."
        )
    if days and traffic.basis == "shop":
        sentence += " That is if every buyer meets this placement; otherwise it takes longer."
    return Forecast(
        effect=effect,
        basis=traffic.basis,
        buyers_per_day=round(traffic.buyers, 1),
        days=days,
        enough_traffic=days <= _PATIENCE_DAYS,
        sentence=sentence,
    )


def _span(days: int, more: bool) -> str:
    units = ("year", 365), ("month", 30), ("week", 7), ("day", 1)
    unit, size = next((one for one in units if days >= 3 * one[1]), units[-1])
    count = round(days / size)
    return f"about {count:,} {'more ' * more}{unit}{'s' * (count != 1)}"
