"""Scores that are sums of votes. An item's reason is that of its largest proven vote."""

from collections.abc import Callable, Iterator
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
from intently.core.snapshot.levels import VALUES
from intently.core.snapshot.models import Pairs
from intently.core.strategies.reasons import Reason
from intently.core.strategies.scores import RequestContext, Sparse
from intently.core.strategies.trending import plain_reason

# Added to an item's trend, where 3 is the average, so that an item without events keeps a score.
_TREND_FLOOR = 0.5
_ONCE = "viewed_once"


class Votes(NamedTuple):
    """From one source, for one of the page's items."""

    rows: Ints
    weights: Doubles
    # For a place in `rows`; None where the vote rests on too little to claim anything.
    reason: Callable[[int], Reason | None] = lambda _: None


def partners(pairs: Pairs, item: int, weight: float, reason: Reason) -> Votes:
    """The votes of an item's pairs. `reason` is for those that more than one visitor had; only
    viewed pairs may have fewer."""
    start, end = (
        pairs.items.offsets[item : item + 2].tolist() if item < len(pairs.items) else (0, 0)
    )
    return Votes(
        pairs.items.values[start:end],
        VALUES.take(pairs.strengths[start:end]) * weight,
        lambda at: reason if pairs.repeated[start + at] else Reason(_ONCE, item),
    )


class Tally(Sparse):
    """Each item's sum of votes, times its trend to the power `trend_power`."""

    def __init__(self, request: RequestContext, votes: list[Votes], trend_power: float) -> None:
        self._models, self._votes = request.models, votes
        self._voted = np.concatenate([NO_ROWS, *(one.rows for one in votes)])
        self._weights = np.concatenate([NO_SCORES, *(one.weights for one in votes)])
        trends, zeros = request.models.trends.trend, scratch(len(request.catalog))
        super().__init__(*_sums(self._voted, self._weights, trends, trend_power, zeros))

    def reason(self, row: int) -> Reason:
        found = self.evidence(row) or next(self._reasons(row), None)
        return found or plain_reason(self._models, row)

    def evidence(self, row: int) -> Reason | None:
        """The reason of the row's largest vote that rests on more than one visit."""
        return next((one for one in self._reasons(row) if one.code != _ONCE), None)

    def _reasons(self, row: int) -> Iterator[Reason]:
        cast = np.flatnonzero((self._voted == row) & (self._weights > 0))
        largest_first = cast[np.argsort(-self._weights[cast], kind="stable")]
        return filter(None, map(self._reason_at, largest_first.tolist()))

    def _reason_at(self, at: int) -> Reason | None:
        for one in self._votes:
            if at < len(one.rows):
                break
            at -= len(one.rows)
        return one.reason(at)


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
