"""What the lists earned, by placement and by the day on which they were served."""

import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from datetime import date
from typing import Any, NamedTuple

from pydantic import BaseModel, Field

from intently.app.earnings.ledger import CLICK, open_ledger
from intently.app.earnings.outcomes import samples
from intently.app.earnings.verdict import Estimate, Measure, estimate, verdict, winner
from intently.core.fields import DAY, to_datetime
from intently.core.placements.split import Split, splits_of
from intently.settings import Settings
from intently.storage.files import transaction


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
    counts: Sequence[Any]


_EARNED = f"""
INSERT INTO earned SELECT {CLICK} AS click, sum(amount) FROM purchases p WHERE counted
GROUP BY click HAVING click IS NOT NULL
"""
_TALLIES = """
SELECT day, placement, test, arm, served, shown, reported, clicks + coalesce(open_clicks, 0),
    bought + coalesce(open_bought, 0), revenue + coalesce(amount, 0)
FROM tallies t LEFT JOIN (
    SELECT tally, count(*) AS open_clicks, count(e.click) AS open_bought, sum(amount) AS amount
    FROM clicks c LEFT JOIN earned e ON e.click = c.id
    WHERE c.counted OR e.click GROUP BY tally
) ON tally = t.id ORDER BY day
"""


def earnings(settings: Settings, days: int, time: int) -> Earnings:
    """The `days` that end with that of `time`. A split test covers its own run."""
    first, last = time // DAY - days + 1, time // DAY
    with closing(open_ledger(settings)) as ledger:
        ledger.execute("PRAGMA temp_store = MEMORY")
        ledger.execute("CREATE TEMP TABLE earned (click INTEGER PRIMARY KEY, amount REAL)")
        with transaction(ledger, write=False):
            ledger.execute(_EARNED)
            tallies = [_Tally._make((*row[:4], row[4:])) for row in ledger.execute(_TALLIES)]
            splits = splits_of(settings.placements)
            tests = {name: _test(ledger, split, tallies) for name, split in splits.items()}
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


def _placement(name: str, tallies: list[_Tally], test: SplitTest | None) -> PlacementEarnings:
    by_day = defaultdict(list)
    for one in tallies:
        by_day[one.day].append(one)
    days = [Day(day=_date(day), **_figures(found)) for day, found in by_day.items()]
    return PlacementEarnings(placement=name, days=days, test=test, **_figures(tallies))


def _test(ledger: sqlite3.Connection, split: Split, tallies: list[_Tally]) -> SplitTest:
    found = samples(ledger, split)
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
    totals = map(sum, zip([0] * 6, *(one.counts for one in tallies), strict=True))
    served, shown, reported, clicks, bought, revenue = totals
    return {
        "served": served,
        "shown": shown,
        "clicks": clicks,
        "bought": bought,
        # Where only clicks tell of showings, the rate would be 100% whatever the lists are like.
        "click_rate": clicks / shown if reported else None,
        "conversion": bought / clicks if clicks else None,
        "revenue": round(revenue, 2),
    }


def _date(day: int) -> date:
    return to_datetime(day * DAY).date()
