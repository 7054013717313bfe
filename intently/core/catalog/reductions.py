"""How far below its regular price each product sells, at the time of the catalog's prices."""

from typing import NamedTuple

import numpy as np

from intently.core.catalog.index import END_OF_OFFER
from intently.core.catalog.live import LiveCatalog
from intently.core.kernels import Doubles, Ints, Mask, MutableRagged, kernel
from intently.core.ragged import MutableRaggedArray, RaggedArray
from intently.core.vocabulary import UNKNOWN

_ROWS_AT_ONCE = 16_384  # a kernel blocks the other threads, so each call is kept short


class Reduced(NamedTuple):
    """The products that are on sale."""

    rows: Ints  # the most popular first
    mask: Mask  # for each row of the catalog

    def among(self, rows: Ints) -> Mask:
        """For each row, whether it is on sale. One that the catalog lacks is not."""
        found: Mask = rows < len(self.mask)
        found[found] = self.mask[rows[found]]
        return found


class _Kept(NamedTuple):
    # A write to the catalog replaces the first, and the start or end of a sale the second.
    item_terms: MutableRaggedArray
    term_numbers: Doubles
    reduced: Reduced


def reductions(catalog: LiveCatalog, rows: Ints) -> Doubles:
    """For each row, the share of its regular price that a buyer saves, from 0 to 1.

    A product with variants has the largest share among those that can be bought.
    """
    price, regular = catalog.attributes.row("price"), catalog.attributes.row("regular_price")
    if UNKNOWN in (price, regular):
        return np.zeros(len(rows))
    return _reductions(
        rows,
        catalog.item_terms.arrays,
        catalog.offer_terms.arrays,
        (catalog.term_attributes, catalog.term_numbers),
        (price, regular),
    )


def reduced(catalog: LiveCatalog) -> Reduced:
    """Worked out once for each state of the catalog, from the products with a regular price."""
    kept: _Kept | None = catalog.cache.get(_Kept)
    if kept and kept.item_terms is catalog.item_terms and kept.term_numbers is catalog.term_numbers:
        return kept.reduced
    mask = _with_regular_price(catalog)
    rows = np.flatnonzero(mask).astype(np.int32)
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        some = rows[start : start + _ROWS_AT_ONCE]
        mask[some] = reductions(catalog, some) > 0
    found = Reduced(catalog.order[mask[catalog.order]], mask)
    catalog.cache[_Kept] = _Kept(catalog.item_terms, catalog.term_numbers, found)
    return found


def _with_regular_price(catalog: LiveCatalog) -> Mask:
    """True for every row that has one at any time, and for some that had."""
    mask, index = np.zeros(len(catalog), np.bool_), catalog.index
    if (regular := catalog.attributes.row("regular_price")) != UNKNOWN:
        terms, holders = np.flatnonzero(index.term_attributes == regular), index.term_items
        starts, ends = holders.offsets[terms], holders.offsets[terms + 1]
        mask[RaggedArray.of_spans(holders.values, starts, ends - starts).values] = True
        mask[catalog.changed_in(regular)] = True
    return mask


@kernel
def _reductions(
    rows: Ints,
    item_terms: MutableRagged,
    offer_terms: MutableRagged,
    by_term: tuple[Ints, Doubles],
    price_and_regular: tuple[int, int],
) -> Doubles:
    (attributes, numbers), (price, regular) = by_term, price_and_regular
    shares = np.zeros(len(rows))
    for index, row in enumerate(rows):
        if not 0 <= row < len(item_terms[0]):
            continue
        has_variants = offer_terms[1][row] > offer_terms[0][row]
        starts, ends, terms = offer_terms if has_variants else item_terms
        paid, usual = -1.0, np.inf
        for position in range(starts[row], ends[row] + 1):
            term = terms[position] if position < ends[row] else END_OF_OFFER
            if term == END_OF_OFFER:
                if 0 <= paid < usual < np.inf:
                    shares[index] = max(shares[index], 1 - paid / usual)
                paid, usual = -1.0, np.inf
            # A sold-out product has its variants' prices in one list, so the closest pair counts.
            elif attributes[term] == price and numbers[term] > paid:
                paid = numbers[term]
            elif attributes[term] == regular and numbers[term] < usual:
                usual = numbers[term]
    return shares
