"""ContentPop (Jannach et al.): score(u, i) = r_i · sim(u, i), where r is PopRank and sim is the
mean, over the features, of the share of u's training events that have i's value."""

import numpy as np

from intently.core.kernels import NO_ROWS, NO_SCORES, Doubles, Ints
from intently.core.row_sets import union
from intently.core.snapshot.models import ITEM, PURCHASES, VIEWS
from intently.core.strategies.eligible import Eligible, Ranking
from intently.core.strategies.evidence import same_features
from intently.core.strategies.feature_values import FeatureValues
from intently.core.strategies.matches import Matches
from intently.core.strategies.poprank import PopRank
from intently.core.strategies.reasons import Reason
from intently.core.strategies.scores import Dense, RequestContext

# So many items with one of the visitor's values are scored before any is ruled out.
_FIRST_READ, _READ_A_PLACE = 3000, 5
_GROWTH = 8


def contentpop(request: RequestContext) -> Dense:
    events = request.profile.tallies[:, VIEWS] + request.profile.tallies[:, PURCHASES]
    return ContentPop(request, events / events.sum()) if events.any() else PopRank(request)


class ContentPop(Dense):
    def __init__(self, request: RequestContext, shares: Doubles) -> None:
        items, features = (
            request.profile.tallies[:, ITEM].astype(np.int32),
            request.options.features,
        )
        self._request, self._items = request, items[shares > 0]
        self._popularity = PopRank(request)
        self._values = FeatureValues(request.catalog, features, items, shares / len(features))
        self._read, self._scored = 0, (NO_ROWS, NO_SCORES)  # of so many of the most popular

    def of(self, rows: Ints) -> Doubles:
        return self._popularity.of(rows) * self._values.agreement(rows, self._values.weights)

    def best(self, eligible: Eligible, n: int) -> Ranking:
        """No item scores above its popularity, so the most popular ones rule out most others."""
        popular, share = eligible.catalog.index.popular, self._values.share
        wanted = int((_FIRST_READ + _READ_A_PLACE * n) / share) if share else popular
        while True:
            if (wanted := min(wanted, popular)) > self._read:
                rows, similarities = self._values.leading(wanted)
                self._read, self._scored = wanted, (rows, self._popularity.of(rows) * similarities)
            ranking = eligible.top(*self._scored, n)
            if self._read == popular or not n:
                break
            if len(ranking.rows) < n:
                wanted = _GROWTH * self._read
            elif (wanted := self._more_popular_than(ranking.scores.item(-1))) <= self._read:
                break
        if len(ranking.rows) < n:  # the others score 0
            return self.best_of(union(ranking.rows, eligible.most_popular(n)), eligible, n)
        return ranking

    def best_among(self, matches: Matches, eligible: Eligible, by_trend: Ints) -> Ranking:
        if matches.are_new:
            return Ranking(by_trend, np.zeros(len(by_trend)))
        return super().best_among(matches, eligible, by_trend)

    def reason(self, row: int) -> Reason:
        request = self._request
        alike = same_features(request.catalog, row, self._items, request.options.features)
        return alike or self._popularity.reason(row)

    def _more_popular_than(self, score: float) -> int:
        rising = self._request.models.popularity[::-1]
        return len(rising) - int(rising.searchsorted(int(score), "right"))
