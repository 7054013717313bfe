"""Which of some rows a list takes, under its reserves, `at_most` and the limits on seen items."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from intently.core.applying.bits import Bits, is_matched
from intently.core.applying.in_force import InForce, Limit
from intently.core.catalog.live import LiveCatalog
from intently.core.kernels import NO_ROWS, Ints, Longs, MutableRagged, kernel
from intently.core.strategies.eligible import Eligible

NO_RESERVE = -1
_NO_LIMIT: tuple[Ints, int] = NO_ROWS, 0


class SeenLimit(NamedTuple):
    """A list may hold so many of these rows."""

    rows: Ints
    most: int


class Taken(NamedTuple):
    places: list[int]  # in the rows that were offered, in their order
    reserves: list[int]  # beside those: the reserve that took it, or NO_RESERVE
    missing: list[int]  # for each reserve, the places that it still lacks


class Limits:
    def __init__(
        self, catalog: LiveCatalog, rules: InForce, seen: Sequence[SeenLimit], at_most: bool = True
    ) -> None:
        """There are at most two limits on seen items."""
        self._catalog, self._rules, self._seen = catalog, rules, seen
        first, second, *_ = *[(rows, most) for rows, most in seen], _NO_LIMIT, _NO_LIMIT
        attributes, most = rules.limited
        terms = catalog.item_terms.arrays, catalog.term_attributes
        self._fixed = (
            rules.reserve_bits,
            rules.reserved,
            (first, second),
            (attributes if at_most else NO_ROWS, most),
            terms,
        )

    def take(self, rows: Ints, products: Ints, sizes: tuple[int, int, int]) -> Taken:
        """`sizes` are the list's length, and how many pins and then explored items `rows` begin
        with. The rest are best first. Pins are taken, then what reserves need, then the others.
        Reserves go by `products`, which differ from `rows` only if those number candidates."""
        places, reserves, missing = _take(rows, products, sizes, *self._fixed)
        return Taken(places.tolist(), reserves.tolist(), missing.tolist())

    def narrowed(self, eligible: Eligible, listed: list[int]) -> Eligible:
        """Without what the limits rule out once these rows are listed."""
        for rows, most in self._seen:
            if len(set(rows.tolist()).intersection(listed)) >= most:
                eligible = eligible.without(rows)
        if full := full_terms(self._catalog, self._rules.limits, listed):
            allowed = eligible.allowed.copy()
            allowed[self._catalog.holders(list(full))] = False
            eligible = replace(eligible, allowed=allowed)
        return eligible


def full_terms(
    catalog: LiveCatalog, limits: Sequence[Limit], listed: list[int]
) -> dict[int, Limit]:
    """The values of which these rows have as many as a limit allows, and that limit."""
    if not limits:
        return {}
    terms = np.concatenate([NO_ROWS, *map(catalog.item_terms.get, listed)])
    attributes = catalog.term_attributes.take(terms)
    return {
        term: limit
        for limit in limits
        for term, count in Counter(terms[attributes == limit.attribute].tolist()).items()
        if count >= limit.most
    }


@kernel
def _take(
    rows: Ints,
    products: Ints,
    sizes: tuple[int, int, int],
    in_reserve: Bits,
    reserved: Ints,
    seen: tuple[tuple[Ints, int], tuple[Ints, int]],
    limited: tuple[Ints, Longs],
    terms: tuple[MutableRagged, Ints],
) -> tuple[Longs, Longs, Ints]:
    (n, pins, explored), (attributes, most) = sizes, limited
    (starts, ends, item_terms), term_attributes = terms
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
    places = np.flatnonzero(taken_by >= NO_RESERVE)
    return places, taken_by[places], missing
