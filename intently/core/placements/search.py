"""The matches of a query. Those that match equally well are in `auto`'s order for the visitor."""

import numpy as np

from intently.core.auto.strategy import Auto
from intently.core.catalog.text.index import text_index
from intently.core.catalog.text.search import matches
from intently.core.kernels import Ints
from intently.core.placements.page import Page
from intently.core.row_sets import among
from intently.core.strategies.eligible import NOTHING, Eligible, Ranking
from intently.core.strategies.matches import Matches
from intently.core.strategies.reasons import Reason
from intently.core.strategies.scores import RequestContext, Scores

_RANKED = 200  # of the best matches, beside those that `auto` suggests for the visitor anyway
# So much that taste orders equal matches, and seldom lifts a partial match above a whole one.
_RELEVANCE_WEIGHT = 20


class Search(Scores):
    def __init__(self, request: RequestContext, page: Page) -> None:
        self._auto, self._query = Auto(request), page.query
        self._rows, self._relevance = matches(text_index(request.catalog), page.query)

    def best(self, eligible: Eligible, n: int) -> Ranking:
        best = eligible.top(self._rows, self._relevance, max(n, _RANKED)).rows
        return self.best_of(np.concatenate((best, self._auto.candidates.rows)), eligible, n)

    def best_of(self, rows: Ints, eligible: Eligible, n: int) -> Ranking:
        wanted = among(self._rows, rows)
        if not wanted.any():
            return NOTHING
        rows, relevance = self._rows[wanted], self._relevance[wanted]
        return eligible.top(rows, self._auto.of(rows) + _RELEVANCE_WEIGHT * np.log(relevance), n)

    def best_among(self, matches: Matches, eligible: Eligible, by_trend: Ints) -> Ranking:
        if not matches.of(self._rows).any():  # as is usual for a rule about a few items
            return NOTHING
        return super().best_among(matches, eligible, by_trend)

    def reason(self, row: int) -> Reason:
        return Reason("matches", None, (self._query,))
