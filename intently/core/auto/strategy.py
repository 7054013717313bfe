"""Gather candidates from every source, and order the most promising with the ranker."""

from collections.abc import Collection, Sequence
from functools import cached_property

import numpy as np

from intently.core.auto.explain import reasons_for
from intently.core.auto.layout import current_layout
from intently.core.auto.new_items import Loans, is_hardly_shown, loans, raise_scores
from intently.core.auto.parts import Batch, Candidates
from intently.core.auto.ranker import resolved, scores_of
from intently.core.auto.repurchases import not_due
from intently.core.auto.sources.text import RESEMBLANCE, unlearned_lifts
from intently.core.events import digest
from intently.core.kernels import NO_ROWS, NO_SCORES, Doubles, FloatTable, Ints
from intently.core.row_sets import among, places_in, union
from intently.core.strategies.eligible import NOTHING, Eligible, Ranking
from intently.core.strategies.matches import Matches
from intently.core.strategies.reasons import Reason
from intently.core.strategies.scores import Dense, RequestContext

NEW_CANDIDATES = 120
OWN_CANDIDATES = 80
# Puts a purchase that is not due below every other item, where the caller has chosen the items.
_NOT_DUE = 50
# A new item may be explored if it would stand this high anyway.
_EXPLORED_FROM = 50


class Auto(Dense):
    def __init__(self, request: RequestContext) -> None:
        self._request, self._layout = request, current_layout()
        self._trees = resolved(request.models.ranker)
        self._scored = NO_ROWS, NO_SCORES

    # Where `auto` only fills another strategy's list, most requests need none of these.

    @cached_property
    def candidates(self) -> Candidates:
        return self._layout.sources.gather(self._request)

    @cached_property
    def _not_due(self) -> Ints:
        return not_due(self._request)

    @cached_property
    def _loans(self) -> Loans:
        return loans(self._request, self.candidates.rows)

    def shortlist(self, eligible: Eligible, n: int) -> Ints:
        """The most promising by the fixed blend: enough unseen ones to fill the list alone."""
        rows, blend = self.candidates.rows, self.candidates.blend
        own, wanted = len(self._request.profile.touched), max(NEW_CANDIDATES, n)
        due = eligible.without(self._not_due)
        seen = due.top(rows[:own], blend[:own], max(OWN_CANDIDATES, n)).rows
        new = eligible.top(rows[own:], blend[own:], wanted).rows
        if missing := wanted - len(new):
            others = eligible.without(rows).first_of(eligible.catalog.order, missing)
            return np.concatenate((seen, new, others))
        return np.concatenate((seen, new))

    def features(self, rows: Ints) -> FloatTable:
        """[feature, row]"""
        places = places_in(rows, self.candidates.rows)
        return self._layout.table(Batch(self._request, self.candidates, rows, places))

    def of(self, rows: Ints) -> Doubles:
        scores = self._ranked(rows)
        if len(self._not_due):
            scores -= _NOT_DUE * among(rows, self._not_due)
        return scores

    def best(self, eligible: Eligible, n: int) -> Ranking:
        ranking = eligible.top(*self._scored, n) if len(self._scored[0]) else NOTHING
        if len(ranking.rows) < n:  # nothing is scored yet, or the rules have used it up
            rows = self.shortlist(eligible, n)
            if len(self._loans.rows):
                rows = union(rows, self._loans.rows)
            self._scored = rows, self._ranked(rows)
            ranking = eligible.top(*self._scored, n)
        return ranking

    def best_among(self, matches: Matches, eligible: Eligible, by_trend: Ints) -> Ranking:
        """The ranker is not run again: after what it has scored come the sources' other
        suggestions and then trending items, with no score."""
        eligible, candidates = eligible.without(self._not_due), self.candidates
        ranking = eligible.top_among(*self._scored, matches, len(by_trend))
        if not (missing := len(by_trend) - len(ranking.rows)):
            return ranking
        eligible = eligible.without(ranking.rows)
        rows = eligible.top_among(candidates.rows, candidates.blend, matches, missing).rows
        if missing := missing - len(rows):
            rows = np.concatenate(
                (rows, eligible.without(rows).first_of(matches.by_trend, missing))
            )
        return ranking.then(Ranking(rows, np.full(len(rows), np.nan)))

    def explored(self, listed: Collection[int], places: int) -> list[tuple[int, float]]:
        """Rows and scores for a list's places of exploration: fitting items that have hardly been
        shown, unless the list has as many already. A session gets the same ones throughout."""
        request = self._request
        rows = [row for row in self._loans.rows.tolist() if is_hardly_shown(request.models, row)]
        if not rows or (places := places - len(set(rows).intersection(listed))) <= 0:
            return []
        best = request.eligible.top(*self._scored, _EXPLORED_FROM + len(listed))
        scores = dict(zip(best.rows.tolist(), best.scores.tolist(), strict=True))
        rows = [row for row in rows if row in scores and row not in listed]
        if len(rows) > 1:
            start = request.profile.session_start
            rows.sort(key=lambda row: digest(f"{start} {row}"))
        return [(row, scores[row]) for row in rows[:places]]

    def reason(self, row: int) -> Reason:
        return self.reasons([row])[0]

    def reasons(self, rows: Sequence[int]) -> list[Reason]:
        request, lent = self._request, set(self._loans.rows.tolist())
        learned = [row for row in rows if row not in lent]
        features = self.features(np.array(learned, np.int32))
        found = iter(reasons_for(request, learned, features, self._trees))
        return [
            (RESEMBLANCE.reason(request, row) or Reason("in_catalog"))
            if row in lent
            else next(found)
            for row in rows
        ]

    def _ranked(self, rows: Ints) -> Doubles:
        """The ranker's scores, with those of new items raised towards their likes'."""
        lent = self._loans
        scored = union(rows, lent.likes) if len(lent.rows) else rows
        features = self.features(scored)
        scores = scores_of(self._trees, features)
        for name, lift in unlearned_lifts(self._request, self._trees).items():
            scores += lift * np.minimum(features[self._layout.columns[name]], 1)
        if len(lent.rows):
            raise_scores(scored, scores, lent[:])
        return scores[: len(rows)]
