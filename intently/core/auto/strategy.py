"""Gather candidates from every source, and order the most promising with the ranker."""

import numpy as np

from intently.core.auto.candidates import places_of
from intently.core.auto.explain import reason_for
from intently.core.auto.layout import current_layout
from intently.core.auto.parts import Batch
from intently.core.auto.ranker import resolved, scores_of
from intently.core.kernels import NO_ROWS, NO_SCORES, Doubles, FloatTable, Ints
from intently.core.strategies.eligible import NOTHING, Eligible, Ranking
from intently.core.strategies.reasons import Reason
from intently.core.strategies.scores import Dense, RequestContext

NEW_CANDIDATES = 120
OWN_CANDIDATES = 80


class Auto(Dense):
    def __init__(self, request: RequestContext) -> None:
        if request.models.screened:
            request = request.of(request.models.for_auto)
        self._request, self._layout = request, current_layout()
        self._trees = resolved(request.models.ranker)
        self._scored = NO_ROWS, NO_SCORES
        self.candidates = self._layout.sources.gather(request)

    def shortlist(self, eligible: Eligible, n: int) -> Ints:
        """The most promising by the fixed blend: enough new ones to fill the list alone."""
        rows, blend = self.candidates.rows, self.candidates.blend
        own, wanted = len(self._request.profile.touched), max(NEW_CANDIDATES, n)
        seen = eligible.top(rows[:own], blend[:own], max(OWN_CANDIDATES, n)).rows
        new = eligible.top(rows[own:], blend[own:], wanted).rows
        if missing := wanted - len(new):
            others = eligible.without(rows).first_of(eligible.catalog.order, missing)
            return np.concatenate((seen, new, others))
        return np.concatenate((seen, new))

    def features(self, rows: Ints) -> FloatTable:
        """[feature, row]"""
        places = places_of(self._request, self.candidates, rows)
        return self._layout.table(Batch(self._request, self.candidates, rows, places))

    def of(self, rows: Ints) -> Doubles:
        return scores_of(self._trees, self.features(rows))

    def best(self, eligible: Eligible, n: int) -> Ranking:
        ranking = eligible.top(*self._scored, n) if len(self._scored[0]) else NOTHING
        if len(ranking.rows) < n:  # nothing is scored yet, or the rules have used it up
            rows = self.shortlist(eligible, n)
            self._scored = rows, self.of(rows)
            ranking = eligible.top(*self._scored, n)
        return ranking

    def reason(self, row: int) -> Reason:
        features = self.features(np.array([row], np.int32))[:, 0]
        return reason_for(self._request, row, features, self._trees)
