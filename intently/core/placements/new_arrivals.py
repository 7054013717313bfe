"""The newest products. Those of unknown age follow: first what the log met lately, then trends."""

from typing import NamedTuple

import numpy as np

from intently.core.catalog.live import LiveCatalog
from intently.core.fields import DAY
from intently.core.kernels import Doubles, Ints
from intently.core.placements.page import Page
from intently.core.row_sets import union
from intently.core.snapshot.models import DAYS_KNOWN, Trends
from intently.core.strategies.eligible import Eligible, Ranking
from intently.core.strategies.reasons import Reason
from intently.core.strategies.scores import Dense, RequestContext
from intently.core.strategies.trending import Trending

# Only what came so shortly before the newest product is called new.
_NEW_FOR = 90 * DAY
# What a log meets in its first week was most likely in the shop before.
_FIRST_DAYS = 7


class _Latecomers(NamedTuple):
    """The items that the log first met after its own beginning."""

    trends: Trends
    within_days: float
    rows: Ints  # the latest first


class NewArrivals(Dense):
    """A known age scores above 1, a latecomer between 0 and 1, and any other item below 0."""

    def __init__(self, request: RequestContext, page: Page) -> None:
        self._catalog, self._padded = request.catalog, page.padded
        self._late = _latecomers(request.catalog, request.models.trends)
        self._trending = Trending(request)

    def of(self, rows: Ints) -> Doubles:
        scores = -1 / (1 + self._trending.of(rows))
        table, created = self._late.trends.table, self._catalog.created
        logged = np.flatnonzero((rows < len(table)) & (scores > -1))
        days = table[rows[logged], DAYS_KNOWN]
        late = days < self._late.within_days
        scores[logged[late]] = 1 - days[late] / self._late.within_days
        dated = np.flatnonzero(rows < len(created))
        dated = dated[created[rows[dated]] > 0]
        scores[dated] = 1 + created[rows[dated]] / DAY
        return scores

    def best(self, eligible: Eligible, n: int) -> Ranking:
        rows = eligible.first_of(self._catalog.newest, n)
        if len(rows) < n:
            rows = union(rows, eligible.first_of(self._late.rows, n))
        if len(rows) < n and self._padded:
            rows = union(rows, self._trending.best(eligible, n).rows)
        return self.best_of(rows, eligible, n)

    def reason(self, row: int) -> Reason:
        created, newest = self._catalog.created, self._catalog.newest
        if row < len(created) and created[row]:
            is_new = created[newest[0]] - created[row] <= _NEW_FOR
        else:
            is_new = self.of(np.array([row], np.int32))[0] > 0
        return Reason("new") if is_new else self._trending.reason(row)


def _latecomers(catalog: LiveCatalog, trends: Trends) -> _Latecomers:
    kept: _Latecomers | None = catalog.cache.get(_Latecomers)
    if kept is None or kept.trends is not trends:
        seen = np.sort(trends.order)
        days = trends.table[seen, DAYS_KNOWN]
        within = float(days.max(initial=0)) - _FIRST_DAYS
        late = np.flatnonzero(days < within)
        rows = seen[late[np.argsort(days[late], kind="stable")]]
        kept = catalog.cache[_Latecomers] = _Latecomers(trends, within, rows)
    return kept
