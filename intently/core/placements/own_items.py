"""The two placements that list the visitor's own items. They are never padded."""

import numpy as np

from intently.core.kernels import Ints
from intently.core.profile import interests
from intently.core.snapshot.signals import REBOUGHT
from intently.core.strategies.reasons import Reason
from intently.core.strategies.recent import viewed_items
from intently.core.strategies.scores import RequestContext, Sparse

_FADING_DAYS = 60


def recently_viewed(request: RequestContext, _: Ints) -> Sparse:
    return Sparse(*viewed_items(request.profile), lambda _: Reason("viewed"))


def buy_again(request: RequestContext, _: Ints) -> Sparse:
    """What the visitor buys often and lately, and what other people buy more than once."""
    items, own = request.profile.own
    bought = own[:, interests.PURCHASES] > 0
    items, own, trends = items[bought], own[bought], request.models.trends.table
    rebought = np.ones(len(items))
    rebought[items < len(trends)] = trends[items[items < len(trends)], REBOUGHT]
    fading = 1 + own[:, interests.DAYS_SINCE_PURCHASE] / _FADING_DAYS
    scores = own[:, interests.PURCHASES] * rebought / fading
    return Sparse(items, scores, lambda _: Reason("bought"))
