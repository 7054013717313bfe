"""The items that the learned embedding expects next, with their probabilities."""

from typing import NamedTuple

import numpy as np

from intently.core.auto.parts import NO_SUGGESTIONS, Score, Signal, Source, Suggestions
from intently.core.auto.sequence import TEMPERATURE, product, visitor_vector
from intently.core.auto.sources.sknn import TOGETHER
from intently.core.kernels import ByteTable, Doubles, Floats, Longs, Ragged, summing_kernel
from intently.core.snapshot.models import UNIT
from intently.core.strategies.scores import RequestContext, once

SCANNED = 1500  # items, from the nearest clusters
SUGGESTED = 100


class Expectation(NamedTuple):
    vector: Floats
    suggestions: Suggestions
    log_total: float  # of the softmax over the scanned items


@once
def expectation(request: RequestContext) -> Expectation | None:
    model, profile = request.models.embedding, request.profile
    if model is None or not len(profile.events):
        return None
    vector = visitor_vector(model, profile.events, profile.time)
    if not vector.any():
        return None
    nearest = _products(vector, model.centres).argsort()
    rows, logits = _scan(vector, nearest, model.clusters.arrays, model.items)
    if len(rows) > SUGGESTED:
        best = logits.argpartition(-SUGGESTED)[-SUGGESTED:]
        rows, logits = rows[best], logits[best]
    odds = np.exp(logits)
    total = odds.sum()
    return Expectation(vector, (rows, odds / total), float(np.log(total)))


def _suggest(request: RequestContext) -> Suggestions:
    found = expectation(request)
    return found.suggestions if found else NO_SUGGESTIONS


@summing_kernel
def _products(vector: Floats, table: ByteTable) -> Doubles:
    products = np.empty(len(table))
    for row in range(len(table)):
        products[row] = product(vector, table, row)
    return products


@summing_kernel
def _scan(vector: Floats, order: Longs, clusters: Ragged, items: ByteTable) -> Suggestions:
    """`order` has the nearest cluster last."""
    (offsets, members), count = clusters, 0
    rows, logits = np.empty(SCANNED, np.int32), np.empty(SCANNED)
    unsigned = members.view(np.uint32)
    for cluster in order[::-1]:
        for position in range(offsets[cluster], offsets[cluster + 1]):
            if count == SCANNED:
                return rows, logits
            rows[count] = row = unsigned[position]
            logits[count] = product(vector, items, row) / (UNIT * TEMPERATURE)
            count += 1
    return rows[:count], logits[:count]


EXPECTED = Signal("expected", TOGETHER.reason)
SOURCE = Source([Score("expected", 1.5, EXPECTED)], _suggest)
