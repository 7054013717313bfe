"""The default: gather candidates from every source, and order them as this shop's data taught."""

import numpy as np

from intently.core.auto.attribution import losses
from intently.core.auto.candidates import Candidates, Source
from intently.core.auto.explain import reason_for
from intently.core.auto.features import features
from intently.core.auto.ranker import scores_of
from intently.core.kernels import NO_ROWS, NO_SCORES, Doubles, FloatTable, Ints
from intently.core.strategies.ease import ease_from
from intently.core.strategies.eligible import Eligible, Ranking
from intently.core.strategies.fch import fch_star
from intently.core.strategies.reasons import Reason
from intently.core.strategies.scores import Dense, RequestContext
from intently.core.strategies.sknn import sknn_from

NEW_CANDIDATES = 120
OWN_CANDIDATES = 80


class Auto(Dense):
    def __init__(self, request: RequestContext) -> None:
        if request.models.screened:
            request = request.of(request.models.for_auto)
        self._request = request
        self._scored = NO_ROWS, NO_SCORES
        models, profile = request.models, request.profile
        found = {
            Source.SKNN: sknn_from(models.sessions, *profile.interests),
            Source.EASE_NOW: ease_from(models.ease, *profile.now),
            Source.EASE_PAST: ease_from(models.ease, *profile.past),
            Source.FCH: fch_star(request.unconstrained()),
        }
        sources = {source: (scores.rows, scores.scores) for source, scores in found.items()}
        self.pool = Candidates(models, request.catalog, profile, sources)

    def candidates(self, eligible: Eligible, n: int) -> Ints:
        """The most promising by the fixed blend: enough new ones to fill the list alone."""
        pool, own = self.pool, self.pool.own_count
        wanted = max(NEW_CANDIDATES, n)
        seen = eligible.top(pool.rows[:own], pool.blend[:own], max(OWN_CANDIDATES, n)).rows
        new = eligible.top(pool.rows[own:], pool.blend[own:], wanted).rows
        if missing := wanted - len(new):
            others = eligible.without(pool.rows).first_of(eligible.catalog.order, missing)
            return np.concatenate((seen, new, others))
        return np.concatenate((seen, new))

    def features(self, rows: Ints) -> FloatTable:
        return features(
            self._request.models, self._request.catalog, self._request.profile, self.pool, rows
        )

    def of(self, rows: Ints) -> Doubles:
        return scores_of(self._request.models.ranker, self.features(rows))

    def best(self, eligible: Eligible, n: int) -> Ranking:
        ranking = eligible.top(*self._scored, n)
        if len(ranking.rows) < n:  # nothing is gathered yet, or the rules have used it up
            rows = self.candidates(eligible, n)
            self._scored = rows, self.of(rows)
            ranking = eligible.top(*self._scored, n)
        return ranking

    def reason(self, row: int) -> Reason:
        table = self.features(np.array([row], np.int32))
        return reason_for(
            self._request, row, losses(table, self._request.models.ranker, self.pool.best_trend)
        )
