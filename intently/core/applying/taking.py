"""Which of some rows a list takes, under its boosts, reserves and limits."""

from collections.abc import Sequence

import numpy as np

from intently.core.applying.bits import Bits, is_matched
from intently.core.applying.boosts import reorder
from intently.core.applying.in_force import InForce
from intently.core.applying.limits import SeenLimit
from intently.core.kernels import (
    NO_ROWS,
    Doubles,
    Ints,
    Longs,
    LongTable,
    MutableRagged,
    inlined,
    kernel,
    step,
)
from intently.core.strategies.scores import RequestContext

NO_RESERVE, _NOT_TAKEN = -1, -2
NO_PARTS = np.empty(0, np.int64)
# Two limits on seen items: their rows, and how many of those a list may hold.
_Seen = tuple[Ints, int, Ints, int]
_NOT_SEEN: _Seen = NO_ROWS, 0, NO_ROWS, 0
# The attributes of `at_most` and their places; each row's terms; each term's attribute.
_Limits = tuple[Ints, Ints, MutableRagged, Ints]

# Where the list's items were offered, in its order. Then pairs of a place in the list and of a rule
# in `InForce.moving` that put it there. Then the places that each reserve could not fill; and the
# last item's place by the boosts.
Taken = tuple[Ints, LongTable, Ints, float]


def take(
    rows: Ints,
    sizes: tuple[int, int, int],
    parts: Longs,
    seen: Sequence[SeenLimit],
    rules: InForce,
    request: RequestContext,
) -> Taken:
    """Pins are taken, then what reserves need, then the others in the order that boosts give them.

    `rows` are an `Offer`'s, and `sizes` count its pins, its explored items and its top. `parts` is
    empty, or has the start of each part that fills the list and then of each reserve's own rows.
    `seen` has at most two limits.
    """
    limits = (*seen[0], *(seen[1] if len(seen) > 1 else _NOT_SEEN[2:])) if seen else _NOT_SEEN
    popular = request.catalog.index.popular
    return _boost_and_take(rows, parts, sizes, request.n, popular, rules.for_kernel, limits)


def reserved_among(products: Ints, pins: int, rules: InForce, n: int) -> list[tuple[int, int]]:
    """For candidates in their final order, after so many pins: where those stand that a list of n
    takes, and the reserve that took each. Several may be of one product."""
    bits, factors, reserved, (_, _, terms, attributes) = rules.for_kernel
    numbers, no_limits = np.arange(len(products), dtype=np.int32), (NO_ROWS, NO_ROWS)
    reserves, limits = (bits, len(factors), reserved), (*no_limits, terms, attributes)
    taken_by, _ = _take(numbers, products, NO_PARTS, (n, pins, pins), reserves, limits, _NOT_SEEN)
    return [(at, by) for at, by in enumerate(taken_by.tolist()) if by != _NOT_TAKEN]


@inlined
def _start(parts: Longs, part: int, size: int) -> int:
    """Of a part of so many rows. One that is not there is empty, and stands at their end."""
    return parts[part] if 0 <= part < len(parts) else size


@inlined
def _holds(numbers: Ints, count: int, number: int, times: int) -> bool:
    """Whether the first `count` numbers have this one so many times."""
    at = 0
    while at < count and times:
        times, at = times - (numbers[at] == number), at + 1
    return times == 0


@step
def _grown(numbers: Ints, more: int) -> Ints:
    grown = np.empty(2 * len(numbers) + more, np.int32)
    for at in range(len(numbers)):
        grown[at] = numbers[at]
    return grown


@kernel
def _take(
    rows: Ints,
    products: Ints,
    parts: Longs,
    sizes: tuple[int, int, int],
    reserves: tuple[Bits, int, Ints],
    limits: _Limits,
    seen: _Seen,
) -> tuple[Ints, Ints]:
    """For each row, the reserve that took it, NO_RESERVE or _NOT_TAKEN; and what reserves lack."""
    (n, pins, ranking), (bits, first_bit, reserved) = sizes, reserves
    attributes, most, (starts, ends, item_terms), term_attributes = limits
    seen_rows, seen_left, other_rows, other_left = seen
    taken_by, missing = np.empty(len(rows), np.int32), np.empty(len(reserved), np.int32)
    for at in range(len(rows)):
        taken_by[at] = _NOT_TAKEN
    for at in range(len(reserved)):
        missing[at] = reserved[at]
    listed, count = np.empty(n, np.int32), 0
    counted, terms = np.empty(n + 100, np.int32), 0  # the limited terms of the listed rows
    size, first_own = len(rows), len(parts) - len(reserved)  # the first reserve's part
    filling, own_rows = _start(parts, 0, size), _start(parts, first_own, size)
    # The pins; each reserve, from the top and then from its own rows; and the rest.
    for turn in range(-1, 2 * len(reserved) + 1):
        reserve = turn >> 1 if turn < 2 * len(reserved) else NO_RESERVE
        if reserve == NO_RESERVE:
            start, end = (0, pins) if turn < 0 else (pins, own_rows)
        elif turn & 1:
            part = first_own + reserve
            start, end = _start(parts, part, size), _start(parts, part + 1, size)
        else:
            start, end = ranking, filling
        for at in range(start, end):
            if count == n or (reserve >= 0 and not missing[reserve]):
                break
            row = rows[at]
            if reserve >= 0 and not is_matched(bits, first_bit + reserve, products[at]):
                continue
            is_seen = _holds(seen_rows, len(seen_rows), row, 1)
            is_other = _holds(other_rows, len(other_rows), row, 1)
            fits = is_seen <= seen_left and is_other <= other_left
            fits, own = fits and not _holds(listed, count, row, 1), 0
            if fits and len(attributes) and 0 <= row < len(starts):
                if terms + ends[row] - starts[row] > len(counted):
                    counted = _grown(counted, ends[row] - starts[row])
                for position in range(starts[row], ends[row]):
                    term, is_limited = item_terms[position], False
                    for limit in range(len(attributes)):
                        if term_attributes[term] == attributes[limit]:
                            fits &= not _holds(counted, terms, term, most[limit])
                            counted[terms + own], is_limited = term, True
                    own += is_limited
            if fits:
                place = min(at, filling)  # a reserve's own row keeps the place that it fills
                while rows[place] != row or own_rows <= place < at:
                    place += 1
                listed[count], taken_by[place] = row, reserve
                count, terms = count + 1, terms + own
                seen_left, other_left = seen_left - is_seen, other_left - is_other
                for other in range(max(turn >> 1, 0), len(reserved)):  # it counts for later ones
                    if missing[other] and is_matched(bits, first_bit + other, products[at]):
                        missing[other] -= 1
    return taken_by, missing


@kernel
def _boost_and_take(
    rows: Ints,
    parts: Longs,
    sizes: tuple[int, int, int],
    n: int,
    popular: int,
    rules: tuple[Bits, Doubles, Ints, _Limits],
    seen: _Seen,
) -> Taken:
    size, pins, ranking = len(rows), sizes[0], sizes[0] + sizes[1]
    bits, amounts, reserved, limits = rules
    order, places, factors = np.empty(size, np.int32), np.empty(size), np.empty(size)
    for at in range(ranking):
        order[at], places[at], factors[at] = at, 0, 1
    for part in range(-1, len(parts)):
        end = _start(parts, part + 1, size)
        bounds = (parts[part], end, end) if part >= 0 else (ranking, ranking + sizes[2], end)
        reorder(rows, bounds, (bits, amounts, popular), (order, places, factors))
    offered = np.empty(size, np.int32)
    for at in range(size):
        offered[at] = rows[order[at]]
    reserves = bits, len(amounts), reserved
    taken_by, missing = _take(offered, offered, parts, (n, pins, ranking), reserves, limits, seen)
    moves, moved = np.empty((n * (len(amounts) + 1), 2), np.int64), 0
    count, last_place = 0, 0.0
    for at in range(size):
        if taken_by[at] != _NOT_TAKEN:
            for boost in range(len(amounts) if factors[order[at]] != 1 else 0):
                if is_matched(bits, boost, offered[at]):
                    moves[moved, 0], moves[moved, 1], moved = count, boost, moved + 1
            if taken_by[at] != NO_RESERVE:
                moves[moved, 0], moves[moved, 1] = count, len(amounts) + taken_by[at]
                moved += 1
            order[count], last_place, count = order[at], places[order[at]], count + 1
    return order[:count], moves[:moved], missing, last_place
