"""EASE (Steck 2019): the sum of the learned weights from the visitor's items to each other item."""

import numpy as np

from intently.core.kernels import (
    NO_ROWS,
    NO_SCORES,
    Floats,
    Ragged,
    Scratch,
    Weighted,
    kernel,
    scratch,
)
from intently.core.snapshot.models import Ease
from intently.core.strategies.evidence import goes_with
from intently.core.strategies.reasons import Reason
from intently.core.strategies.scores import RequestContext, Sparse
from intently.core.strategies.trending import ThenTrending, plain_reason


def ease(request: RequestContext) -> ThenTrending:
    model, interests = request.models.ease, request.profile.interests

    def reason(row: int) -> Reason:
        return goes_with(request.models, row, interests) or plain_reason(request.models, row)

    return ThenTrending(request, Sparse(*ease_from(model, interests), reason))


def ease_from(model: Ease | None, interests: Weighted) -> Weighted:
    """The distinct rows that have a weight from one of the items, and their scores."""
    if model is None or not len(interests[0]):
        return NO_ROWS, NO_SCORES
    lists = model.items
    return _sums(interests, (lists.offsets, lists.values), model.weights, scratch(len(lists)))


@kernel
def _sums(interests: Weighted, lists: Ragged, learned: Floats, sums: Scratch) -> Weighted:
    (items, weights), (offsets, others) = interests, lists
    rows = np.empty(len(offsets), np.uint32)
    count = 0
    for index, item in enumerate(items):
        if item < len(offsets) - 1:
            start, end = offsets[item], offsets[item + 1]
            theirs = learned[start:end]
            for position, other in enumerate(others[start:end].view(np.uint32)):
                rows[count] = other
                count += sums[other] == 0
                sums[other] += weights[index] * theirs[position] + 1e-300
    scores = np.empty(count)
    for index in range(count):
        scores[index], sums[rows[index]] = sums[rows[index]], 0
    return rows[:count].view(np.int32), scores
