"""A visitor's values of some item features, and how other items agree with them."""

from functools import reduce

import numpy as np

from intently.core.catalog.live import LiveCatalog
from intently.core.kernels import (
    NO_ROWS,
    NO_SCORES,
    Doubles,
    Ints,
    Longs,
    Mask,
    MutableRagged,
    Weighted,
    kernel,
    scratch,
)
from intently.core.searching import place_in, sorted_distinct
from intently.core.strategies import inverted
from intently.core.strategies.options import DEFAULTS

_ANY_TERM = np.empty(0, np.bool_)


class FeatureValues:
    """The values that some items have, each weighted by the items that have it."""

    def __init__(
        self, catalog: LiveCatalog, features: list[str], items: Ints, weights: Doubles
    ) -> None:
        self._catalog = catalog
        self.count = len(features)
        self._item_terms = catalog.item_terms.arrays
        # Only the shop can name other features, and then it means them even if they are internal.
        find = (
            catalog.compared_attribute if features == DEFAULTS.features else catalog.attributes.row
        )
        self._attributes = [find(name) for name in features]
        attributes = np.array(self._attributes, np.int32)
        self._index = catalog.index.term_items.arrays
        self._changed: Ints | None = None
        # `holders` is about how many rows have one of the values.
        self.terms, self._features, self.weights, self.holders = _collect(
            items, weights, attributes, catalog.term_attributes, self._item_terms, self._index[0]
        )

    def agreement(self, rows: Ints, weights: Doubles) -> Doubles:
        """For each row, the sum over the features of its best value's weight. `weights` stand
        beside `terms`; with none, each weighs 1."""
        return _agreement(rows, self.terms, self._features, weights, self.count, *self._item_terms)

    def matches(self, rows: Ints) -> Doubles:
        """For each row, the number of features in which it has one of the values."""
        return self.agreement(rows, NO_SCORES)

    @property
    def share(self) -> float:
        """Of the catalog, about how much has one of the values."""
        return self.holders / max(len(self._catalog), self.holders, 1)

    @property
    def most_matches(self) -> int:
        return len(set(self._features.tolist()))

    def with_matches(
        self, least: int, most: int, wanted: Mask, their_terms: Mask = _ANY_TERM
    ) -> Weighted:
        """The wanted rows with so many `matches`, one at least, and the matches of each. A term
        that is not among `their_terms` is not looked up."""
        values = self.terms, self._features, self.count, their_terms
        bounds, outdated, zeros = (least, most), self._outdated(), scratch(len(self._catalog))
        rows, matches = inverted.with_matches(bounds, values, self._index, wanted, outdated, zeros)
        if len(outdated):
            theirs = self.matches(outdated)
            kept = (least <= theirs) & (theirs <= most) & wanted[outdated]
            return np.concatenate((rows, outdated[kept])), np.concatenate((matches, theirs[kept]))
        return rows, matches

    def with_any(self, wanted: Mask, others: Ints) -> Mask:
        """For each row, whether it is wanted, has a match, and is none of the others."""
        found = inverted.with_any(self.terms, self._index, wanted, others)
        if len(outdated := self._outdated()):
            found[outdated] = wanted[outdated] & (self.matches(outdated) > 0)
            found[others] = False
        return found

    def leading(self, count: int) -> Weighted:
        """Those of the first `count` rows whose `agreement` by `weights` is above 0, and that."""
        values = self.terms, self._features, self.count, self.holders
        outdated, zeros = self._outdated(), scratch(2 * count)
        outdated = outdated[outdated < count] if len(outdated) else outdated
        rows, sums = inverted.leading(count, values, self.weights, self._index, outdated, zeros)
        if len(outdated):
            theirs = self.agreement(outdated, self.weights)
            kept = theirs > 0
            return np.concatenate((rows, outdated[kept])), np.concatenate((sums, theirs[kept]))
        return rows, sums

    def _outdated(self) -> Ints:
        """The rows about which the inverted index is wrong."""
        if self._changed is None:
            changed = list(filter(len, map(self._catalog.changed_in, self._attributes)))
            self._changed = reduce(np.union1d, changed) if changed else NO_ROWS
        return self._changed


@kernel
def _collect(
    items: Ints,
    weights: Doubles,
    attributes: Ints,
    term_attributes: Ints,
    lists: MutableRagged,
    offsets: Longs,
) -> tuple[Ints, Ints, Doubles, int]:
    """Sorted distinct terms, the feature of each, its summed weight, and their holders in all."""
    (starts, ends, item_terms), found = lists, [(np.int32(0), 0, 0.0) for _ in range(0)]
    for index, item in enumerate(items):
        if item < len(starts):
            for term in item_terms[starts[item] : ends[item]]:
                for feature in range(len(attributes)):
                    if attributes[feature] == term_attributes[term]:
                        found.append((term, feature, weights[index]))
    all_terms = np.empty(len(found), np.int32)
    for index in range(len(found)):
        all_terms[index] = found[index][0]
    terms = sorted_distinct(all_terms)
    features, sums = np.full(len(terms), len(attributes), np.int32), np.zeros(len(terms))
    for term, feature, weight in found:
        at = place_in(terms, term)
        features[at], sums[at] = min(features[at], feature), sums[at] + weight
    holders = 0
    for term in terms:
        holders += offsets[term + 1] - offsets[term] if term < len(offsets) - 1 else 0
    return terms, features, sums, holders


@kernel
def _agreement(
    rows: Ints,
    terms: Ints,
    features: Ints,
    weights: Doubles,
    feature_count: int,
    starts: Longs,
    ends: Longs,
    item_terms: Ints,
) -> Doubles:
    sums = np.zeros(len(rows))
    best = np.zeros(feature_count)
    for index, row in enumerate(rows):
        if row < len(starts):
            for position in range(starts[row], ends[row]):
                at = place_in(terms, item_terms[position])
                if at < len(terms) and terms[at] == item_terms[position]:
                    best[features[at]] = max(best[features[at]], weights[at] if len(weights) else 1)
            for feature in range(feature_count):
                sums[index] += best[feature]
                best[feature] = 0
    return sums
