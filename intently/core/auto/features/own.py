"""What the visitor has done with the item."""

import numpy as np

from intently.core.auto.parts import FALLING, RISING, Batch, Feature, FeatureGroup, Signal
from intently.core.kernels import Doubles, DoubleTable, Ints, Longs, WritableFloatTable, kernel
from intently.core.profile import interests
from intently.core.profile.interests import NEVER
from intently.core.strategies.reasons import own_reason

OWN = Signal("own", lambda request, row: own_reason(request.profile, row))

# Each feature is a column of `Profile.own`.
_FEATURES = {
    interests.NOW: Feature("now", RISING, OWN),
    interests.PAST: Feature("past", RISING, OWN),
    interests.VIEWS_NOW: Feature("views_now", RISING, OWN),
    interests.STEPS_AGO: Feature("steps_ago", FALLING, OWN, blank=2 * NEVER),
    interests.DWELL: Feature("dwell", signal=OWN),
    interests.VIEWS: Feature("views", signal=OWN),
    interests.PURCHASES: Feature("purchases", signal=OWN),
    interests.LEFT_IN_CART: Feature("left_in_cart", RISING, OWN),
    interests.DAYS_SINCE_TOUCH: Feature("days_since_touch", signal=OWN, blank=NEVER),
    interests.DAYS_SINCE_PURCHASE: Feature("days_since_purchase", signal=OWN, blank=NEVER),
    interests.RECENT_ORDERS: Feature("recent_orders", RISING, OWN),
    interests.ORDERS_AGO: Feature("orders_ago", signal=OWN, blank=NEVER),
}
_COLUMNS = np.array(list(_FEATURES))
_BLANKS = np.array([feature.blank for feature in _FEATURES.values()], np.float64)


def _fill(batch: Batch, out: WritableFloatTable) -> None:
    _copy(batch.places, batch.request.profile.own[1], _COLUMNS, _BLANKS, out)


@kernel
def _copy(
    places: Ints, own: DoubleTable, columns: Longs, blanks: Doubles, out: WritableFloatTable
) -> None:
    for feature, column in enumerate(columns):
        blank = blanks[feature]
        for index, place in enumerate(places):
            out[feature, index] = own[place, column] if 0 <= place < len(own) else blank


GROUP = FeatureGroup(list(_FEATURES.values()), _fill)
