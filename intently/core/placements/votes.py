"""Scores that are sums of votes. An item's reason is that of its largest vote."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from intently.core.kernels import (
    NO_ROWS,
    NO_SCORES,
    Doubles,
    Floats,
    Ints,
    Scratch,
    kernel,
    scratch,
)
from intently.core.snapshot.models import Pairs
from intently.core.strategies.reasons import Reason
from intently.core.strategies.scores import RequestContext, Sparse
from intently.core.strategies.trending import ThenTrending

# Added to an item's trend, where 3 is the average, so that an item without events keeps a score.
_TREND_FLOOR = 0.5


class Votes(NamedTuple):
    """From one source, for one of the page's items."""

    rows: Ints
    weights: Doubles
    reason: Callable[[int], Reason]  # for a place in `rows`


def partners(pairs: Pairs, item: int, weight: float, code: str) -> Votes:
    start, end = pairs.items.offsets[item : item + 2] if item < len(pairs.items) else (0, 0)
    return Votes(
        pairs.items.values[start:end],
        np.multiply(pairs.strengths[start:end], weight, dtype=np.float64),
        # Of orders, only repeated pairs are kept.
        lambda at: Reason(code if pairs.repeated[start + at] else "viewed_once", item),
    )


def tally(request: RequestContext, votes: list[Votes], trend_power: float) -> ThenTrending:
    """Each item's sum of votes, times its trend to the power `trend_power`."""

    voted = np.concatenate([NO_ROWS, *(one.rows for one in votes)])
    weights = np.concatenate([NO_SCORES, *(one.weights for one in votes)])

    def reason(row: int) -> Reason:
        cast = np.flatnonzero(voted == row)
        at = int(cast[weights[cast].argmax()])
        for one in votes:
            if at < len(one.rows):
                break
            at -= len(one.rows)
        return one.reason(at)

    rows, scores = _sums(
        voted,
        weights,
        request.models.trends.trend,
        trend_power,
        scratch(len(request.catalog)),
    )
    return ThenTrending(request, Sparse(rows, scores, reason))


@kernel
def _sums(
    voted: Ints, weights: Doubles, trends: Floats, power: float, sums: Scratch
) -> tuple[Ints, Doubles]:
    rows, count = np.empty(len(voted), np.int32), 0
    for index, row in enumerate(voted):
        if weights[index] > 0:
            rows[count] = row
            count += sums[row] == 0
            sums[row] += weights[index]
    scores = np.empty(count)
    for index, row in enumerate(rows[:count]):
        trend = trends[row] if row < len(trends) else 0.0
        scores[index], sums[row] = sums[row] * (trend + _TREND_FLOOR) ** power, 0
    return rows[:count], scores
