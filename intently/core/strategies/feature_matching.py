"""FeatureMatching (Jannach et al.): items that share more features with the short-term profile
come first, and items that share equally many keep the base strategy's order."""

from collections.abc import Callable

import numpy as np

from intently.core.events import Kind
from intently.core.kernels import Ints
from intently.core.snapshot.models import ITEM, PURCHASES, VIEWS
from intently.core.strategies.eligible import NOTHING, Eligible, Ranking
from intently.core.strategies.evidence import same_features
from intently.core.strategies.feature_values import FeatureValues
from intently.core.strategies.matches import Matches
from intently.core.strategies.reasons import Reason, own_reason
from intently.core.strategies.scores import RequestContext, Scores, Sparse, Strategy

_FEW = 500  # items of a rule, which cost less to compare one by one than the tiers do to search


def feature_matching(base: Strategy) -> Strategy:
    return lambda request: FeatureMatching(request, base(request))


class FeatureMatching(Scores):
    """Exact, yet the base scores only the tiers that the list reaches."""

    def __init__(self, request: RequestContext, base: Scores) -> None:
        items = _profile_items(request)
        self._profile = FeatureValues(
            request.catalog, request.options.features, items, np.ones(len(items))
        )
        self._request, self._items, self._base = request, items, base
        self._tiers: dict[int, Ints] = {}
        self.threshold = base.threshold

    def best(self, eligible: Eligible, n: int) -> Ranking:
        if isinstance(self._base, Sparse):
            return self.best_of(self._base.rows, eligible, n)
        ranking = self._by_tier(self._tier, 1, eligible, n)
        if len(ranking.rows) == n:
            return ranking
        # Every eligible item with a match is listed, so whatever is left matches nothing.
        rest = self._base.best(eligible.without(ranking.rows), n - len(ranking.rows)).rows
        return ranking.then(Ranking(rest, np.zeros(len(rest))))

    def best_of(self, rows: Ints, eligible: Eligible, n: int) -> Ranking:
        matches = self._profile.matches(rows)
        return self._by_tier(lambda tier: rows[matches == tier], 0, eligible, n)

    def best_among(self, matches: Matches, eligible: Eligible, by_trend: Ints) -> Ranking:
        if isinstance(self._base, Sparse):
            rows = self._base.rows
            return self.best_of(rows[matches.of(rows)], eligible, len(by_trend))
        if len(matches.by_trend) <= _FEW:
            return self.best_of(matches.by_trend, eligible, len(by_trend))
        return super().best_among(matches, eligible, by_trend)

    def reason(self, row: int) -> Reason:
        request = self._request
        if row in self._items and self._profile.matches(np.array([row], np.int32)).any():
            return own_reason(request.profile, row) or self._base.reason(row)
        return same_features(
            request.catalog, row, self._items, request.options.features
        ) or self._base.reason(row)

    def _tier(self, matches: int) -> Ints:
        """Rules may read a tier several times."""
        if matches not in self._tiers:
            self._tiers[matches] = self._profile.with_matches(matches)
        return self._tiers[matches]

    def _by_tier(
        self, rows_of: Callable[[int], Ints], lowest: int, eligible: Eligible, n: int
    ) -> Ranking:
        ranking, tier = NOTHING, self._profile.most_matches
        while tier >= lowest and len(ranking.rows) < n:
            if len(rows := rows_of(tier)):
                best = self._base.best_of(rows, eligible, n - len(ranking.rows)).rows
                ranking = ranking.then(Ranking(best, np.full(len(best), float(tier))))
            tier -= 1
        return ranking


def _profile_items(request: RequestContext) -> Ints:
    if request.options.profile == "context":
        return request.profile.context(request.options.p)
    tallies = request.profile.tallies
    earlier = tallies[tallies[:, VIEWS] + tallies[:, PURCHASES] > 0, ITEM]
    return np.union1d(earlier, request.profile.things(Kind.VIEW, Kind.PURCHASE)).astype(np.int32)
