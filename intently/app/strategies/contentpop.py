"""ContentPop (Jannach et al.): score(u, i) = r_i · sim(u, i), where r is PopRank and sim is the
mean, over the features, of the share of u's training events that have i's value."""

import numpy as np

from intently.app.kernels import Doubles, Ints
from intently.app.snapshot.models import ITEM, PURCHASES, VIEWS
from intently.app.strategies.evidence import likeness
from intently.app.strategies.feature_values import FeatureValues
from intently.app.strategies.poprank import PopRank
from intently.app.strategies.reasons import Reason
from intently.app.strategies.scores import Ask, Dense


def contentpop(ask: Ask) -> Dense:
    events = ask.profile.tallies[:, VIEWS] + ask.profile.tallies[:, PURCHASES]
    return ContentPop(ask, events / events.sum()) if events.any() else PopRank(ask)


class ContentPop(Dense):
    def __init__(self, ask: Ask, shares: Doubles) -> None:
        items, features = ask.profile.tallies[:, ITEM].astype(np.int32), ask.options.features
        self._ask, self._items = ask, items[shares > 0]
        self._popularity = PopRank(ask)
        self._values = FeatureValues(ask.shelf, features, items, shares / len(features))

    def of(self, rows: Ints) -> Doubles:
        return self._popularity.of(rows) * self._values.agreement(rows, self._values.weights)

    def reason(self, row: int) -> Reason:
        alike = likeness(self._ask.shelf, row, self._items, self._ask.options.features)
        return alike or self._popularity.reason(row)
