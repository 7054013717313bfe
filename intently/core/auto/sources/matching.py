"""Popular items that share a term with the visitor's. A rarer term counts for more."""

import numpy as np

from intently.core.auto.parts import NO_SUGGESTIONS, Score, Signal, Source, Suggestions
from intently.core.kernels import Mask, MutableRagged, Ragged, Weighted, kernel
from intently.core.strategies.reasons import Reason, resemblance
from intently.core.strategies.scores import RequestContext

ITEMS = 3  # of the visitor's, whose terms are followed
MATCHES_PER_TERM = 20


def _suggest(request: RequestContext) -> Suggestions:
    catalog, interests = request.catalog, request.profile.interests
    if not (len(interests[0]) and len(catalog.terms)):
        return NO_SUGGESTIONS
    term_items = catalog.index.term_items.offsets, catalog.index.term_items.values
    return _matches(interests, catalog.item_terms.arrays, term_items, catalog.compared)


@kernel
def _matches(
    interests: Weighted, item_terms: MutableRagged, term_items: Ragged, compared: Mask
) -> Weighted:
    (items, weights), (starts, ends, terms), (offsets, holders) = interests, item_terms, term_items
    most = 0
    for item in items[:ITEMS]:
        if item < len(starts):
            most += (ends[item] - starts[item]) * MATCHES_PER_TERM
    rows, scores = np.empty(most, np.int32), np.empty(most)
    count = 0
    for index, item in enumerate(items[:ITEMS]):
        if item < len(starts):
            for term in terms[starts[item] : ends[item]]:
                if compared[term] and term < len(offsets) - 1:
                    matches = holders[offsets[term] : offsets[term + 1]]
                    score = weights[index] * np.log(len(starts) / max(len(matches), 1))
                    for row in matches[:MATCHES_PER_TERM]:
                        rows[count], scores[count] = row, score
                        count += 1
    return rows[:count], scores[:count]


def _reason(request: RequestContext, row: int) -> Reason | None:
    return resemblance(request.catalog, row, request.profile.interests[0])


RESEMBLANCE = Signal("features", _reason)
SOURCE = Source([Score("matching", 0.2, RESEMBLANCE)], _suggest)
