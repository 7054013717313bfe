"""ContentPop (Jannach et al.): score(u, i) = r_i · sim(u, i), where r is PopRank and sim is the
mean, over the features, of the share of u's training events that have i's value."""

from bisect import bisect_left
from operator import neg

import numpy as np

from intently.core.kernels import Doubles, Ints
from intently.core.snapshot.models import ITEM, PURCHASES, VIEWS
from intently.core.strategies.eligible import Eligible, Ranking
from intently.core.strategies.evidence import same_features
from intently.core.strategies.feature_values import FeatureValues
from intently.core.strategies.poprank import PopRank
from intently.core.strategies.reasons import Reason
from intently.core.strategies.scores import Dense, RequestContext

_FIRST_READ = 8  # times the list's length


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

    def of(self, rows: Ints) -> Doubles:
        return self._popularity.of(rows) * self._values.agreement(rows, self._values.weights)

    def best(self, eligible: Eligible, n: int) -> Ranking:
        """No item scores above its popularity, so the most popular ones rule out most others."""
        ranking = self.best_of(eligible.most_popular(read := _FIRST_READ * n), eligible, n)
        bar = ranking.scores[-1] if len(ranking.rows) else 0
        rivals = bisect_left(self._request.models.popularity, -bar, key=neg)
        if rivals <= read:
            return ranking
        return self.best_of(eligible.most_popular(rivals), eligible, n)

    def reason(self, row: int) -> Reason:
        request = self._request
        alike = same_features(request.catalog, row, self._items, request.options.features)
        return alike or self._popularity.reason(row)
