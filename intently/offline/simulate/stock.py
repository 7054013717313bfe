"""The simulated items as arrays, and how a visitor comes upon one."""

from math import sqrt

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from intently.offline.simulate.goods import BRANDS, COLOURS, DEPARTMENTS, GOODS, LINES, STYLES

Numbers = NDArray[np.int64]
Flags = NDArray[np.bool_]


def chance(random: Generator, share: float | NDArray[np.float64], size: int) -> Flags:
    return random.random(size) < share


class Stock:
    """Every array has one entry for each item. A shelf holds the items of one category.

    Items are in order of shelf and brand, so that each choice is a draw from one run of rows.
    """

    def __init__(self, random: Generator, size: int) -> None:
        self.size = size
        wanted = min(size, round(1.4 * sqrt(size)))
        kinds = min(wanted, len(GOODS))
        # Each kind of goods fills this many shelves.
        self.parts = min(round(wanted / kinds), STYLES * len(LINES))
        shelves = kinds * self.parts
        departments = len(DEPARTMENTS)
        makers = min(round(0.23 * sqrt(size)) + 1, len(BRANDS) // departments)

        # No shelf is empty, and a brand keeps to one department.
        shelf = np.concatenate([np.arange(shelves), _uneven(random, shelves, size - shelves, 0.3)])
        department = np.array([DEPARTMENTS.index(goods.department) for goods in GOODS])
        brand = _uneven(random, makers, size, 0.5) * departments + department[shelf // self.parts]
        self._runs: Numbers = np.sort(shelf * len(BRANDS) + brand)
        self.catalog, self.brand = np.divmod(self._runs, len(BRANDS))
        self.kind, self.part = np.divmod(self.catalog, self.parts)
        self.department: Numbers = department[self.kind]
        self.consumable: Flags = np.array([goods.consumable for goods in GOODS])[self.kind]
        self.colour = np.where(self.consumable, -1, _uneven(random, len(COLOURS), size, 0.4))

        level = random.lognormal(0, 0.2, len(BRANDS))[self.brand] * random.lognormal(0, 0.2, size)
        usual = np.array([goods.price for goods in GOODS])[self.kind]
        self.price = (np.ceil(usual * level) - 0.05).round(2)

        # A larger catalog has a longer tail.
        self._appeal = random.lognormal(0, 0.55 + 0.2 * np.log10(size), size) / level
        self._reach = np.concatenate([[0], self._appeal.cumsum()])

        stocked = {goods.noun: kind for kind, goods in enumerate(GOODS[:kinds])}
        other = np.array([stocked.get(GOODS[kind].goes_with, kind) for kind in range(kinds)])
        self.companion_shelf: Numbers = other[self.kind] * self.parts + self.part
        self.companion = self.of_brand(random, self.companion_shelf, self.brand)

    def anywhere(self, random: Generator, size: int) -> Numbers:
        return self._between(random, np.zeros(size, np.int64), np.full(size, self.size))

    def consumables(self, random: Generator, size: int) -> Numbers:
        appeal = self._appeal * self.consumable
        return random.choice(self.size, size, p=appeal / appeal.sum())

    def on_shelf(self, random: Generator, shelf: Numbers) -> Numbers:
        first = shelf * len(BRANDS)
        return self._between(random, *self._runs.searchsorted([first, first + len(BRANDS)]))

    def of_brand(self, random: Generator, shelf: Numbers, brand: Numbers) -> Numbers:
        """An item of this brand on each shelf; of any brand where the shelf lacks it."""
        run = shelf * len(BRANDS) + brand
        start, stop = self._runs.searchsorted([run, run + 1])
        found = self._between(random, start, stop)
        found[start == stop] = self.on_shelf(random, shelf[start == stop])
        return found

    def _between(self, random: Generator, start: Numbers, stop: Numbers) -> Numbers:
        """One row from each run, in proportion to its appeal."""
        point = random.uniform(self._reach[start], self._reach[stop])
        return np.clip(self._reach.searchsorted(point, side="right") - 1, start, stop - 1)


def _uneven(random: Generator, choices: int, size: int, spread: float) -> Numbers:
    weights = random.lognormal(0, spread, choices)
    return random.choice(choices, size, p=weights / weights.sum())
