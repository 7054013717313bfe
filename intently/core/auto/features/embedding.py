"""How near the item is, in the learned embedding, to the visitor and to their items."""

import numpy as np

from intently.core.auto.parts import RISING, Batch, Columns, Feature, FeatureGroup
from intently.core.auto.sequence import TEMPERATURE, product
from intently.core.auto.sources.embedding import EXPECTED, expectation
from intently.core.kernels import (
    ByteTable,
    Floats,
    Ints,
    Weighted,
    WritableFloatTable,
    step,
    summing_kernel,
)
from intently.core.snapshot.models import UNIT

_COLUMNS = Columns()
COSINE = _COLUMNS.add(Feature("embedding_cosine", RISING, EXPECTED))
# Against the items that the source suggests, which keeps its scale from one visitor to the next.
LOG_PROBABILITY = _COLUMNS.add(Feature("embedding_log_probability", RISING, EXPECTED, blank=-20))
TO_LATEST = _COLUMNS.add(Feature("embedding_to_latest", RISING, EXPECTED))
TO_PAST = _COLUMNS.add(Feature("embedding_to_past", RISING, EXPECTED))

_ONE = np.ones(1)


def _fill(batch: Batch, out: WritableFloatTable) -> None:
    model, found = batch.request.models.embedding, expectation(batch.request)
    out[LOG_PROBABILITY] = _COLUMNS[LOG_PROBABILITY].blank
    if model and found:
        profile = batch.request.profile
        means = (profile.latest_item, _ONE), profile.past
        _cosines(batch.rows, (found.vector, found.log_total), means, model.items, out)


@step
def _mean(summed: Weighted, items: ByteTable) -> Floats:
    mean = np.zeros(items.shape[1], np.float32)
    for index, item in enumerate(summed[0]):
        if item < len(items):
            weight = np.float32(summed[1][index] / UNIT)
            for dimension in range(len(mean)):
                mean[dimension] += weight * np.float32(items[item, dimension])
    return mean


@summing_kernel
def _cosines(
    rows: Ints,
    expected: tuple[Floats, float],
    means: tuple[Weighted, Weighted],
    items: ByteTable,
    out: WritableFloatTable,
) -> None:
    (vector, log_total), latest, past = expected, _mean(means[0], items), _mean(means[1], items)
    for index, row in enumerate(rows.view(np.uint32)):
        if row < len(items):
            out[COSINE, index] = cosine = product(vector, items, row) / UNIT
            out[LOG_PROBABILITY, index] = cosine / TEMPERATURE - log_total
            out[TO_LATEST, index] = product(latest, items, row) / UNIT
            out[TO_PAST, index] = product(past, items, row) / UNIT


GROUP = FeatureGroup(_COLUMNS, _fill)
