"""A visitor's values of some item features, and how other items agree with them."""

import numpy as np

from intently.app.catalog.shelf import Shelf
from intently.app.kernels import Doubles, Ints, Longs, Scratch, kernel, scratch


class FeatureValues:
    """The values that some items have, each weighted by the items that have it."""

    def __init__(self, shelf: Shelf, features: list[str], items: Ints, weights: Doubles) -> None:
        self._shelf = shelf
        self._count = len(features)
        self._item_terms = shelf.item_terms.arrays
        attributes = np.array([shelf.attributes.row(name) for name in features], np.int32)
        self.terms, self._features, self.weights = _collect(
            items, weights, attributes, shelf.term_attributes, *self._item_terms
        )

    def agreement(self, rows: Ints, weights: Doubles) -> Doubles:
        """For each row, the sum over the features of its best value's weight (beside `terms`)."""
        return _agreement(rows, self.terms, self._features, weights, self._count, *self._item_terms)

    def matches(self, rows: Ints) -> Doubles:
        """For each row, the number of features in which it has one of the values."""
        return self.agreement(rows, np.ones(len(self.terms)))

    def matching(self) -> tuple[Ints, Doubles]:
        """Every row with a match, and its `matches`, found through the inverted index."""
        shelf, index = self._shelf, self._shelf.index.term_items
        rows, counts = _matching(
            self.terms,
            self._features,
            index.offsets,
            index.values,
            shelf.changed,
            scratch(len(shelf)),
        )
        if len(shelf.changed):
            fresh = self.matches(shelf.changed)
            rows = np.concatenate((rows, shelf.changed[fresh > 0]))
            counts = np.concatenate((counts, fresh[fresh > 0]))
        return rows, counts


@kernel
def _collect(
    items: Ints,
    weights: Doubles,
    attributes: Ints,
    term_attributes: Ints,
    starts: Longs,
    ends: Longs,
    item_terms: Ints,
) -> tuple[Ints, Ints, Doubles]:
    """Sorted distinct terms, the feature of each, and its summed weight."""
    found = [(0, 0, 0.0) for _ in range(0)]
    for index, item in enumerate(items):
        if item < len(starts):
            for term in item_terms[starts[item] : ends[item]]:
                for feature in range(len(attributes)):
                    if attributes[feature] == term_attributes[term]:
                        found.append((int(np.int64(term)), feature, weights[index]))
    found.sort()
    terms, features = np.empty(len(found), np.int32), np.empty(len(found), np.int32)
    sums = np.zeros(len(found))
    count = 0
    for term, feature, weight in found:
        if not count or terms[count - 1] != term:
            terms[count], features[count] = term, feature
            count += 1
        sums[count - 1] += weight
    return terms[:count], features[:count], sums[:count]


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
                at = np.searchsorted(terms, item_terms[position])
                if at < len(terms) and terms[at] == item_terms[position]:
                    best[features[at]] = max(best[features[at]], weights[at])
            for feature in range(feature_count):
                sums[index] += best[feature]
                best[feature] = 0
    return sums


@kernel
def _matching(
    terms: Ints, features: Ints, offsets: Longs, term_items: Ints, changed: Ints, zeros: Scratch
) -> tuple[Ints, Doubles]:
    matched = zeros.view(np.int64)  # for each row, one bit for each feature
    indexed = terms[terms < len(offsets) - 1]
    rows = np.empty((offsets[indexed + 1] - offsets[indexed]).sum(), np.int32)
    count = 0
    matched[changed] = -1
    for index, term in enumerate(indexed):
        for row in term_items[offsets[term] : offsets[term + 1]]:
            if not matched[row]:
                rows[count] = row
                count += 1
            matched[row] |= 1 << features[index]
    matched[changed] = 0
    counts = np.zeros(count)
    for index in range(count):
        while matched[rows[index]]:
            matched[rows[index]] &= matched[rows[index]] - 1
            counts[index] += 1
    return rows[:count], counts
