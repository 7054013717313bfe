"""What the lists earned, by placement, rule and product, and by the day of their serving."""

from collections import defaultdict
from contextlib import closing
from datetime import date
from typing import Any

from pydantic import Field

from intently.app.earnings.days import day_of, to_date, to_day
from intently.app.earnings.figures import Figures, Sales, Total
from intently.app.earnings.totals import Tally, Totals, summed
from intently.app.experiments.records import follow
from intently.app.experiments.results import Result, running_results
from intently.storage.database import earnings as tables
from intently.storage.database.catalog import CatalogDatabase
from intently.storage.storage import Storage

PRODUCTS = 100


class Day(Figures):
    day: date


class PlacementEarnings(Figures):
    placement: str
    days: list[Day] = Field(description="Those on which it served a list.")
    test: Result | None = Field(description="Of its running experiment.")


class RuleEarnings(Sales):
    """Those of the items that the rule put forward."""

    rule: str
    served: int = Field(description="The lists in which it put an item forward.")


class ProductEarnings(Sales):
    item_id: str
    title: str | None


class Earnings(Figures):
    first_day: date
    last_day: date
    timezone: str = Field(description="That of the days: the shop's.")
    currency: str | None = Field(description="That of every `revenue` outside `revenues`.")
    days: list[Day] = Field(description="Those on which a list was served.")
    placements: list[PlacementEarnings]
    rules: list[RuleEarnings]
    products: list[ProductEarnings]
    product_count: int = Field(description="How many were clicked, listed here or not.")


def earnings(
    storage: Storage,
    days: int,
    time: int,
    *,
    last_day: date | None = None,
    currency: str | None = None,
    products: int | None = PRODUCTS,
) -> Earnings:
    """The `days` that end with `last_day`, or else with that of `time`.

    It lists so many `products`, or all for None. A split test covers its own run.
    """
    settings = storage.settings
    last = to_day(last_day) if last_day else day_of(time, settings.timezone)
    first = last - days + 1
    follow(storage, time)
    with tables.reading(storage.database) as connection:
        totals = Totals(connection, settings.currency)
        tallies = totals.between(first, last)
        by_rule = totals.by_name(tables.RULE, first, last)
        by_product = totals.by_name(tables.PRODUCT, first, last)
        tests = running_results(connection, totals)
    currency = currency or totals.currencies.main
    by_placement: dict[str, list[Tally]] = {name: [] for name in tests}
    for one in tallies:
        by_placement.setdefault(one.placement, []).append(one)
    placements = [
        PlacementEarnings(
            placement=name,
            days=_days(its, currency),
            test=tests.get(name),
            **summed(its).fields(currency),
        )
        for name, its in by_placement.items()
    ]
    best = dict(_best_first(by_product, currency)[:products])
    titles = _titles(storage, list(best))
    return Earnings(
        **summed(tallies).fields(currency),
        first_day=to_date(first),
        last_day=to_date(last),
        timezone=settings.timezone,
        currency=currency,
        days=_days(tallies, currency),
        placements=sorted(placements, key=lambda one: (-one.revenue, -one.served, one.placement)),
        rules=[RuleEarnings(rule=name, **its) for name, its in _best_first(by_rule, currency)],
        products=[
            ProductEarnings(item_id=name, title=titles.get(name), **its)
            for name, its in best.items()
        ],
        product_count=len(by_product),
    )


def product_earnings(storage: Storage, item_id: str, first: date, last: date) -> dict[str, Any]:
    """The fields of `Sales` for this product on these days, and their `currency`."""
    with tables.reading(storage.database) as connection:
        totals = Totals(connection, storage.settings.currency)
        found = totals.by_name(tables.PRODUCT, to_day(first), to_day(last), item_id)
    currency = totals.currencies.main
    sales = Sales(**found.get(item_id, Total()).fields(currency))
    return sales.model_dump() | {"currency": currency}


def _days(tallies: list[Tally], currency: str | None) -> list[Day]:
    by_day = defaultdict(list)
    for one in tallies:
        by_day[one.day].append(one)
    return [Day(day=to_date(day), **summed(its).fields(currency)) for day, its in by_day.items()]


def _best_first(totals: dict[str, Total], currency: str | None) -> list[tuple[str, dict[str, Any]]]:
    rows = ((name, total.fields(currency)) for name, total in totals.items())
    return sorted(rows, key=lambda row: (-row[1]["revenue"], -row[1]["clicks"], row[0]))


def _titles(storage: Storage, products: list[str]) -> dict[str, str]:
    with closing(CatalogDatabase(storage)) as catalog:
        found = catalog.products(products).items()
    return {name: str(title) for name, one in found if (title := one.fields.get("title"))}
