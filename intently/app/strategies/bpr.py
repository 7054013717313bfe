"""BPR-MF (Rendle et al.), the long-term model of Jannach et al."""

from heapq import heappushpop

import numpy as np

from intently.app.kernels import Doubles, Floats, FloatTable, Ints, Mask, summing_kernel
from intently.app.snapshot.models import Factors
from intently.app.strategies.eligible import Eligible, Ranking, is_among
from intently.app.strategies.poprank import PopRank
from intently.app.strategies.reasons import Reason
from intently.app.strategies.scores import Ask, Dense

# Items without training events come last, and JSON has no minus infinity.
UNTRAINED = -1e6
_ROUNDING = 1e-3  # far more than single precision can move a score


def bpr(ask: Ask) -> Dense:
    factors = ask.models.bpr
    if factors is not None:
        for visitor in ask.profile.visitors:
            if factors.visitors[visitor].any():  # all zeros without views or purchases
                return Preferences(factors, factors.visitors[visitor])
    return PopRank(ask)


class Preferences(Dense):
    def __init__(self, factors: Factors, taste: Floats) -> None:
        self._factors = factors
        self._taste = taste

    def of(self, rows: Ints) -> Doubles:
        return _scores(rows, self._taste, self._factors.items, self._factors.biases)

    def best(self, eligible: Eligible, n: int) -> Ranking:
        trained = self.best_of(eligible.shelf.order[: len(self._factors.items)], eligible, n)
        if missing := n - len(trained.rows):
            rest = eligible.without(trained.rows)
            return trained.then(super().best_of(rest.most_popular(missing), rest, missing))
        return trained

    def best_of(self, rows: Ints, eligible: Eligible, n: int) -> Ranking:
        model = self._factors.items, self._factors.biases, self._factors.lengths
        if len(rows) > 10 * n > 0:
            rows = _contenders(rows, n, self._taste, *model, eligible.allowed, eligible.blocked)
        return super().best_of(rows, eligible, n)

    def reason(self, row: int) -> Reason:
        return Reason("taste" if row < len(self._factors.items) else "in_catalog")


@summing_kernel
def _scores(rows: Ints, taste: Floats, items: FloatTable, biases: Floats) -> Doubles:
    scores = np.full(len(rows), UNTRAINED)
    for index, row in enumerate(rows):
        if row < len(items):
            score = np.float32(0)
            for factor in range(len(taste)):
                score += taste[factor] * items[row, factor]
            scores[index] = score + biases[row]
    return scores


@summing_kernel
def _contenders(
    rows: Ints,
    n: int,
    taste: Floats,
    items: FloatTable,
    biases: Floats,
    lengths: Floats,
    allowed: Mask,
    blocked: Ints,
) -> Ints:
    """A few of the rows, among which are the n best eligible.

    No product exceeds that of the two lengths. That rules most items out unread, since popular
    items, which come first, have both the larger biases and the longer factors.
    """
    length = np.sqrt((taste * taste).sum())
    best, bar = [UNTRAINED] * n, UNTRAINED  # a heap of the n best scores, and what it takes to join
    kept, count = np.empty(len(rows), np.int32), 0
    for row in rows:
        if row < len(items):
            if length * lengths[row] + biases[row] < bar or not allowed[row]:
                continue
            score = biases[row]
            for factor in range(len(taste)):
                score += taste[factor] * items[row, factor]
            if score < bar or is_among(blocked, row):
                continue
            heappushpop(best, float(np.float64(score)))
            bar = best[0] - _ROUNDING
        elif bar > UNTRAINED:
            continue
        kept[count] = row
        count += 1
    return kept[:count]
