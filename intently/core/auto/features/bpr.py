"""Cosines of the item's BPR factors with the visitor's, and with the mean of the session's items.

Unlike products, cosines keep their scale from one training to the next.
"""

import numpy as np

from intently.core.auto.parts import RISING, Batch, Columns, Feature, FeatureGroup
from intently.core.auto.sources.bpr_list import TASTE
from intently.core.kernels import (
    Floats,
    FloatTable,
    Ints,
    Weighted,
    WritableFloatTable,
    summing_kernel,
)

_COLUMNS = Columns()
BPR = _COLUMNS.add(Feature("bpr", RISING, TASTE))
BPR_NOW = _COLUMNS.add(Feature("bpr_now", RISING))

_NO_TASTE = np.empty(0, np.float32)


def _fill(batch: Batch, out: WritableFloatTable) -> None:
    bpr, profile = batch.request.models.bpr, batch.request.profile
    if bpr and (profile.visitors or len(profile.now[0])):
        taste = bpr.visitors[profile.visitors[0]] if profile.visitors else _NO_TASTE
        _cosines(batch.rows, taste, profile.now, bpr.items, out)


@summing_kernel
def _cosines(
    rows: Ints, taste: Floats, now: Weighted, factors: FloatTable, out: WritableFloatTable
) -> None:
    """`taste` is [factor] or empty; `factors` is [item, factor]."""
    (items, weights), size = now, factors.shape[1]
    stored, session = np.zeros(size, np.float32), np.zeros(size, np.float32)
    for factor in range(len(taste)):
        stored[factor] = taste[factor]
    for index, item in enumerate(items):
        if item < len(factors):
            for factor in range(size):
                session[factor] += weights[index] * factors[item, factor]
    stored_norm = session_norm = np.float32(1e-12)
    for factor in range(size):
        stored_norm += stored[factor] * stored[factor]
        session_norm += session[factor] * session[factor]
    for index, row in enumerate(rows):
        if row < len(factors):
            with_stored = with_session = np.float32(0)
            norm = np.float32(1e-12)
            for factor in range(size):
                with_stored += stored[factor] * factors[row, factor]
                with_session += session[factor] * factors[row, factor]
                norm += factors[row, factor] * factors[row, factor]
            out[BPR, index] = with_stored / np.sqrt(stored_norm * norm)
            out[BPR_NOW, index] = with_session / np.sqrt(session_norm * norm)


GROUP = FeatureGroup(_COLUMNS, _fill)
