"""Popularity that fades with time, in which a purchase counts for more than a view."""

import numpy as np

from intently.core.kernels import Doubles, FloatTable, Ints, kernel
from intently.core.row_sets import union
from intently.core.snapshot.models import TREND, Models
from intently.core.strategies.eligible import Eligible, Ranking
from intently.core.strategies.matches import Matches
from intently.core.strategies.reasons import Reason
from intently.core.strategies.scores import Dense, RequestContext, Sparse

_POPULAR, _IN_CATALOG = Reason("trending"), Reason("in_catalog")


def plain_reason(models: Models, row: int, least_trend: float = 1) -> Reason:
    """For an item of which nothing more can be claimed. It is called popular if it has more than
    one event and a trend above `least_trend`, where 1 is an average item's."""
    trends = models.trends.trend
    is_trending = row < len(trends) and trends.item(row) > least_trend * models.trends.average
    return _POPULAR if is_trending and models.popularity.item(row) > 1 else _IN_CATALOG


class Trending(Dense):
    def __init__(self, request: RequestContext) -> None:
        self._models, self._trends = request.models, request.models.trends

    def of(self, rows: Ints) -> Doubles:
        return _trend(rows, self._trends.table)

    def best(self, eligible: Eligible, n: int) -> Ranking:
        return self.best_of(self.leaders(eligible, n), eligible, n)

    def leaders(self, eligible: Eligible, n: int) -> Ints:
        """Rows among which are the n best."""
        if eligible.by_trend is not None:
            return eligible.first_of(eligible.by_trend, n)
        rows = eligible.first_of(self._trends.order, n)
        # Items with no trend at all follow by popularity.
        return union(rows, eligible.most_popular(n)) if len(rows) < n else rows

    def best_among(self, matches: Matches, eligible: Eligible, by_trend: Ints) -> Ranking:
        return Ranking(by_trend, self.of(by_trend))

    def reason(self, row: int) -> Reason:
        return plain_reason(self._models, row, least_trend=0)


class ThenTrending(Dense):
    """Positive scores for some items, and the others below them by their trend."""

    def __init__(self, request: RequestContext, first: Sparse) -> None:
        self._first = first
        self._trending, self._table = Trending(request), request.models.trends.table

    def of(self, rows: Ints) -> Doubles:
        return self._first.over(rows, _below_zero(rows, self._table))

    def best(self, eligible: Eligible, n: int) -> Ranking:
        ranking = self._first.best(eligible, n)
        if missing := n - len(ranking.rows):
            rest = eligible.without(ranking.rows)
            rows = self._trending.leaders(rest, missing)
            return ranking.then(rest.top(rows, _below_zero(rows, self._table), missing))
        return ranking

    def best_among(self, matches: Matches, eligible: Eligible, by_trend: Ints) -> Ranking:
        n = len(by_trend)
        ranking = eligible.top_among(self._first.rows, self._first.scores, matches, n)
        if found := len(ranking.rows):
            by_trend = eligible.without(ranking.rows).first_of(by_trend, n - found)
        return ranking.then(Ranking(by_trend, _below_zero(by_trend, self._table)))

    def reason(self, row: int) -> Reason:
        return (self._first if row in self._first.rows else self._trending).reason(row)


@kernel
def _trend(rows: Ints, table: FloatTable) -> Doubles:
    scores = np.zeros(len(rows))
    for index, row in enumerate(rows):
        if row < len(table):
            scores[index] = table[row, TREND]
    return scores


@kernel
def _below_zero(rows: Ints, table: FloatTable) -> Doubles:
    return -1 / (1 + _trend(rows, table))
