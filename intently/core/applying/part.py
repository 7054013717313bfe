"""A stretch of a ranking that has been read for a list, and an item that the list took."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from intently.core.applying.boosts import boosted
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

    `test` is one that the ranking's rows have yet to pass. `read` keeps those that failed it.
    """

    def __init__(
        self, source: Scores, ranking: Ranking, test: Callable[[int], object] | None = None
    ) -> None:
        self.ranking, self.read, self.test = ranking, ranking.rows, test
        self.ranked = len(ranking.rows)
        self.sources = [source] * self.ranked  # beside the ranking's rows
        self._passed: set[int] = set()
        self._failed = 0

    def extend(self, source: Scores, fetched: Ranking) -> None:
        self.ranking = self.ranking.then(fetched)
        self.read = self.ranking.rows
        self.sources += [source] * len(fetched.rows)

    def sift(self, listed: list[int], rules: InForce, popular: int) -> bool:
        """Test the rows at these places of the ranking. True if some failed, and are gone.

        Failures are rare. Once there is one, more may follow and shift the places, so then every
        row is tested that stands before one that might be listed.
        """
        if not (self.test and listed):
            return False
        rows, tested = self.ranking.rows.tolist(), listed
        failed: list[int] = []
        needed = len(rows)
        if self._failed:
            if rules.boosts:
                places = boosted(self.ranking.rows, rules, self.ranked, popular).places
                shift = 1 + self._failed / (len(self._passed) or 1)
                tested = np.flatnonzero(places <= places.item(listed[-1]) * shift).tolist()
            needed = max([at for at in tested if at < self.ranked], default=-1) + 1
            tested = list(range(self.ranked))
        for at in tested:
            if at < min(self.ranked, needed + len(failed)) and rows[at] not in self._passed:
                if self.test(rows[at]):
                    self._passed.add(rows[at])
                else:
                    failed.append(at)
        if failed:
            kept = np.delete(np.arange(len(rows)), failed)
            self.ranking = Ranking(self.ranking.rows[kept], self.ranking.scores[kept])
            del self.sources[: len(failed)]  # the ranked rows have one source
            self.ranked, self._failed = self.ranked - len(failed), self._failed + len(failed)
        return bool(failed)
