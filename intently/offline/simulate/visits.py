"""Who comes to the simulated shop, when, and with what in mind."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.random import Generator

from intently.core.fields import MINUTE
from intently.offline.simulate.goods import COLOURS
from intently.offline.simulate.stock import Flags, Numbers, Stock, chance

HOUR = 60 * MINUTE
MEAN_LENGTH = 8
FAVOURITES = 3
# Traffic in each hour of the day, UTC.
RHYTHM = np.array([3, 2, 1, 1, 1, 2, 3, 5, 7, 8, 9, 9, 10, 9, 9, 9, 9, 10, 11, 13, 14, 12, 9, 5])


@dataclass(frozen=True)
class Visits:
    """The plan of each session, in order of their start."""

    visitor: Numbers
    start: Numbers
    length: Numbers  # its events
    goal: Numbers  # the item that the visitor would settle on
    loyal: Flags  # keeps to the goal's brand
    buys: Flags  # means to buy; a session that is too short does not get that far
    colour: Numbers  # the visitor's favourite
    staple: Numbers  # the consumable that the visitor keeps buying

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, rows: slice | Numbers) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))


def plan_visits(
    random: Generator, stock: Stock, *, events: int, visitors: int, days: int, end: int
) -> Visits:
    """Sessions whose lengths add up to `events`, with at least one for every visitor."""
    size = max(visitors, events // MEAN_LENGTH)
    habit = random.lognormal(0, 1, visitors)
    visitor = np.arange(visitors).repeat(
        1 + random.multinomial(size - visitors, habit / habit.sum())
    )
    start = _starts(random, size, days, end)
    start = start[np.lexsort((start, visitor))]
    patience = random.gamma(1.5, size=size)
    length = 1 + random.multinomial(events - size, patience / patience.sum())

    # A taste is a few items: their categories and brands are the ones that the visitor returns to.
    favourites = _favourites(random, stock, visitors)
    staple = stock.consumables(random, visitors)[visitor]
    colour = random.integers(len(COLOURS), size=visitors)[visitor]
    like = np.where(
        chance(random, 0.65, size),
        favourites[visitor, random.integers(FAVOURITES, size=size)],
        stock.anywhere(random, size),
    )
    loyal = chance(random, 0.5, size)
    goal = choose(random, stock, like, loyal, colour)
    regular = chance(random, 0.2, visitors)[visitor]
    restocks = regular & chance(random, 0.4, size)
    goal[restocks] = staple[restocks]
    buys = chance(random, np.where(restocks, 0.7, 0.14), size)

    # Some come back for what they left last time.
    resumes = chance(random, 0.2, size) & ~restocks & ~np.roll(buys, 1)
    resumes &= np.diff(visitor, prepend=-1) == 0
    goal = goal[np.maximum.accumulate(np.where(resumes, 0, np.arange(size)))]

    by_visitor = Visits(visitor, start, length, goal, loyal, buys, colour, staple)
    return by_visitor[start.argsort(kind="stable")]


def choose(
    random: Generator, stock: Stock, like: Numbers, loyal: Flags, colour: Numbers
) -> Numbers:
    """An item from the category of each of `like`: the better of two, by the favourite colour."""

    def draw() -> Numbers:
        found = np.empty_like(like)
        found[loyal] = stock.of_brand(random, stock.category[like[loyal]], stock.brand[like[loyal]])
        found[~loyal] = stock.in_category(random, stock.category[like[~loyal]])
        return found

    first, second = draw(), draw()
    return np.where(stock.colour[second] == colour, second, first)


def _favourites(random: Generator, stock: Stock, visitors: int) -> Numbers:
    """(visitors, FAVOURITES) items, which lean to one department and one brand in it."""
    first = stock.anywhere(random, visitors)
    chosen = [first]
    for _ in range(FAVOURITES - 1):
        one, other = stock.anywhere(random, visitors), stock.anywhere(random, visitors)
        near = np.where(stock.department[one] == stock.department[first], one, other)
        chosen.append(stock.of_brand(random, stock.category[near], stock.brand[first]))
    return np.stack(chosen, axis=1)


def _starts(random: Generator, size: int, days: int, end: int) -> Numbers:
    hours = end - HOUR * np.arange(1, 24 * days + 1)
    traffic = RHYTHM[hours // HOUR % 24]
    starts: Numbers = random.choice(hours, size, p=traffic / traffic.sum())
    return starts + random.integers(HOUR, size=size)
