"""How the item's category and price compare with those of the visitor's items."""

import numpy as np

from intently.core.auto.parts import RISING, Batch, Columns, Feature, FeatureGroup
from intently.core.auto.sources.text import RESEMBLANCE
from intently.core.kernels import (
    Doubles,
    Ints,
    MutableRagged,
    Scratch,
    Weighted,
    WritableFloatTable,
    kernel,
    scratch,
)

_COLUMNS = Columns()
# The weight of the visitor's items that are in its categories.
CATEGORY_NOW = _COLUMNS.add(Feature("category_now", RISING, RESEMBLANCE))
CATEGORY_PAST = _COLUMNS.add(Feature("category_past", RISING, RESEMBLANCE))
# log(1 + price), and that less its mean over the session's items, or else over earlier ones.
PRICE = _COLUMNS.add(Feature("price"))
PRICE_RATIO = _COLUMNS.add(Feature("price_ratio"))


def _fill(batch: Batch, out: WritableFloatTable) -> None:
    catalog, profile = batch.request.catalog, batch.request.profile
    if len(catalog.terms):
        _compare(
            batch.rows,
            (profile.now, profile.past),
            catalog.item_terms.arrays,
            (catalog.term_attributes, catalog.term_numbers),
            (catalog.compared_attribute("category"), catalog.compared_attribute("price")),
            scratch(2 * len(catalog.terms)),
            out,
        )


@kernel
def _compare(
    rows: Ints,
    now_and_past: tuple[Weighted, Weighted],
    item_terms: MutableRagged,
    by_term: tuple[Ints, Doubles],
    category_and_price: tuple[int, int],
    marks: Scratch,
    out: WritableFloatTable,
) -> None:
    (starts, ends, terms), (attributes, numbers) = item_terms, by_term
    category, price = category_and_price
    has_now = len(now_and_past[0][0]) > 0
    usual_price = priced = 0.0
    # marks[2 * term] gets the weight of this session's items with the term; the next, of earlier.
    for past, (items, weights) in enumerate(now_and_past):
        for index, item in enumerate(items):
            if item < len(starts):
                for position in range(starts[item], ends[item]):
                    term = terms[position]
                    marks[2 * term + past] += weights[index]
                    # An item with only a sale price has no number outside its sale.
                    if attributes[term] == price and numbers[term] >= 0 and not (past and has_now):
                        usual_price += weights[index] * np.log1p(numbers[term])
                        priced += weights[index]
    for index, row in enumerate(rows):
        if row < len(starts):
            for term in terms[starts[row] : ends[row]].view(np.uint32):
                if attributes[term] == category:
                    out[CATEGORY_NOW, index] += marks[2 * term]
                    out[CATEGORY_PAST, index] += marks[2 * term + 1]
                elif attributes[term] == price and numbers[term] >= 0:
                    out[PRICE, index] = np.log1p(numbers[term])
                    if priced:
                        out[PRICE_RATIO, index] = out[PRICE, index] - usual_price / priced
    for past, (items, _) in enumerate(now_and_past):
        for item in items:
            if item < len(starts):
                for position in range(starts[item], ends[item]):
                    marks[2 * terms[position] + past] = 0


GROUP = FeatureGroup(_COLUMNS, _fill)
