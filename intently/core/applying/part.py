"""A stretch of a ranking, in the order that boosts give it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress
from math import isnan

import numpy as np

from intently.core.applying.boosts import boosted, hits
from intently.core.applying.in_force import InForce
from intently.core.applying.rule_set import Entry
from intently.core.strategies.eligible import Ranking
from intently.core.strategies.scores import Scores


@dataclass(slots=True)
class Pick:
    row: int
    score: float | None  # None for a pin, and for what only filled the list
    source: Scores | None  # None for a pin, and for a candidate with no score
    boost: float = 1
    pinned: bool = False
    rules: Sequence[Entry] = ()  # its pin, or its boosts and its reserve


class Part:
    """Its first `ranked` rows come from one ranking; boosts may fetch others from below that.

    `test` is one that the ranking's rows have yet to pass.
    """

    def __init__(
        self,
        source: Scores,
        ranking: Ranking,
        rules: InForce,
        popular: int,
        test: Callable[[int], object] | None = None,
    ) -> None:
        self._source, self._ranking, self._rules, self._popular = source, ranking, rules, popular
        self.read, self.ranked, self.test = ranking.rows, len(ranking.rows), test
        self._passed = self._failed = 0
        self._sources: list[Scores] = []  # of the fetched rows
        self._boost()

    def extend(self, source: Scores, fetched: Ranking) -> None:
        self._ranking = self._ranking.then(fetched)
        self.read = np.concatenate((self.read, fetched.rows))
        self._sources += [source] * len(fetched.rows)
        self._boost()

    def sift(self, places: list[int]) -> bool:
        """Test the ranking as far down as bears on these places in `rows`. True if some failed."""
        if not (self.test and places):
            return False
        needed = places[-1] + 1
        if self._rules.boosts:
            # Where many fail, rows that seem to stand too low will move up.
            last = self.boosted.places.item(places[-1]) * (1 + self._failed / (self._passed or 1))
            near = self.boosted.order[: self.boosted.places.searchsorted(last, "right")].tolist()
            needed = max([at for at in near if at < self.ranked], default=-1) + 1
        rows, failed = self._ranking.rows, []
        for at in range(self._passed, self.ranked):
            if self._passed >= needed:
                break
            if self.test(rows.item(at)):
                self._passed += 1
            else:
                failed.append(at)
        if failed:
            kept = np.ones(len(rows), np.bool_)
            kept[failed] = False
            self._ranking = Ranking(rows[kept], self._ranking.scores[kept])
            self.ranked, self._failed = self.ranked - len(failed), self._failed + len(failed)
            self._boost()
        return bool(failed)

    def pick(self, place: int, scored_by: Scores) -> Pick:
        """For a place in `rows`. It has a score only if that comes from `scored_by`."""
        boosts = self._rules.boosts
        at = self.boosted.order.item(place) if boosts else place
        source = self._source if at < self.ranked else self._sources[at - self.ranked]
        score = self._ranking.scores.item(at)
        shown = score if source is scored_by and not isnan(score) else None
        pick = Pick(self.rows.item(place), shown, source)
        if boosts and (factor := self.boosted.factors.item(at)) != 1:
            matching = compress(boosts, self._matched[:, at].tolist())
            pick.boost, pick.rules = factor, [one.entry for one in matching]
        return pick

    def _boost(self) -> None:
        rules, rows = self._rules, self._ranking.rows
        self.rows = rows
        if rules.boosts:
            self._matched = hits(rules.boosts, rows)
            self.boosted = boosted(rows, self._matched, rules, self.ranked, self._popular)
            self.rows = rows.take(self.boosted.order)
