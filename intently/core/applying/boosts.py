"""Boosts move places and not scores, so that a factor means the same under every strategy."""

from math import ceil
from typing import NamedTuple

import numpy as np

from intently.core.applying.bits import Bits, is_matched
from intently.core.kernels import Doubles, Ints, inlined, kernel

# An item with no place of its own counts as standing here, or this far behind the boost's previous
# item. So a boost brings in a few such items, and never floods a list or overtakes its better ones.
LIFTED_TO, LIFT_STEP = 40, 10
_READ, _READ_A_PLACE = 100, 5


class Boosted(NamedTuple):
    order: Ints  # where each row of the new order stood before
    places: Doubles  # in the old order: each one's place, divided by its factor
    factors: Doubles  # in the old order


def depth_for(reach: float, n: int) -> int:
    """How far down a ranking is read for a list of n, if no item's factor exceeds `reach`. What
    stands below has no place of its own."""
    if reach * n >= LIFTED_TO:
        return max(_READ, ceil(min(reach, _READ_A_PLACE) * n))  # a product may be infinite
    return ceil(reach * n)


def boosted(rows: Ints, bits: Bits, factors: Doubles, popular: int) -> Boosted:
    """A new order for a ranking's rows. Those from `popular` on have had no event, and are new."""
    return Boosted._make(_boosted(rows, bits, factors, popular))


@inlined
def _raised_from(at: int, row: int, next_place: float, ranked: int, popular: int) -> float:
    """The place that counts for a row of a boost that raises."""
    if at >= ranked:
        return next_place
    return min(at + 1.0, next_place) if row >= popular else at + 1.0


@inlined
def room_for(rows: Ints, boost: int, boosts: tuple[Bits, Doubles, int], n: int) -> int:
    """How many of a boost's items from below this ranking would come into a list of n."""
    (bits, amounts, popular), place = boosts, float(LIFTED_TO)
    if amounts[boost] <= 1 or amounts[boost] * n < LIFTED_TO:
        return 0
    for at in range(len(rows)):
        if is_matched(bits, boost, rows[at]):
            place = max(
                LIFTED_TO, _raised_from(at, rows[at], place, len(rows), popular) + LIFT_STEP
            )
    return max(int((amounts[boost] * n - place) / LIFT_STEP + 1), 0)


@inlined
def reorder(
    rows: Ints,
    part: tuple[int, int, int],
    boosts: tuple[Bits, Doubles, int],
    into: tuple[Ints, Doubles, Doubles],
) -> None:
    """`boosted`, for a kernel. `part` is where some of the rows start, where those of them end
    that are a ranking, and where they all end."""
    (start, ranked, end), (bits, amounts, popular), (order, places, factors) = part, boosts, into
    for at in range(start, end):
        places[at], factors[at] = at - start + 1 if at < ranked else np.inf, 1
    for boost in range(len(amounts)):
        next_place = float(LIFTED_TO)
        for at in range(start, end):
            if is_matched(bits, boost, rows[at]):
                factors[at] *= amounts[boost]
                if amounts[boost] > 1:
                    place = _raised_from(at - start, rows[at], next_place, ranked - start, popular)
                    places[at] = min(places[at], place)
                    next_place = max(LIFTED_TO, place + LIFT_STEP)
    for at in range(start, end):  # by insertion, since most rows are in order already
        places[at] = place = places[at] / factors[at]
        to = np.uint32(at)
        while to > start:
            before = np.uint32(order[to - 1])
            if place > places[before] or (
                place == places[before] and factors[at] <= factors[before]
            ):
                break
            order[to], to = before, np.uint32(to - 1)
        order[to] = at


@kernel
def _boosted(
    rows: Ints, bits: Bits, amounts: Doubles, popular: int
) -> tuple[Ints, Doubles, Doubles]:
    into = np.empty(len(rows), np.int32), np.empty(len(rows)), np.empty(len(rows))
    reorder(rows, (0, len(rows), len(rows)), (bits, amounts, popular), into)
    return into
