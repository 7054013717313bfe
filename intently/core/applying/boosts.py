"""Boosts move places and not scores, so that a factor means the same under every strategy."""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

import numpy as np

from intently.core.applying.in_force import InForce, Matching
from intently.core.kernels import Doubles, Ints, Longs, Mask, MaskTable, inlined, kernel

# An item with no place of its own counts as standing here, or this far behind the boost's previous
# item. So a boost brings in a few such items, and never floods a list or overtakes its better ones.
LIFTED_TO, LIFT_STEP = 40, 10
_READ, _READ_A_PLACE = 100, 5


class Boosted(NamedTuple):
    order: Longs
    places: Doubles  # beside `order`: each one's place, divided by its factor
    factors: Doubles  # beside the rows


def depth_for(rules: InForce, n: int) -> int:
    """How far down a ranking is read for a list of n. What stands below has no place of its own."""
    if rules.reach * n >= LIFTED_TO:
        return max(_READ, min(ceil(rules.reach * n), _READ_A_PLACE * n))
    return ceil(rules.reach * n)


def hits(rules: Sequence[Matching], rows: Ints) -> MaskTable:
    """[rule, row]: whether it matches."""
    table: list[Mask] = [one.matches.mask.take(rows, mode="clip") for one in rules]
    return np.array(table) if table else np.empty((0, len(rows)), np.bool_)


def boosted(rows: Ints, matched: MaskTable, rules: InForce, ranked: int, popular: int) -> Boosted:
    """A new order for rows, of which the first `ranked` are a ranking. `matched` are the boosts'
    `hits`. Rows from `popular` on have had no event, and count as new."""
    return Boosted(*_boosted(rows, matched, rules.factors, ranked, popular))


def room_for(boost: Matching, rows: Ints, ranked: int, popular: int, n: int) -> int:
    """How many more of the boost's items would come into a list of n, after these rows."""
    place = _next_place(rows, boost.matches.mask, ranked, popular)
    return max(int((n * boost.amount - place) // LIFT_STEP) + 1, 0)


@inlined
def _raised_from(at: int, row: int, next_place: float, ranked: int, popular: int) -> float:
    """The place that counts for a row of a boost that raises."""
    if at >= ranked:
        return next_place
    return min(at + 1.0, next_place) if row >= popular else at + 1.0


@kernel
def _next_place(rows: Ints, mask: Mask, ranked: int, popular: int) -> float:
    place = float(LIFTED_TO)
    for at, row in enumerate(rows):
        if mask[min(row, len(mask) - 1)]:
            place = max(LIFTED_TO, _raised_from(at, row, place, ranked, popular) + LIFT_STEP)
    return place


@kernel
def _boosted(
    rows: Ints, matched: MaskTable, boosts: Doubles, ranked: int, popular: int
) -> tuple[Longs, Doubles, Doubles]:
    places, factors = np.arange(1.0, len(rows) + 1), np.ones(len(rows))
    places[ranked:] = np.inf
    next_places = np.full(len(boosts), float(LIFTED_TO))
    for at, row in enumerate(rows):
        for boost, factor in enumerate(boosts):
            if matched[boost, at]:
                factors[at] *= factor
                if factor > 1:
                    place = _raised_from(at, row, next_places[boost], ranked, popular)
                    places[at] = min(places[at], place)
                    next_places[boost] = max(LIFTED_TO, place + LIFT_STEP)
    places /= factors
    order = np.arange(len(rows))
    for at in range(len(rows)):  # by insertion, since most rows are in order already
        to, place = at, places[at]
        while to and (
            place < places[order[to - 1]]
            or (place == places[order[to - 1]] and factors[at] > factors[order[to - 1]])
        ):
            order[to] = order[to - 1]
            to -= 1
        order[to] = at
    return order, places[order], factors
