"""PopRank (Jannach et al.): how often an item was viewed or purchased in the training data."""

import numpy as np

from intently.core.kernels import Doubles, Ints, Longs, kernel
from intently.core.strategies.eligible import Eligible, Ranking
from intently.core.strategies.reasons import Reason
from intently.core.strategies.scores import Dense, RequestContext


class PopRank(Dense):
    def __init__(self, request: RequestContext) -> None:
        self._popularity = request.models.popularity

    def of(self, rows: Ints) -> Doubles:
        return _counts(rows, self._popularity)

    def best(self, eligible: Eligible, n: int) -> Ranking:
        rows = eligible.most_popular(n)
        if len(eligible.unknown_items):
            return self.best_of(rows, eligible, n)
        return Ranking(rows, self.of(rows))

    def reason(self, row: int) -> Reason:
        return Reason("popular" if self._popularity[row : row + 1].any() else "in_catalog")


@kernel
def _counts(rows: Ints, popularity: Longs) -> Doubles:
    counts = np.zeros(len(rows))
    for index, row in enumerate(rows):
        if row < len(popularity):
            counts[index] = popularity[row]
    return counts
