"""From scores to a list, under the shop's rules and the limit on seen items."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from math import ceil

import numpy as np

from intently.app.catalog.filters import Filters
from intently.app.kernels import Doubles, Ints, Longs
from intently.app.merchandising import Rules
from intently.app.strategies.eligible import Eligible
from intently.app.strategies.scores import Ask, Scores


@dataclass(slots=True)
class Pick:
    row: int
    score: float | None  # None for a pin, and for what only filled the list
    source: Scores | None  # None for a pin, and for a candidate with no score
    boost: float = 1
    pinned: bool = False


def select(
    rankings: Sequence[Scores], ask: Ask, filters: Filters, rules: Rules, max_seen: int | None
) -> list[Pick]:
    """Go down each ranking and take what the limits admit. Once a limit is reached, what it rules
    out becomes ineligible, so that a few rounds fill the list from any depth."""
    if not (rules.boost or rules.pin or rules.at_most) and (max_seen is None or max_seen >= ask.n):
        rows, best = rankings[0].best(ask.eligible, ask.n)
        if len(rows) == ask.n or len(rankings) == 1:  # as most lists are: the best, and no more
            return list(map(Pick, rows.tolist(), best.tolist(), repeat(rankings[0])))
    limits, eligible = _Limits(ask, filters, rules, max_seen), ask.eligible
    pins = {}
    for row, position in pinned_rows(ask, rules).items():
        if (
            position <= ask.n
            and len(eligible.top(_rows([row]), np.zeros(1), 1).rows)
            and limits.admit(row)
        ):
            pins[row] = position
    picks: list[Pick] = []
    taken, wanted = list(pins), ask.n - len(pins)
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
    for row, position in pins.items():
        picks.insert(position - 1, Pick(row, None, None, pinned=True))
    return picks


def pinned_rows(ask: Ask, rules: Rules) -> dict[int, int]:
    """The position of each known product that is pinned, lowest first."""
    if not rules.pin:
        return {}
    pins = sorted(rules.pin, key=lambda pin: pin.position)
    positions: dict[int, int] = {}
    for row, pin in zip(ask.shelf.rows([pin.item_id for pin in pins]).tolist(), pins, strict=True):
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
    def __init__(self, ask: Ask, filters: Filters, rules: Rules, max_seen: int | None) -> None:
        self._ask = ask
        self._most = {
            filters.attribute(name, f"rules.at_most.{name}"): most
            for name, most in rules.at_most.items()
        }
        self._counts: Counter[int] = Counter()
        self._full: list[int] = []  # terms
        # With 0, seen items are ineligible already.
        limited = max_seen is not None and max_seen < ask.n and ask.max_seen != 0
        self._seen = set(ask.profile.touched.tolist()) if limited else set()
        self._seen_left = max_seen or 0

    @property
    def reached(self) -> bool:
        return bool(self._seen) and not self._seen_left

    def admit(self, row: int) -> bool:
        """Count the row against the limits, unless one of them is reached."""
        seen = row in self._seen
        if seen and not self._seen_left:
            return False
        if self._most:
            shelf = self._ask.shelf
            terms = shelf.item_terms.get(row).tolist()
            if not set(terms).isdisjoint(self._full):
                return False
            for term in terms:
                self._counts[term] += 1
                if self._counts[term] == self._most.get(int(shelf.term_attributes[term])):
                    self._full.append(term)
        self._seen_left -= seen
        return True

    def narrow(self, eligible: Eligible) -> Eligible:
        if self.reached:
            eligible = eligible.without(self._ask.profile.touched)
        if self._full:
            shelf = self._ask.shelf
            allowed = eligible.allowed.copy()
            allowed[shelf.holders(self._full)] = False
            eligible = replace(eligible, allowed=allowed)
        return eligible


def _rows(rows: list[int]) -> Ints:
    return np.array(rows, np.int32)
