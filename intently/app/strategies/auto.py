"""The default: gather candidates from every source, and order them as this shop's data taught."""

import numpy as np

from intently.app.kernels import NO_ROWS, NO_SCORES, Doubles, FloatTable, Ints
from intently.app.ranking.attribution import losses
from intently.app.ranking.features import features
from intently.app.ranking.pool import Pool, Source
from intently.app.ranking.trees import scores_of
from intently.app.strategies.auto_reasons import reason_for
from intently.app.strategies.ease import ease_from
from intently.app.strategies.eligible import Eligible, Ranking
from intently.app.strategies.fch import fch_star
from intently.app.strategies.reasons import Reason
from intently.app.strategies.scores import Ask, Dense
from intently.app.strategies.sknn import sknn_from

NEW_CANDIDATES = 120
OWN_CANDIDATES = 80


class Auto(Dense):
    def __init__(self, ask: Ask) -> None:
        if ask.models.screened:
            ask = ask.of(ask.models.for_auto)
        self._ask = ask
        self._scored = NO_ROWS, NO_SCORES
        models, profile = ask.models, ask.profile
        found = {
            Source.SKNN: sknn_from(models.sessions, *profile.interests),
            Source.EASE_NOW: ease_from(models.ease, *profile.now),
            Source.EASE_PAST: ease_from(models.ease, *profile.past),
            Source.FCH: fch_star(ask.unconstrained()),
        }
        sources = {source: (scores.rows, scores.scores) for source, scores in found.items()}
        self.pool = Pool(models, ask.shelf, profile, sources)

    def candidates(self, eligible: Eligible, n: int) -> Ints:
        """The most promising by the fixed blend: enough new ones to fill the list alone."""
        pool, own = self.pool, self.pool.own_count
        wanted = max(NEW_CANDIDATES, n)
        seen = eligible.top(pool.rows[:own], pool.blend[:own], max(OWN_CANDIDATES, n)).rows
        new = eligible.top(pool.rows[own:], pool.blend[own:], wanted).rows
        if missing := wanted - len(new):
            others = eligible.without(pool.rows).first_of(eligible.shelf.order, missing)
            return np.concatenate((seen, new, others))
        return np.concatenate((seen, new))

    def features(self, rows: Ints) -> FloatTable:
        return features(self._ask.models, self._ask.shelf, self._ask.profile, self.pool, rows)

    def of(self, rows: Ints) -> Doubles:
        return scores_of(self._ask.models.ranker, self.features(rows))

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
            self._ask, row, losses(table, self._ask.models.ranker, self.pool.best_trend)
        )
