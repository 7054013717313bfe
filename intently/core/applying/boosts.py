"""Boosts move places and not scores, so that a factor means the same under every strategy."""

from math import ceil
from typing import NamedTuple

import numpy as np

from intently.core.applying.bits import Bits, is_matched
from intently.core.applying.in_force import InForce, Matching
from intently.core.kernels import Doubles, Ints, Longs, Mask, inlined, kernel

# An item with no place of its own counts as standing here, or this far behind the boost's previous
# item. So a boost brings in a few such items, and never floods a list or overtakes its better ones.
LIFTED_TO, LIFT_STEP = 40, 10
_READ, _READ_A_PLACE = 100, 5


class Boosted(NamedTuple):
    order: Longs  # where each row of the new order stood before
    places: Doubles  # in the old order: each one's place, divided by its factor
    factors: Doubles  # in the old order


def depth_for(rules: InForce, n: int) -> int:
    """How far down a ranking is read for a list of n. What stands below has no place of its own."""
    if rules.reach * n >= LIFTED_TO:
        return max(_READ, min(ceil(rules.reach * n), _READ_A_PLACE * n))
    return ceil(rules.reach * n)


def boosted(rows: Ints, rules: InForce, ranked: int, popular: int) -> Boosted:
    """A new order for rows, of which the first `ranked` are a ranking. Rows from `popular` on have
    had no event, and count as new."""
    return Boosted._make(reordered(rows, rules.boost_bits, rules.factors, ranked, popular))


def room_for(boost: Matching, rows: Ints, ranked: int, popular: int, n: int) -> tuple[int, Ints]:
    """How many more of the boost's items would come into a list of n after these rows, and those
    of the rows that are its items."""
    place, own = _next_place(rows, boost.matches.mask, ranked, popular)
    return max(int((n * boost.amount - place) // LIFT_STEP) + 1, 0), own


@inlined
def _raised_from(at: int, row: int, next_place: float, ranked: int, popular: int) -> float:
    """The place that counts for a row of a boost that raises."""
    if at >= ranked:
        return next_place
    return min(at + 1.0, next_place) if row >= popular else at + 1.0


@kernel
def _next_place(rows: Ints, mask: Mask, ranked: int, popular: int) -> tuple[float, Ints]:
    place, own, count = float(LIFTED_TO), np.empty_like(rows), 0
    for at, row in enumerate(rows):
        if mask[min(row, len(mask) - 1)]:
            place = max(LIFTED_TO, _raised_from(at, row, place, ranked, popular) + LIFT_STEP)
            own[count] = row
            count += 1
    return place, own[:count]


@kernel
def reordered(
    rows: Ints, bits: Bits, boosts: Doubles, ranked: int, popular: int
) -> tuple[Longs, Doubles, Doubles]:
    """`boosted`, for other kernels."""
    places, factors = np.arange(1.0, len(rows) + 1), np.ones(len(rows))
    places[ranked:] = np.inf
    for boost, factor in enumerate(boosts):
        next_place = float(LIFTED_TO)
        for at in range(len(rows)):
            if is_matched(bits, boost, rows[at]):
                factors[at] *= factor
                if factor > 1:
                    place = _raised_from(at, rows[at], next_place, ranked, popular)
                    places[at] = min(places[at], place)
                    next_place = max(LIFTED_TO, place + LIFT_STEP)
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
    return order, places, factors
