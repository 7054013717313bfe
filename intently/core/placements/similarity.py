"""How alike two items are: the cosine of their texts, lowered by a gap in price."""

import numpy as np

from intently.core.catalog.live import LiveCatalog
from intently.core.catalog.text.index import text_index
from intently.core.kernels import Doubles, Ints, MutableRagged, Weighted, kernel

_NEAREST = 100


def similarities(catalog: LiveCatalog, item: int, rows: Ints) -> Doubles:
    """From 0 to 1, for each row."""
    index = text_index(catalog)
    return _with_prices(catalog, item, (rows, index.cosines(index.of_item(item), rows)))


def most_similar(catalog: LiveCatalog, item: int) -> Weighted:
    """Other items on sale, in no order, and their similarities."""
    index = text_index(catalog)
    rows, cosines = index.nearest(index.of_item(item), catalog.recommendable, _NEAREST)
    others = rows != item
    return rows[others], _with_prices(catalog, item, (rows, cosines))[others]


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
