"""BPR-MF (Rendle et al.), the long-term model of Jannach et al."""

from heapq import heappushpop

import numpy as np

from intently.core.kernels import (
    Doubles,
    Floats,
    FloatTable,
    Ints,
    Mask,
    ShortTable,
    summing_kernel,
)
from intently.core.row_sets import union
from intently.core.searching import is_among
from intently.core.snapshot.models import BLOCK, UNTRAINED, Factors
from intently.core.strategies.eligible import Eligible, Ranking
from intently.core.strategies.poprank import PopRank
from intently.core.strategies.reasons import Reason
from intently.core.strategies.scores import Dense, RequestContext

_ROUNDING = 1e-3  # far more than single precision can move a score


def bpr(request: RequestContext) -> Dense:
    factors = request.models.bpr
    if factors is not None:
        for visitor in request.profile.visitors:
            if np.count_nonzero(taste := factors.taste(visitor)):
                return Preferences(factors, taste)
    return PopRank(request)


class Preferences(Dense):
    def __init__(self, factors: Factors, taste: Floats) -> None:
        self._factors = factors
        self._taste = taste

    def of(self, rows: Ints) -> Doubles:
        return _scores(rows, self._taste, self._factors.items, self._factors.biases)

    def best(self, eligible: Eligible, n: int) -> Ranking:
        rows = eligible.catalog.order[: len(self._factors.items)]
        rows = self._contenders(rows, eligible, n, in_order=True)
        if len(rows) < n:  # items without events follow, by their ids
            rows = union(rows, eligible.most_popular(n))
        return super().best_of(rows, eligible, n)

    def best_of(self, rows: Ints, eligible: Eligible, n: int) -> Ranking:
        if len(rows) > 10 * n:
            rows = self._contenders(rows, eligible, n, in_order=False)
        return super().best_of(rows, eligible, n)

    def _contenders(self, rows: Ints, eligible: Eligible, n: int, *, in_order: bool) -> Ints:
        factors, allowed, blocked = self._factors, eligible.allowed, eligible.blocked
        model = factors.items, factors.biases, factors.lengths, factors.ceilings
        return _contenders(rows, in_order, max(n, 1), self._taste, *model, allowed, blocked)

    def reason(self, row: int) -> Reason:
        return Reason("taste" if row < len(self._factors.items) else "in_catalog")


@summing_kernel
def _scores(rows: Ints, taste: Floats, items: ShortTable, biases: Floats) -> Doubles:
    scores = np.full(len(rows), UNTRAINED)
    for index, row in enumerate(rows):
        if row < len(items):
            score = np.float32(0)
            for factor in range(len(taste)):
                score += taste[factor] * np.float32(items[row, factor])
            scores[index] = score + biases[row]
    return scores


@summing_kernel
def _contenders(
    rows: Ints,
    in_order: bool,
    n: int,
    taste: Floats,
    items: ShortTable,
    biases: Floats,
    lengths: Floats,
    ceilings: FloatTable,
    allowed: Mask,
    blocked: Ints,
) -> Ints:
    """A few of the rows, among which are the n best eligible.

    No product exceeds that of the two lengths. That rules most items out unread, since popular
    items, which come first, have both the larger biases and the longer factors. If the rows
    are `in_order`, it also shows when none of the rest can do.
    """
    length = np.sqrt((taste * taste).sum())
    best, bar = [UNTRAINED] * n, UNTRAINED  # a heap of the n best scores, and the score to beat
    kept, count = np.empty(len(rows), np.int32), 0
    for row in rows.view(np.uint32):
        if row < len(items):
            if in_order and row % BLOCK == 0:
                longest, most_biased = ceilings[row // BLOCK]
                if length * longest + most_biased < bar:
                    break
            if length * lengths[row] + biases[row] < bar or not allowed[row]:
                continue
            score = biases[row]
            for factor in range(len(taste)):
                score += taste[factor] * np.float32(items[row, factor])
            if score < bar or is_among(blocked, row):
                continue
            heappushpop(best, float(np.float64(score)))
            bar = best[0] - _ROUNDING
        elif bar > UNTRAINED:
            continue
        kept[count] = row
        count += 1
    return kept[:count]
