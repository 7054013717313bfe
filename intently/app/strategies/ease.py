"""EASE (Steck 2019): the sum of the learned weights from the visitor's items to each other item."""

import numpy as np

from intently.app.kernels import Doubles, Floats, Ints, Longs, Scratch, kernel, scratch
from intently.app.snapshot.signals import Ease
from intently.app.strategies.evidence import strongest_origin
from intently.app.strategies.reasons import Reason
from intently.app.strategies.scores import Ask, Sparse
from intently.app.strategies.trending import ThenTrending


def ease(ask: Ask) -> ThenTrending:
    model, interests = ask.models.ease, ask.profile.interests

    def reason(row: int) -> Reason:
        item = strongest_origin(row, *interests, model.items, model.weights) if model else None
        return Reason("goes_with", item)

    found = ease_from(model, *interests)
    return ThenTrending(ask, Sparse(found.rows, found.scores, reason))


def ease_from(model: Ease | None, items: Ints, weights: Doubles) -> Sparse:
    if model is None or not len(items):
        return Sparse()
    lists = model.items
    return Sparse(
        *_sums(items, weights, lists.offsets, lists.values, model.weights, scratch(len(lists)))
    )


@kernel
def _sums(
    items: Ints, weights: Doubles, offsets: Longs, others: Ints, learned: Floats, sums: Scratch
) -> tuple[Ints, Doubles]:
    rows = np.empty(len(offsets) - 1, np.int32)
    count = 0
    for index, item in enumerate(items):
        if item < len(rows):
            for position in range(offsets[item], offsets[item + 1]):
                other = others[position]
                if not sums[other]:
                    rows[count] = other
                    count += 1
                sums[other] += weights[index] * learned[position] + 1e-300
    scores = np.empty(count)
    for index in range(count):
        scores[index], sums[rows[index]] = sums[rows[index]], 0
    return rows[:count], scores
