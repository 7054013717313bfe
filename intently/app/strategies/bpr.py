"""BPR-MF (Rendle et al.), the long-term model of Jannach et al."""

import numpy as np

from intently.app.kernels import Doubles, Floats, FloatTable, Ints, summing_kernel
from intently.app.snapshot.models import Factors
from intently.app.strategies.poprank import PopRank
from intently.app.strategies.reasons import Reason
from intently.app.strategies.scores import Ask, Dense

# Items without training events come last, and JSON has no minus infinity.
UNTRAINED = -1e6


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
