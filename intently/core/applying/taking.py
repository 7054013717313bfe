"""Which of some rows a list takes, under its boosts, reserves and limits."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from intently.core.applying.bits import Bits, is_matched
from intently.core.applying.boosts import reordered
from intently.core.applying.in_force import InForce
from intently.core.applying.limits import SeenLimit
from intently.core.catalog.live import LiveCatalog
from intently.core.kernels import NO_ROWS, Doubles, Ints, Longs, MutableRagged, kernel

NO_RESERVE = -1
_NO_LIMIT: tuple[Ints, int] = NO_ROWS, 0
# Two on seen items; the attributes of `at_most` and their places; the catalog's terms.
_Limits = tuple[tuple[tuple[Ints, int], tuple[Ints, int]], tuple[Ints, Longs], MutableRagged, Ints]


class Offer(NamedTuple):
    """What a list may be taken from: parts of rankings, one after the other."""

    rows: Ints
    ranked: int  # see `Part`; the later parts have no fetched rows
    later: Longs  # where each part but the first begins


class Taken(NamedTuple):
    # For each item, in the list's order: where it was offered, its row, its place by the boosts,
    # their factor, and the reserve that took it. Pins and explored items were offered before 0.
    items: list[tuple[int, int, float, float, int]]
    boosts: list[tuple[int, int]]  # an index of `items`, and of a boost that matches it
    missing: list[int]  # for each reserve, the places that it still lacks


def take(
    first: Ints,
    pins: int,
    offer: Offer,
    seen: Sequence[SeenLimit],
    rules: InForce,
    catalog: LiveCatalog,
    n: int,
) -> Taken:
    """`first` are so many pins, and then explored items. Pins are taken, then what reserves need,
    then the others in the order that boosts give them. `seen` has at most two limits."""
    one, other, *_ = *[(rows, most) for rows, most in seen], _NO_LIMIT, _NO_LIMIT
    found = _boost_and_take(
        first,
        *offer,
        (n, pins, catalog.index.popular),
        (rules.boost_bits, rules.factors),
        (rules.reserve_bits, rules.reserved),
        ((one, other), rules.limited, catalog.item_terms.arrays, catalog.term_attributes),
    )
    return Taken(*found)


def reserved_among(
    products: Ints, pins: int, rules: InForce, catalog: LiveCatalog, n: int
) -> list[tuple[int, int]]:
    """For candidates in their final order, after so many pins: where those stand that a list of n
    takes, and the reserve that took each. Several may be of one product."""
    no_limits = (_NO_LIMIT, _NO_LIMIT), (NO_ROWS, rules.limited[1])
    limits = *no_limits, catalog.item_terms.arrays, catalog.term_attributes
    numbers = np.arange(len(products), dtype=np.int32)
    reserves = rules.reserve_bits, rules.reserved
    taken_by, _ = _take(numbers, products, (n, pins, 0), reserves, limits)
    return [(at, by) for at, by in enumerate(taken_by.tolist()) if by >= NO_RESERVE]


@kernel
def _take(
    rows: Ints,
    products: Ints,
    sizes: tuple[int, int, int],
    reserves: tuple[Bits, Ints],
    limits: _Limits,
) -> tuple[Longs, Ints]:
    """For each row, the reserve that took it, NO_RESERVE, or less if it is not taken."""
    (n, pins, explored), (in_reserve, reserved) = sizes, reserves
    seen, (attributes, most), (starts, ends, item_terms), term_attributes = limits
    taken_by, missing = np.full(len(rows), NO_RESERVE - 1), reserved.copy()
    listed, count = np.empty(n, np.int32), 0
    seen_left, is_seen = np.array([seen[0][1], seen[1][1]]), np.zeros(2, np.int64)
    counted = [np.int32(0) for _ in range(0)]  # the limited terms of the listed rows
    for turn in range(-1, len(reserved) + 1):  # the pins, each reserve, and the rest
        reserve = turn if turn < len(reserved) else NO_RESERVE
        first = 0 if turn < 0 else pins + explored * (reserve >= 0)
        for at in range(first, pins if turn < 0 else len(rows)):
            if count == n or (reserve >= 0 and missing[reserve] <= 0):
                break
            row, before = rows[at], len(counted)
            fits = reserve < 0 or is_matched(in_reserve, reserve, products[at])
            for other in range(count if fits else 0):
                fits &= listed[other] != row
            for limit in range(2 if fits else 0):
                is_seen[limit] = 0
                for own in seen[limit][0]:
                    is_seen[limit] |= own == row
                fits &= is_seen[limit] <= seen_left[limit]
            for limit in range(len(attributes) if fits and 0 <= row < len(starts) else 0):
                for position in range(starts[row], ends[row]):
                    term = item_terms[position]
                    if term_attributes[term] == attributes[limit]:
                        times = repeats = 0
                        for index, one in enumerate(counted):
                            times += one == term and index < before
                            repeats += one == term and index >= before  # by another limit
                        fits &= times < most[limit]
                        if not repeats:
                            counted.append(term)
            if not fits:
                del counted[before:]
                continue
            listed[count], taken_by[at] = row, reserve
            count += 1
            for limit in range(2):
                seen_left[limit] -= is_seen[limit]
            for other in range(len(reserved)):
                missing[other] -= is_matched(in_reserve, other, products[at])
    return taken_by, missing


@kernel
def _boost_and_take(
    first: Ints,
    rows: Ints,
    ranked: int,
    later: Longs,
    sizes: tuple[int, int, int],
    boosts: tuple[Bits, Doubles],
    reserves: tuple[Bits, Ints],
    limits: _Limits,
) -> tuple[list[tuple[int, int, float, float, int]], list[tuple[int, int]], list[int]]:
    """It answers in lists, which cost a request less than arrays that it then has to read."""
    (n, pins, popular), (bits, amounts), size = sizes, boosts, len(first) + len(rows)
    offered, stood = np.empty(size, np.int32), np.empty(size, np.int64)
    by_boosts = np.ones((size, 2))
    for at, row in enumerate(first):
        offered[at], stood[at], by_boosts[at, 0] = row, at - len(first), 0
    start = 0
    for part in range(len(later) + 1):
        end = later[part] if part < len(later) else len(rows)
        own = end - start if part else ranked
        order, places, factors = reordered(rows[start:end], bits, amounts, own, popular)
        for index, at in enumerate(order):
            to = len(first) + start + index
            offered[to], stood[to] = rows[start + at], start + at
            by_boosts[to, 0], by_boosts[to, 1] = places[at], factors[at]
        start = end
    taken_by, missing = _take(offered, offered, (n, pins, len(first) - pins), reserves, limits)
    items = [(0, 0, 0.0, 0.0, 0) for _ in range(0)]
    matched = [(0, 0) for _ in range(0)]
    for at, reserve in enumerate(taken_by):
        if reserve >= NO_RESERVE:
            row, factor = offered[at], by_boosts[at, 1]
            for boost in range(len(amounts) if factor != 1 else 0):
                if is_matched(bits, boost, row):
                    matched.append((len(items), boost))
            items.append((stood[at], row, by_boosts[at, 0], factor, reserve))
    return items, matched, [int(places) for places in missing]
