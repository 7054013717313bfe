"""A costly test, put only to those rows of a ranking that a list would take."""

from collections.abc import Callable

import numpy as np

from intently.core.applying.in_force import InForce
from intently.core.strategies.eligible import Ranking


class Sieve:
    def __init__(self, test: Callable[[int], object], rules: InForce, popular: int) -> None:
        self._test, self._rules, self._popular = test, rules, popular
        self._passed: set[int] = set()
        self._failed = 0

    def sifted(self, ranking: Ranking, listed: list[int]) -> Ranking | None:
        """Test the rows at these places. The ranking less those that failed, or None if none did.

        Failures are rare. Once there is one, more may follow and shift the places, so then every
        row is tested that stands before one that might be listed.
        """
        if not listed:
            return None
        rows, tested = ranking.rows.tolist(), listed
        failed: list[int] = []
        needed = len(rows)
        if self._failed:
            if self._rules.boosts:
                places = self._rules.boosted(ranking.rows, self._popular).places
                shift = 1 + self._failed / (len(self._passed) or 1)
                tested = np.flatnonzero(places <= places.item(listed[-1]) * shift).tolist()
            needed, tested = max(tested) + 1, list(range(len(rows)))
        for at in tested:
            if at < needed + len(failed) and rows[at] not in self._passed:
                if self._test(rows[at]):
                    self._passed.add(rows[at])
                else:
                    failed.append(at)
        if not failed:
            return None
        self._failed += len(failed)
        kept = np.delete(np.arange(len(rows)), failed)
        return Ranking(ranking.rows[kept], ranking.scores[kept])
