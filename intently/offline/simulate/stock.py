"""The simulated items: as arrays from which visitors draw, and in words for the catalog."""

from collections.abc import Sequence
from math import sqrt

import numpy as np
import polars as pl
from numpy.random import Generator
from numpy.typing import NDArray

from intently.offline.simulate.goods import (
    BRANDS,
    COLOURS,
    DEPARTMENTS,
    GOODS,
    LINES,
    MODELS,
    STYLES,
)

Numbers = NDArray[np.int64]
Flags = NDArray[np.bool_]

COLUMNS = ("item_id", "title", "category", "brand", "price", "regular_price", "colour")
_REDUCED_SHARE, _REDUCTIONS = 0.15, (0.1, 0.2, 0.25, 0.3, 0.4)


def chance(random: Generator, share: float | NDArray[np.float64], size: int) -> Flags:
    return random.random(size) < share


class Stock:
    """Every array has one entry for each item.

    Items are in order of category and brand, so that each choice is a draw from one run of rows.
    """

    def __init__(self, random: Generator, size: int) -> None:
        self.size = size
        wanted = min(size, round(1.4 * sqrt(size)))
        kinds = min(wanted, len(GOODS))
        # Each kind of goods fills this many categories.
        self.parts = min(round(wanted / kinds), STYLES * len(LINES))
        categories = kinds * self.parts
        departments = len(DEPARTMENTS)
        makers = min(round(0.23 * sqrt(size)) + 1, len(BRANDS) // departments)

        # No category is empty, and a brand keeps to one department.
        further = _uneven(random, categories, size - categories, 0.3)
        category = np.concatenate([np.arange(categories), further])
        department = np.array([DEPARTMENTS.index(goods.department) for goods in GOODS])
        brand = (
            _uneven(random, makers, size, 0.5) * departments + department[category // self.parts]
        )
        self._runs: Numbers = np.sort(category * len(BRANDS) + brand)
        self.category, self.brand = np.divmod(self._runs, len(BRANDS))
        self.kind, self.part = np.divmod(self.category, self.parts)
        self.department: Numbers = department[self.kind]
        self.consumable: Flags = np.array([goods.consumable for goods in GOODS])[self.kind]
        self.colour = np.where(self.consumable, -1, _uneven(random, len(COLOURS), size, 0.4))

        level = random.lognormal(0, 0.2, len(BRANDS))[self.brand] * random.lognormal(0, 0.2, size)
        usual = np.array([goods.price for goods in GOODS])[self.kind]
        self.price = (np.ceil(usual * level) - 0.05).round(2)
        # Drawn apart from all else, since visitors take no notice of a reduction.
        [sales] = random.spawn(1)
        regular = np.ceil(self.price / (1 - sales.choice(_REDUCTIONS, size))) - 0.05
        self.regular_price = np.where(chance(sales, _REDUCED_SHARE, size), regular.round(2), np.nan)

        # A larger catalog has a longer tail.
        self._appeal = random.lognormal(0, 0.55 + 0.2 * np.log10(size), size) / level
        self._reach = np.concatenate([[0], self._appeal.cumsum()])

        stocked = {goods.noun: kind for kind, goods in enumerate(GOODS[:kinds])}
        other = np.array([stocked.get(GOODS[kind].goes_with, kind) for kind in range(kinds)])
        self.companion_category: Numbers = other[self.kind] * self.parts + self.part
        self.companion = self.of_brand(random, self.companion_category, self.brand)

    def anywhere(self, random: Generator, size: int) -> Numbers:
        return self._between(random, np.zeros(size, np.int64), np.full(size, self.size))

    def consumables(self, random: Generator, size: int) -> Numbers:
        appeal = self._appeal * self.consumable
        return random.choice(self.size, size, p=appeal / appeal.sum())

    def in_category(self, random: Generator, category: Numbers) -> Numbers:
        first = category * len(BRANDS)
        return self._between(random, *self._runs.searchsorted([first, first + len(BRANDS)]))

    def of_brand(self, random: Generator, category: Numbers, brand: Numbers) -> Numbers:
        """An item of this brand in each category; of any brand where the category lacks it."""
        run = category * len(BRANDS) + brand
        start, stop = self._runs.searchsorted([run, run + 1])
        found = self._between(random, start, stop)
        found[start == stop] = self.in_category(random, category[start == stop])
        return found

    def _between(self, random: Generator, start: Numbers, stop: Numbers) -> Numbers:
        """One row from each run, in proportion to its appeal."""
        point = random.uniform(self._reach[start], self._reach[stop])
        return np.clip(self._reach.searchsorted(point, side="right") - 1, start, stop - 1)


def _uneven(random: Generator, choices: int, size: int, spread: float) -> Numbers:
    weights = random.lognormal(0, spread, choices)
    return random.choice(choices, size, p=weights / weights.sum())


def describe(random: Generator, stock: Stock) -> pl.DataFrame:
    """One row for each item of the stock: the catalog's columns, and what a visitor would type."""
    # A category that is named for a style holds only that style.
    style = stock.part % STYLES if stock.parts > 1 else random.integers(STYLES, size=stock.size)
    styles = [name for goods in GOODS for name in goods.styles.split()]
    words = pl.DataFrame(
        {
            # Shuffled, so that an id tells nothing about its item.
            "number": random.permutation(stock.size) + 1,
            "path": _words([f"{one.department} > {one.category}" for one in GOODS], stock.kind),
            "noun": _words([goods.noun for goods in GOODS], stock.kind),
            "style": _words(styles, stock.kind * STYLES + style),
            "line": _words(LINES, stock.part // STYLES),
            "model": _words(MODELS, random.integers(len(MODELS), size=stock.size)),
            "brand": _words(BRANDS, stock.brand),
            "colour": _words([None, *COLOURS], stock.colour + 1),
            "price": stock.price,
            "regular_price": pl.Series(stock.regular_price, nan_to_null=True),
        }
    )
    levels = ["path", "style", "line"][: 1 + (stock.parts > 1) + (stock.parts > STYLES)]
    # Items that would share a title are told apart as "Ridge", "Ridge 2" and so on.
    edition = pl.int_range(1, pl.len() + 1).over("brand", "model", "style", "noun", "colour")
    name = pl.concat_str(
        ["brand", "model", pl.when(edition > 1).then(edition), "style", "noun"],
        separator=" ",
        ignore_nulls=True,
    )
    colour = pl.col("colour").str.to_titlecase()
    width = len(str(stock.size))
    return words.with_columns(
        item_id=pl.format("sim-item-{}", pl.col("number").cast(pl.String).str.zfill(width)),
        title=pl.concat_str(name, colour, separator=", ", ignore_nulls=True),
        category=pl.concat_str(levels, separator=" > "),
        style_query=pl.format("{} {}", "style", "noun").str.to_lowercase(),
        brand_query=pl.format("{} {}", "brand", "noun").str.to_lowercase(),
    ).select(*COLUMNS, "style_query", "brand_query")


def _words(words: Sequence[str | None], rows: Numbers) -> pl.Series:
    return pl.Series(words, dtype=pl.String).gather(rows)
