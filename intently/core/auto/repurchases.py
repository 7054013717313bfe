"""Which of the visitor's purchases it is too early to offer again."""

import numpy as np

from intently.core.fields import DAY
from intently.core.kernels import DoubleTable, Floats, Ints, kernel
from intently.core.profile.interests import (
    DAYS_SINCE_PURCHASE,
    NEVER,
    ONE_ORDER,
    ORDERS,
    PURCHASES,
)
from intently.core.strategies.scores import RequestContext

_UNKNOWN = np.empty(0, np.float32)


def not_due(request: RequestContext) -> Ints:
    due_days = request.models.due_days
    return _not_due(request.profile.own, _UNKNOWN if due_days is None else due_days)


@kernel
def _not_due(own_items: tuple[Ints, DoubleTable], due_days: Floats) -> Ints:
    items, own = own_items
    found, count = np.empty(len(items), np.int32), 0
    for place, item in enumerate(items):
        # Those who have bought an item often come back for it sooner than first-time buyers do.
        due = (due_days[item] if item < len(due_days) else NEVER) / max(own[place, ORDERS], 1) ** 2
        if own[place, PURCHASES] and own[place, DAYS_SINCE_PURCHASE] < max(due, ONE_ORDER / DAY):
            found[count] = item
            count += 1
    return found[:count]
