"""FeatureMatching (Jannach et al.): items that share more features with the short-term profile
come first, and items that share equally many keep the base strategy's order."""

import numpy as np

from intently.core.events import Kind
from intently.core.kernels import Doubles, Ints
from intently.core.row_sets import among, union
from intently.core.snapshot.models import ITEM, PURCHASES, VIEWS
from intently.core.strategies.eligible import NOTHING, Eligible, Ranking
from intently.core.strategies.evidence import same_features
from intently.core.strategies.feature_values import FeatureValues
from intently.core.strategies.matches import Matches
from intently.core.strategies.reasons import Reason, own_reason
from intently.core.strategies.scores import Base, Dense, RequestContext, Scores, Sparse, Strategy

# Items with a match are scored all at once, and not tier by tier, if there are so few for each
# place of a ranking, or so few among a rule's items.
_FEW_A_PLACE, _MOST_AT_ONCE = 5, 1000
_COMMON = 0.05  # a tier with more of the catalog is found sooner by going down the base's ranking


def feature_matching(base: Base) -> Strategy:
    def strategy(request: RequestContext) -> Scores:
        if isinstance(scores := base(request), Sparse):
            return _OverSparse(request, scores)
        return _OverDense(request, scores)

    return strategy


class FeatureMatching(Scores):
    def __init__(self, request: RequestContext, base: Dense | Sparse) -> None:
        items = _profile_items(request)
        self._profile = FeatureValues(
            request.catalog, request.options.features, items, np.ones(len(items))
        )
        self._request, self._items, self._base = request, items, base
        self.threshold = base.threshold

    def reason(self, row: int) -> Reason:
        request = self._request
        if row in self._items and self._profile.matches(np.array([row], np.int32)).any():
            return own_reason(request.profile, row) or self._base.reason(row)
        return same_features(
            request.catalog, row, self._items, request.options.features
        ) or self._base.reason(row)

    def _by_tier(self, rows: Ints, scores: Doubles, eligible: Eligible, n: int) -> Ranking:
        return eligible.top(rows, scores, n, self._profile.matches(rows))


class _OverSparse(FeatureMatching):
    _base: Sparse

    def best(self, eligible: Eligible, n: int) -> Ranking:
        return self._by_tier(self._base.rows, self._base.scores, eligible, n)

    def best_of(self, rows: Ints, eligible: Eligible, n: int) -> Ranking:
        wanted = among(self._base.rows, rows)
        return self._by_tier(self._base.rows[wanted], self._base.scores[wanted], eligible, n)

    def best_among(self, matches: Matches, eligible: Eligible, by_trend: Ints) -> Ranking:
        found = matches.among(self._base.rows, self._base.scores)
        return self._by_tier(*found, eligible, len(by_trend)) if found else NOTHING


class _OverDense(FeatureMatching):
    """Exact, yet the base scores only the tiers that the list reaches."""

    _base: Dense

    def best(self, eligible: Eligible, n: int) -> Ranking:
        base, profile = self._base, self._profile
        if profile.holders <= _FEW_A_PLACE * n:
            rows, matches = profile.with_matches(1, profile.count, eligible.allowed)
            ranking = eligible.top(rows, base.of(rows), n, matches)
            tiers = range(1)
        else:
            ranking, tiers = NOTHING, range(profile.most_matches, -1, -1)
        for tier in tiers:
            if not (missing := n - len(ranking.rows)):
                break
            # By now every eligible item of a higher tier is listed.
            if not tier:
                rows = base.best(eligible.without(ranking.rows), missing).rows
            elif tier == 1 and profile.share > _COMMON:
                holding = eligible.within(profile.with_any(eligible.allowed, ranking.rows))
                rows = base.best(holding, missing).rows
            else:
                rows, _ = profile.with_matches(tier, tier, eligible.allowed)
                rows = base.best_of(rows, eligible, missing).rows
            ranking = ranking.then_tied(rows, float(tier))
        return ranking

    def best_of(self, rows: Ints, eligible: Eligible, n: int) -> Ranking:
        return self._by_tier(rows, self._base.of(rows), eligible, n)

    def best_among(self, matches: Matches, eligible: Eligible, by_trend: Ints) -> Ranking:
        if len(matches.by_trend) == 1:
            return Ranking(by_trend, self._profile.matches(by_trend))
        if matches.are_few:
            return self.best_of(matches.by_trend, eligible, len(by_trend))
        base, profile = self._base, self._profile
        rows, tiers = profile.with_matches(1, profile.count, matches.mask, matches.terms)
        if len(rows) > _MOST_AT_ONCE:
            return super().best_among(matches, eligible, by_trend)
        ranking = eligible.top(rows, base.of(rows), len(by_trend), tiers)
        if missing := len(by_trend) - len(ranking.rows):
            rest = eligible.without(ranking.rows)
            rows = base.best_among(matches, rest, rest.first_of(matches.by_trend, missing)).rows
            return ranking.then_tied(rows, 0.0)
        return ranking


def _profile_items(request: RequestContext) -> Ints:
    if request.options.profile == "context":
        return request.profile.context(request.options.p)
    tallies = request.profile.tallies
    earlier = tallies[tallies[:, VIEWS] + tallies[:, PURCHASES] > 0, ITEM]
    latest = request.profile.things(Kind.VIEW, Kind.PURCHASE)
    return np.sort(union(earlier.astype(np.int32), latest))
