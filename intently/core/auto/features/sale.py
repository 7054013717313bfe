"""The share of its regular price by which the item is reduced, at the time of the request."""

import numpy as np

from intently.core.auto.parts import RISING, Batch, Feature, FeatureGroup, Signal
from intently.core.catalog.reductions import reduced, reductions
from intently.core.kernels import WritableFloatTable
from intently.core.strategies.reasons import Reason
from intently.core.strategies.scores import RequestContext


def _reason(request: RequestContext, row: int) -> Reason | None:
    return Reason("on_sale") if reductions(request.catalog, np.array([row], np.int32))[0] else None


def _fill(batch: Batch, out: WritableFloatTable) -> None:
    if len((on_sale := reduced(batch.request.catalog)).rows):
        among = on_sale.among(batch.rows)
        out[0, among] = reductions(batch.request.catalog, batch.rows[among])


# Shops reduce what sells badly, and a reduction with no dates is seen in all of the log's past.
# Rising only, the ranker cannot conclude from that that a reduction puts buyers off.
GROUP = FeatureGroup([Feature("reduction", RISING, Signal("sale", _reason))], _fill)
