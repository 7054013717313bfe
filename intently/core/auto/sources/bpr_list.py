"""BPR's best items for a known visitor, as training stored them."""

import numpy as np

from intently.core.auto.parts import NO_SUGGESTIONS, Score, Signal, Source, Suggestions
from intently.core.snapshot.models import UNTRAINED
from intently.core.strategies.reasons import Reason
from intently.core.strategies.scores import RequestContext


def _suggest(request: RequestContext) -> Suggestions:
    bpr, visitors = request.models.bpr, request.profile.visitors
    if not (bpr and visitors):
        return NO_SUGGESTIONS
    rows = bpr.lists[visitors[0]]
    rows = rows[bpr.biases[rows] > UNTRAINED]  # an erasure may have removed an item's factors
    return rows, 10 / np.arange(10, 10 + len(rows))


TASTE = Signal("taste", lambda *_: Reason("taste"))
SOURCE = Source([Score("bpr_list", 0.1, TASTE)], _suggest)
