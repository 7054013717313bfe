"""From scores to a list, under the shop's rules and the limit on seen items."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from math import ceil
from typing import NamedTuple

import numpy as np

from intently.core.catalog.conditions import attribute_named
from intently.core.catalog.filters import Filters
from intently.core.kernels import Doubles, Ints, Longs
from intently.core.merchandising import Rules
from intently.core.strategies.eligible import Eligible
from intently.core.strategies.scores import RequestContext, Scores


@dataclass(slots=True)
class Pick:
    row: int
    score: float | None  # None for a pin, and for what only filled the list
    source: Scores | None  # None for a pin, and for a candidate with no score
    boost: float = 1
    pinned: bool = False


class SeenLimit(NamedTuple):
    """A list may hold so many of these rows."""

    rows: Ints
    most: int


def select(
    rankings: Sequence[Scores],
    request: RequestContext,
    filters: Filters,
    rules: Rules,
    seen: Sequence[SeenLimit],
    reserved: Sequence[tuple[int, Pick]] = (),
) -> list[Pick]:
    """Go down each ranking and take what the limits admit. Once a limit is reached, what it rules
    out becomes ineligible, so that a few rounds fill the list from any depth.

    `reserved` picks go to their positions as pins do, and after those.
    """
    seen = [limit for limit in seen if limit.most < min(request.n, len(limit.rows))]
    if not (rules.boost or rules.pin or rules.at_most or seen or reserved):
        rows, best = rankings[0].best(request.eligible, request.n)
        if len(rows) == request.n or len(rankings) == 1:  # as most lists are: the best, and no more
            return list(map(Pick, rows.tolist(), best.tolist(), repeat(rankings[0])))
    limits, eligible = _Limits(request, rules, seen), request.eligible
    pinned = pinned_rows(request, rules).items()
    pins: dict[int, tuple[int, Pick]] = {}
    for position, pick in (
        *((position, Pick(row, None, None, pinned=True)) for row, position in pinned),
        *reserved,
    ):
        if (
            position <= request.n
            and len(pins) < request.n
            and len(eligible.top(_rows([pick.row]), np.zeros(1), 1).rows)
            and limits.admit(pick.row)
        ):
            pins[pick.row] = position, pick
    picks: list[Pick] = []
    taken, wanted = list(pins), request.n - len(pins)
    factors = [boost.factor for boost in rules.boost]
    reach = max([1, *factors]) / min([1, *factors])
    for scores in rankings:
        while len(picks) < wanted:
            depth = ceil((wanted - len(picks)) * reach)
            ranking = scores.best(
                limits.narrow(eligible.without(_rows(taken)))
                if taken or limits.reached
                else eligible,
                depth,
            )
            values = (
                ranking.scores.tolist() if scores is rankings[0] else [None] * len(ranking.rows)
            )
            found = [
                Pick(row, value, scores)
                for row, value in zip(ranking.rows.tolist(), values, strict=True)
            ]
            if factors:
                order, boosts = boosted(ranking.rows, filters, rules)
                found = [replace(found[at], boost=float(boosts[at])) for at in order.tolist()]
            for pick in found:
                if len(picks) < wanted and limits.admit(pick.row):
                    picks.append(pick)
                    taken.append(pick.row)
            if len(found) < depth:
                break
    for position, pick in sorted(pins.values(), key=lambda pin: pin[0]):
        picks.insert(position - 1, pick)
    return picks


def pinned_rows(request: RequestContext, rules: Rules) -> dict[int, int]:
    """The position of each known product that is pinned, lowest first."""
    if not rules.pin:
        return {}
    pins = sorted(rules.pin, key=lambda pin: pin.position)
    positions: dict[int, int] = {}
    for row, pin in zip(
        request.catalog.rows([pin.item_id for pin in pins]).tolist(), pins, strict=True
    ):
        if row >= 0:
            positions.setdefault(row, pin.position)
    return positions


def boosted(rows: Ints, filters: Filters, rules: Rules) -> tuple[Longs, Doubles]:
    """A new order for ranked rows, and each row's factor. Boosts move places and not scores, so
    that a factor means the same under every strategy."""
    factors = np.ones(len(rows))
    for index, boost in enumerate(rules.boost):
        factors[filters.passing(boost.filter, rows, f"rules.boost[{index}].filter")] *= boost.factor
    return np.lexsort((-factors, np.arange(1, len(rows) + 1) / factors)), factors


class _Limits:
    def __init__(self, request: RequestContext, rules: Rules, seen: Sequence[SeenLimit]) -> None:
        self._request = request
        self._most = {
            attribute_named(request.catalog, name, f"rules.at_most.{name}"): most
            for name, most in rules.at_most.items()
        }
        self._counts: Counter[int] = Counter()
        self._full: list[int] = []  # terms
        self._seen = [(limit.rows, set(limit.rows.tolist())) for limit in seen]
        self._seen_left = [limit.most for limit in seen]

    @property
    def reached(self) -> bool:
        return 0 in self._seen_left

    def admit(self, row: int) -> bool:
        """Count the row against the limits, unless one of them is reached."""
        within = [at for at, (_, rows) in enumerate(self._seen) if row in rows]
        if within and not all(self._seen_left[at] for at in within):
            return False
        if self._most:
            catalog = self._request.catalog
            terms = catalog.item_terms.get(row).tolist()
            if not set(terms).isdisjoint(self._full):
                return False
            for term in terms:
                self._counts[term] += 1
                if self._counts[term] == self._most.get(int(catalog.term_attributes[term])):
                    self._full.append(term)
        for at in within:
            self._seen_left[at] -= 1
        return True

    def narrow(self, eligible: Eligible) -> Eligible:
        for (rows, _), left in zip(self._seen, self._seen_left, strict=True):
            eligible = eligible if left else eligible.without(rows)
        if self._full:
            catalog = self._request.catalog
            allowed = eligible.allowed.copy()
            allowed[catalog.holders(self._full)] = False
            eligible = replace(eligible, allowed=allowed)
        return eligible


def _rows(rows: list[int]) -> Ints:
    return np.array(rows, np.int32)
