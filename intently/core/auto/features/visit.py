"""The visit as a whole, and how the item stands among the visitor's other items."""

from intently.core.auto.features.own import OWN
from intently.core.auto.parts import FALLING, RISING, Batch, Columns, Feature, FeatureGroup
from intently.core.kernels import DoubleTable, Ints, WritableFloatTable, kernel
from intently.core.profile.interests import (
    DAYS_SINCE_TOUCH,
    NEVER,
    NOW,
    ORDERS,
    ORDERS_AGO,
    PURCHASES,
    RECENT_ORDERS,
)

_COLUMNS = Columns()
SESSION_ITEMS = _COLUMNS.add(Feature("session_items"))
OWN_ITEMS = _COLUMNS.add(Feature("own_items"))
SESSION_WORDS = _COLUMNS.add(Feature("session_words"))
DAYS_AWAY = _COLUMNS.add(Feature("days_away"))
# Its purchases against those of the most bought item, and how much longer ago it was touched
# than the latest item.
HABIT = _COLUMNS.add(Feature("habit", RISING, OWN))
DAYS_BEHIND = _COLUMNS.add(Feature("days_behind", FALLING, OWN, blank=NEVER))
# The share of the visitor's purchases that they had made before, and of their orders with the item.
REPEAT_SHARE = _COLUMNS.add(Feature("repeat_share"))
IN_ORDERS = _COLUMNS.add(Feature("in_orders", RISING, OWN))
RECENT_HABIT = _COLUMNS.add(Feature("recent_habit", RISING, OWN))
VISITOR_ORDERS = _COLUMNS.add(Feature("visitor_orders"))


def _fill(batch: Batch, out: WritableFloatTable) -> None:
    profile = batch.request.profile
    _visit(batch.places, profile.own[1], len(profile.words[0]), out)


@kernel
def _visit(places: Ints, own: DoubleTable, words: int, out: WritableFloatTable) -> None:
    session_items, days_away, most_purchases = 0, NEVER, 0.0
    orders = purchases = bought = most_recent = 0.0
    for place in range(len(own)):
        if own[place, ORDERS]:
            orders = max(orders, own[place, ORDERS_AGO] + own[place, ORDERS] - 1)
            purchases, bought = purchases + own[place, ORDERS], bought + 1
            most_recent = max(most_recent, own[place, RECENT_ORDERS])
        session_items += own[place, NOW] > 0
        days_away = min(days_away, own[place, DAYS_SINCE_TOUCH])
        most_purchases = max(most_purchases, own[place, PURCHASES])
    for index, place in enumerate(places):
        out[SESSION_ITEMS, index], out[OWN_ITEMS, index] = session_items, len(own)
        out[SESSION_WORDS, index], out[DAYS_AWAY, index] = words, days_away
        out[REPEAT_SHARE, index] = (purchases - bought) / (purchases + 1)
        out[VISITOR_ORDERS, index] = orders
        if 0 <= place < len(own):
            out[IN_ORDERS, index] = own[place, ORDERS] / (orders + 1)
            out[RECENT_HABIT, index] = own[place, RECENT_ORDERS] / (most_recent + 1)
            out[HABIT, index] = own[place, PURCHASES] / (most_purchases + 1)
            out[DAYS_BEHIND, index] = own[place, DAYS_SINCE_TOUCH] - days_away
        else:
            out[DAYS_BEHIND, index] = NEVER


GROUP = FeatureGroup(_COLUMNS, _fill)
