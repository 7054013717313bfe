"""A visitor's latest events as one vector of the learned embedding, in serving and in training."""

import numpy as np

from intently.core.events import SESSION_GAP, Kind
from intently.core.fields import DAY
from intently.core.kernels import (
    ByteTable,
    Floats,
    FloatTable,
    Ints,
    LongTable,
    inlined,
    summing_kernel,
)
from intently.core.snapshot.models import KIND, THING, TIME, Embedding

WINDOW = 30  # events
TEMPERATURE = 0.08
# An event's weight is the product of three learned ones: for its place, its age and its kind.
_AGES = (SESSION_GAP, DAY, 10 * DAY, 30 * DAY, 90 * DAY)
_FIRST_AGE, _FIRST_KIND = WINDOW, WINDOW + len(_AGES) + 1
WEIGHTS = _FIRST_KIND + len(Kind)


def visitor_vector(model: Embedding, events: LongTable, time: int) -> Floats:
    """[dimension], at unit length; all zeros if the embedding knows none of the events."""
    vectors = model.items, model.words, model.word_rows
    return _encode(events[-WINDOW:], time, vectors, model.weights, model.mix)


@inlined
def weight_places(place: int, age: int, kind: int) -> tuple[int, int, int]:
    """In `Embedding.weights`. The latest event has place 0."""
    older = 0
    for limit in _AGES:
        older += age > limit
    return place, _FIRST_AGE + older, _FIRST_KIND + kind


@inlined
def product(vector: Floats, table: ByteTable, row: int) -> float:
    total = np.float32(0)
    for dimension in range(len(vector)):
        total += vector[dimension] * np.float32(table[row, dimension])
    return float(total)


@summing_kernel
def _encode(
    events: LongTable,
    time: int,
    vectors: tuple[ByteTable, ByteTable, Ints],
    weights: Floats,
    mix: FloatTable,
) -> Floats:
    items, words, word_rows = vectors
    pooled, mixed = np.zeros(len(mix), np.float32), np.zeros(len(mix), np.float32)
    for index in range(len(events)):
        kind, row, table = events[index, KIND], events[index, THING], items
        if kind > Kind.PURCHASE:
            row, table = word_rows[row] if 0 <= row < len(word_rows) else -1, words
        if 0 <= row < len(table):
            a, b, c = weight_places(len(events) - 1 - index, time - events[index, TIME], kind)
            weight = weights[a] * weights[b] * weights[c]
            for dimension in range(len(mix)):
                pooled[dimension] += weight * np.float32(table[row, dimension])
    for source in range(len(mix)):
        for dimension in range(len(mix)):
            mixed[dimension] += pooled[source] * mix[source, dimension]
    square = np.float32(1e-12)
    for value in mixed:
        square += value * value
    for dimension in range(len(mix)):
        mixed[dimension] /= np.sqrt(square)
    return mixed
