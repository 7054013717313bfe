"""Which of some rows a list takes, under its boosts, reserves and limits."""

from collections.abc import Sequence

import numpy as np

from intently.core.applying.bits import Bits, is_matched
from intently.core.applying.boosts import reorder
from intently.core.applying.in_force import InForce
from intently.core.applying.limits import SeenLimit
from intently.core.kernels import NO_ROWS, Doubles, Ints, Longs, MutableRagged, inlined, kernel

NO_RESERVE, _NOT_TAKEN = -1, -2
NO_PARTS = np.empty(0, np.int64)
# Two limits on seen items: their rows, and how many of those a list may hold.
_Seen = tuple[Ints, int, Ints, int]
NOT_SEEN: _Seen = NO_ROWS, 0, NO_ROWS, 0
# The attributes of `at_most` and their places; each row's terms; each term's attribute.
_Limits = tuple[Ints, Ints, MutableRagged, Ints]
_Rules = tuple[Bits, Doubles, Ints, _Limits]  # `InForce.for_kernel`

# For each item of the list: where it was offered, counted from the start of the top; its row; and
# the last rule in `InForce.moving` that put it there, or -1. Then the items' other rules, from last
# to first, each after its item's index. Then how many places each reserve could not fill; and the
# last item's place by the boosts.
Taken = tuple[list[tuple[int, int, int]], list[tuple[int, int]], list[int], float]


def seen_for_kernel(seen: Sequence[SeenLimit]) -> _Seen:
    """Of one or two limits."""
    return *seen[0], *(seen[1] if len(seen) > 1 else NOT_SEEN[2:])


def reserved_among(products: Ints, pins: int, rules: InForce, n: int) -> list[tuple[int, int]]:
    """For candidates in their final order, after so many pins: where those stand that a list of n
    takes, and the reserve that took each. Several may be of one product."""
    bits, factors, reserved, (_, _, terms, attributes) = rules.for_kernel
    numbers, no_limits = np.arange(len(products), dtype=np.int32), (NO_ROWS, NO_ROWS)
    reserves, limits = (bits, len(factors), reserved), (*no_limits, terms, attributes)
    taken_by, _ = _take(numbers, products, NO_PARTS, (n, pins, pins), reserves, limits, NOT_SEEN)
    return [(at, by) for at, by in enumerate(taken_by.tolist()) if by != _NOT_TAKEN]


@inlined
def _start(parts: Longs, part: int, size: int) -> int:
    """Of a part of so many rows. One that is not there is empty, and stands at their end."""
    return parts[part] if 0 <= part < len(parts) else size


@inlined
def _holds(numbers: Ints, count: int, number: int, times: int) -> bool:
    """Whether the first `count` numbers have this one so many times."""
    for at in range(count):
        times -= numbers[at] == number
    return times <= 0


@inlined
def _most_terms(rows: Ints, starts: Longs, ends: Longs) -> int:
    """The most terms that any of these rows has."""
    most = 0
    for row in rows:
        if 0 <= row < len(starts):
            most = max(most, ends[row] - starts[row])
    return most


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
    room = n * _most_terms(rows, starts, ends) if len(attributes) else 0
    counted, terms = np.empty(room, np.int32), 0  # the limited terms of the listed rows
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


@inlined
def _put(rows: Ints, start: int, part: Ints) -> int:
    """Returns where the part ends."""
    for at in range(len(part)):
        rows[start + at] = part[at]
    return start + len(part)


@kernel
def take(
    first: Ints,
    top: Ints,
    lifted: Ints,
    later: Ints,
    starts: Longs,
    pins: int,
    n: int,
    popular: int,
    rules: _Rules,
    seen: _Seen,
) -> Taken:
    """Pins are taken, then what reserves need, then the others in the order that boosts give them.

    The rows are an `Offer`'s, and `first` begins with so many `pins`. `starts` is empty, or says
    where in `later` each part begins that fills the list, and then each reserve's own rows.
    """
    size = len(first) + len(top) + len(lifted) + len(later)
    bits, amounts, reserved, limits = rules
    rows, offered = np.empty(size, np.int32), np.empty(size, np.int32)
    ranking = _put(rows, 0, first)
    below = _put(rows, ranking, top)
    _put(rows, _put(rows, below, lifted), later)
    parts = np.empty(len(starts), np.int64)
    for part in range(len(starts)):
        parts[part] = size - len(later) + starts[part]
    order, places, factors = np.empty(size, np.int32), np.empty(size), np.empty(size)
    for at in range(ranking):
        order[at], places[at], factors[at] = at, 0, 1
    for part in range(-1, len(parts)):
        end = _start(parts, part + 1, size)
        bounds = (parts[part], end, end) if part >= 0 else (ranking, below, end)
        reorder(rows, bounds, (bits, amounts, popular), (order, places, factors))
    for at in range(size):
        offered[at] = rows[order[at]]
    reserves = bits, len(amounts), reserved
    taken_by, missing = _take(offered, offered, parts, (n, pins, ranking), reserves, limits, seen)
    listed, others, last_place = [(0, 0, 0) for _ in range(0)], [(0, 0) for _ in range(0)], 0.0
    for at in range(size):
        if taken_by[at] != _NOT_TAKEN:
            rule = -1 if taken_by[at] == NO_RESERVE else len(amounts) + taken_by[at]
            for boost in range(len(amounts) - 1 if factors[order[at]] != 1 else -1, -1, -1):
                if is_matched(bits, boost, offered[at]):
                    if rule >= 0:
                        others.append((len(listed), boost))
                    else:
                        rule = boost
            listed.append((order[at] - ranking, int(np.int64(offered[at])), rule))
            last_place = places[order[at]]
    return listed, others, list(missing), last_place
