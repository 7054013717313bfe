"""How alike two items are: the cosine of their texts, lowered by a gap in price."""

from functools import partial

import numpy as np

from intently.core.catalog.index import TITLE_WORD
from intently.core.catalog.live import LiveCatalog
from intently.core.catalog.text.index import Vector, text_index
from intently.core.catalog.text.names import are_alike, name_of, remembered, value_of, word_vector
from intently.core.catalog.text.qualifiers import only_qualifies
from intently.core.kernels import Doubles, Ints, MutableRagged, Weighted, kernel
from intently.core.strategies.evidence import shared_features, telling_terms
from intently.core.strategies.reasons import Reason

_NEAREST = 100
# What a thing is counts for more than its colour or whom it is for. So beside the item's whole
# text, its name and the head of its name are each sought again, with these weights.
_NAME, _HEAD = 0.15, 0.25
_QUALIFIER = 0.3  # what a word such as "red" or "Damen" keeps of its weight
_NAMED = ("brand", "category")  # a reason names no other attribute, since it may be private
_LEAST_COSINE = 0.3  # for a likeness that no reason can name


def similarities(catalog: LiveCatalog, item: int, rows: Ints) -> Doubles:
    """From 0 to 1, for each row."""
    if not len(rows):
        return np.zeros(0)
    index = text_index(catalog)
    return _with_prices(catalog, item, (rows, index.cosines(_sought(catalog, item), rows)))


def most_similar(catalog: LiveCatalog, item: int) -> Weighted:
    """Other items on sale, in no order, and their similarities."""
    index = text_index(catalog)
    rows, cosines = index.nearest(_sought(catalog, item), catalog.recommendable, _NEAREST)
    others = rows != item
    return rows[others], _with_prices(catalog, item, (rows, cosines))[others]


def likeness_reason(catalog: LiveCatalog, item: int, row: int) -> Reason | None:
    """What makes `row` like `item`; None if that is only a colour, a few letters or the like."""
    if are_alike(name_of(catalog, item), name_of(catalog, row)):
        return Reason("similar_title", item)
    if shared := shared_features(catalog, row, item, _NAMED):
        return Reason("same_features", item, shared)
    index, words = text_index(catalog), catalog.attributes.row(TITLE_WORD)
    if (catalog.term_attributes[telling_terms(catalog, row, item)] == words).all():
        return None
    cosine = index.cosines(index.of_item(item), np.array([row], np.int32))[0]
    return Reason("similar_attributes", item) if cosine >= _LEAST_COSINE else None


@partial(remembered, most=2000)  # a vector may take some kilobytes
def _sought(catalog: LiveCatalog, item: int) -> Vector:
    index, name = text_index(catalog), name_of(catalog, item)
    grams, weights = index.of_item(item)
    if not name.head:
        return grams, weights
    values = (_qualifier(catalog, term) for term in catalog.item_terms.get(item).tolist())
    if qualifiers := " ".join(filter(None, values)):
        weights[(grams[:, None] == word_vector(catalog, qualifiers)[0]).any(axis=1)] *= _QUALIFIER
    named, head = index.of_text(" ".join(name.words)), word_vector(catalog, name.head)
    parts = (1 - _NAME - _HEAD) * weights, _NAME * named[1], _HEAD * head[1]
    return np.concatenate((grams, named[0], head[0])), np.concatenate(parts)


@remembered
def _qualifier(catalog: LiveCatalog, term: int) -> str:
    """The term's value, or nothing if it does more than qualify."""
    return value if only_qualifies(value := value_of(catalog, term)) else ""


def _with_prices(catalog: LiveCatalog, item: int, cosines: Weighted) -> Doubles:
    by_term = catalog.term_attributes, catalog.term_numbers
    price = catalog.compared_attribute("price")
    return _lowered(item, cosines, catalog.item_terms.arrays, by_term, price)


@kernel
def _lowered(
    item: int,
    cosines: Weighted,
    item_terms: MutableRagged,
    by_term: tuple[Ints, Doubles],
    price: int,
) -> Doubles:
    (starts, ends, terms), (attributes, numbers) = item_terms, by_term
    rows, lowered, own = cosines[0], cosines[1].copy(), 0.0
    for index in range(-1, len(rows)):
        row, amount = item if index < 0 else rows[index], 0.0
        if row < len(starts):
            for position in range(starts[row], ends[row]):
                if attributes[terms[position]] == price:
                    amount = numbers[terms[position]]
        if index < 0:
            own = amount
        elif amount > 0 and own > 0:  # an item at 16 times the price is half as alike
            lowered[index] *= np.sqrt(np.sqrt(min(amount, own) / max(amount, own)))
    return lowered
