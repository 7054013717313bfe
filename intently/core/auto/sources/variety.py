"""For a shop with few events: a little of each of its main ranges, in place of the alphabet."""

from functools import partial
from itertools import cycle, islice

import numpy as np

from intently.core.auto.parts import NO_SUGGESTIONS, Score, Signal, Source, Suggestions
from intently.core.catalog.index import TITLE_WORD
from intently.core.catalog.live import LiveCatalog
from intently.core.catalog.text.index import text_index
from intently.core.strategies.scores import RequestContext

SUGGESTED = 60
_RANGES, _EACH = 20, 50
_COMMONEST = 0.3  # a word in more of the titles than this, such as the brand, names no range


def _suggest(request: RequestContext) -> Suggestions:
    if len(request.models.trends.order) >= SUGGESTED or not (index := text_index(request.catalog)):
        return NO_SUGGESTIONS
    return index.remembered(_varied, partial(_varied, request.catalog))


def _varied(catalog: LiveCatalog) -> Suggestions:
    """In turn from each of the largest categories, or else from the commonest title words: the
    item that is most typical of it, and least like those before."""
    index = text_index(catalog)
    counts = index.holder_counts
    attributes = catalog.term_attributes[: len(counts)]
    sizes = counts * (attributes == catalog.attributes.row("category"))
    if np.count_nonzero(sizes) < 2:
        is_word = attributes == catalog.attributes.row(TITLE_WORD)
        sizes = counts * is_word * (counts <= _COMMONEST * len(catalog))
    ranges = []
    for term in np.argsort(-sizes, kind="stable")[: min(_RANGES, np.count_nonzero(sizes))].tolist():
        rows = index.first_holders(np.array([term], np.int32), _EACH)
        typical = index.cosines(index.of_items((rows, np.ones(len(rows)) / len(rows))), rows)
        ranges.append((rows, typical))
    chosen: list[int] = []
    for rows, typical in islice(cycle(ranges), SUGGESTED):
        before = np.array(chosen, np.int32)
        if (left := ~np.isin(rows, before)).any():
            alike = index.cosines(index.of_items((before, np.ones(len(before)))), rows)
            chosen.append(int(rows[left][(typical - alike)[left].argmax()]))
    rows = np.array(chosen, np.int32)
    return rows, 1 - np.arange(len(rows)) / SUGGESTED


SOURCE = Source(
    [Score("variety", 0.002, Signal("variety", lambda *_: None), learned=False)], _suggest
)
