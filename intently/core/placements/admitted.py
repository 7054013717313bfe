"""A ranking less the items that fail a test which is too costly to put to every item."""

from collections.abc import Callable
from itertools import islice

from intently.core.kernels import Ints
from intently.core.strategies.eligible import Eligible, Ranking
from intently.core.strategies.matches import Matches
from intently.core.strategies.reasons import Reason
from intently.core.strategies.scores import Scores

_MOST_TESTED = 300  # beyond the list's length, so that a request's cost has a bound


class Admitted(Scores):
    """`narrowed` is like `scores.best`, and may rule out many failing items at once. It is called
    only for long stretches of the ranking."""

    def __init__(
        self,
        scores: Scores,
        admits: Callable[[int], object],
        narrowed: Callable[[Eligible, int], Ranking] | None = None,
    ) -> None:
        self._scores, self._admits, self._narrowed = scores, admits, narrowed or scores.best
        self.test = admits

    def untested(self, eligible: Eligible, n: int) -> Ranking:
        return self._narrowed(eligible, n)

    def best(self, eligible: Eligible, n: int) -> Ranking:
        ranking = self._scores.best(eligible, 3 * n)
        found = self._first(ranking, n)
        if (missing := n - len(found.rows)) and len(ranking.rows) == 3 * n:
            rest = self._narrowed(eligible.without(ranking.rows), _MOST_TESTED)
            return found.then(self._first(rest, missing))
        return found

    def best_of(self, rows: Ints, eligible: Eligible, n: int) -> Ranking:
        rows, scores = self._scores.best_of(rows, eligible, min(len(rows), n + _MOST_TESTED))
        found = self._first(Ranking(rows[:_MOST_TESTED], scores[:_MOST_TESTED]), n)
        # Nobody looks at the far end of many candidates, so those keep their order untested.
        rest = slice(_MOST_TESTED, _MOST_TESTED + n - len(found.rows))
        return found.then(Ranking(rows[rest], scores[rest]))

    def best_among(self, matches: Matches, eligible: Eligible, by_trend: Ints) -> Ranking:
        found = self._scores.best_among(matches, eligible, by_trend)
        if all(map(self._admits, found.rows.tolist())):  # as is usual
            return found
        return super().best_among(matches, eligible, by_trend)

    def reason(self, row: int) -> Reason:
        return self._scores.reason(row)

    def _first(self, ranking: Ranking, n: int) -> Ranking:
        passing = (at for at, row in enumerate(ranking.rows.tolist()) if self._admits(row))
        places = list(islice(passing, n))
        return Ranking(ranking.rows[places], ranking.scores[places])
