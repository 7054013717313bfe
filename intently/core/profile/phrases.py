"""The searches, menu entries and stated preferences of the session that is under way."""

from typing import NamedTuple

import numpy as np

from intently.core.events import Kind
from intently.core.kernels import Doubles, Longs, LongTable, kernel
from intently.core.profile.sessions import CURRENT
from intently.core.snapshot.models import KEY, KIND

MOST_PHRASES = 4
# What is left of a phrase's weight after each later phrase, and after each later item.
_AFTER_PHRASE, _AFTER_ITEM = 0.5, 0.8


class Phrase(NamedTuple):
    searched: bool  # typed or stated, which says more than a click in a menu
    weight: float  # 1 if it is the latest event
    text: str


@kernel
def latest_phrases(events: LongTable, ages: Longs) -> tuple[Longs, Doubles]:
    """A row of `events` for each, the latest first, and their weights."""
    rows, weights = np.empty(MOST_PHRASES, np.int64), np.empty(MOST_PHRASES)
    count, weight = 0, 1.0
    for index in range(len(events) - 1, -1, -1):
        if ages[index] != CURRENT or count == MOST_PHRASES:
            continue
        if events[index, KIND] <= Kind.PURCHASE:
            weight *= _AFTER_ITEM
        elif not count or events[rows[count - 1], KEY] != events[index, KEY]:
            rows[count], weights[count] = index, weight
            count, weight = count + 1, weight * _AFTER_PHRASE
    return rows[:count], weights[:count]
