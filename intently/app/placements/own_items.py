"""The two placements that list the visitor's own items. They are never padded."""

import numpy as np

from intently.app.kernels import Ints
from intently.app.profile import interests
from intently.app.snapshot.signals import REBOUGHT
from intently.app.strategies.reasons import Reason
from intently.app.strategies.recent import viewed_items
from intently.app.strategies.scores import Ask, Sparse

_FADING_DAYS = 60


def recently_viewed(ask: Ask, _: Ints) -> Sparse:
    return Sparse(*viewed_items(ask.profile), lambda _: Reason("viewed"))


def buy_again(ask: Ask, _: Ints) -> Sparse:
    """What the visitor buys often and lately, and what other people buy more than once."""
    items, own = ask.profile.own
    bought = own[:, interests.PURCHASES] > 0
    items, own, trends = items[bought], own[bought], ask.models.trends.table
    rebought = np.ones(len(items))
    rebought[items < len(trends)] = trends[items[items < len(trends)], REBOUGHT]
    fading = 1 + own[:, interests.DAYS_SINCE_PURCHASE] / _FADING_DAYS
    scores = own[:, interests.PURCHASES] * rebought / fading
    return Sparse(items, scores, lambda _: Reason("bought"))
