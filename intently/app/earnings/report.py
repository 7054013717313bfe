"""What the lists earned, by placement and by the day on which they were served."""

from collections import defaultdict
from datetime import date
from typing import Any, NamedTuple

import sqlalchemy as sa
from pydantic import BaseModel, Field

from intently.app.earnings.outcomes import Clicks, Samples, open_clicks, samples
from intently.app.earnings.verdict import Estimate, Measure, estimate, verdict, winner
from intently.core.fields import DAY, to_datetime
from intently.core.placements.split import Split, splits_of
from intently.storage.database import earnings as tables
from intently.storage.database.earnings import COUNTS
from intently.storage.storage import Storage


class Figures(BaseModel):
    served: int
    shown: int
    clicks: int
    bought: int = Field(description="The clicks that led to a purchase.")
    click_rate: float | None = Field(description="Clicks for each list shown.")
    conversion: float | None = Field(description="The share of clicks that led to a purchase.")
    revenue: float


class Day(Figures):
    day: date


class ArmEarnings(Figures):
    arm: str
    strategy: str
    visitors: int
    per_visitor: dict[Measure, Estimate]


class SplitTest(BaseModel):
    arms: list[ArmEarnings] = Field(description="The control comes first.")
    winner: str | None
    verdict: str


class PlacementEarnings(Figures):
    placement: str
    days: list[Day] = Field(description="Those on which it served a list.")
    test: SplitTest | None


class Earnings(Figures):
    first_day: date
    last_day: date
    currency: str | None
    placements: list[PlacementEarnings]


class _Tally(NamedTuple):
    day: int
    placement: str
    test: str
    arm: str
    counts: dict[str, float]


def earnings(storage: Storage, days: int, time: int) -> Earnings:
    """The `days` that end with that of `time`. A split test covers its own run."""
    settings, first, last = storage.settings, time // DAY - days + 1, time // DAY
    with tables.reading(storage.database) as connection:
        clicked = open_clicks(connection)
        tallies = _tallies(connection, clicked)
        tests = {
            name: _test(split, samples(connection, split, clicked), tallies)
            for name, split in splits_of(settings.placements).items()
        }
    tallies = [one for one in tallies if first <= one.day <= last]
    placements = [
        _placement(name, [one for one in tallies if one.placement == name], tests.get(name))
        for name in {one.placement for one in tallies} | set(tests)
    ]
    return Earnings(
        **_figures(tallies),
        first_day=_date(first),
        last_day=_date(last),
        currency=settings.currency,
        placements=sorted(placements, key=lambda one: (-one.revenue, -one.served, one.placement)),
    )


def _tallies(connection: sa.Connection, clicked: list[Clicks]) -> list[_Tally]:
    """By day, with the clicks that are not in them yet."""
    found = {
        id_: _Tally(day, placement, test, arm, dict(zip(COUNTS, counts, strict=True)))
        for id_, day, placement, test, arm, *counts in connection.execute(
            sa.select(tables.tallies).order_by("day")
        )
    }
    for one in clicked:
        counts = found[one.tally].counts
        counts["clicks"] += one.clicks
        counts["bought"] += one.bought
        counts["revenue"] += one.revenue
    return list(found.values())


def _placement(name: str, tallies: list[_Tally], test: SplitTest | None) -> PlacementEarnings:
    by_day = defaultdict(list)
    for one in tallies:
        by_day[one.day].append(one)
    days = [Day(day=_date(day), **_figures(found)) for day, found in by_day.items()]
    return PlacementEarnings(placement=name, days=days, test=test, **_figures(tallies))


def _test(split: Split, found: Samples, tallies: list[_Tally]) -> SplitTest:
    estimates = estimate(found)
    arms = [
        ArmEarnings(
            arm=arm,
            strategy=placement.strategy,
            visitors=found[arm]["clicked"].visitors,
            per_visitor=estimates[arm],
            **_figures([one for one in tallies if (one.test, one.arm) == (split.id, arm)]),
        )
        for arm, placement in split.arms.items()
    ]
    return SplitTest(arms=arms, winner=winner(estimates), verdict=verdict(estimates))


def _figures(tallies: list[_Tally]) -> dict[str, Any]:
    totals = (sum(one.counts[name] for one in tallies) for name in COUNTS)
    served, shown, reported, clicks, bought, revenue = totals
    return {
        "served": served,
        "shown": shown,
        "clicks": clicks,
        "bought": bought,
        # If no page reports showings, only clicked lists count as shown, and the rate is 100%.
        "click_rate": clicks / shown if reported else None,
        "conversion": bought / clicks if clicks else None,
        "revenue": round(revenue, 2),
    }


def _date(day: int) -> date:
    return to_datetime(day * DAY).date()
