"""The items that one filter of a rule matches."""

from functools import cached_property

import numpy as np

from intently.core.catalog.live import LiveCatalog
from intently.core.kernels import Doubles, Ints, Mask, MutableRagged, Weighted, kernel

_FEW = 500


class Matches:
    def __init__(self, mask: Mask, catalog: LiveCatalog, trend_order: Ints) -> None:
        """`mask` has one for each row, and a last one for all items that the catalog lacks."""
        self.mask, self._catalog, self._trend_order = mask, catalog, trend_order

    def of(self, rows: Ints) -> Mask:
        return self.mask.take(rows, mode="clip")

    def among(self, rows: Ints, scores: Doubles) -> Weighted | None:
        """Those of the rows that match, and their scores; None if there are none."""
        return _matching(rows, scores, self.mask)

    @cached_property
    def are_few(self) -> bool:
        """Whether scoring them all costs less than searching a ranking for them."""
        return len(self.by_trend) <= _FEW

    @cached_property
    def are_new(self) -> bool:
        """Whether none of them has had an event."""
        return not self.mask[: self._catalog.index.popular].any()

    @cached_property
    def terms(self) -> Mask:
        """For each term, whether one of `by_trend` has it."""
        return _terms(self.by_trend, self._catalog.item_terms.arrays, len(self._catalog.terms))

    @cached_property
    def by_trend(self) -> Ints:
        """Those that may be recommended: the trending ones first, then the rest by popularity."""
        left, order = self.mask[:-1] & self._catalog.recommendable, self._catalog.order
        trending = self._trend_order.compress(left.take(self._trend_order))
        left[trending] = False
        return np.concatenate((trending, order.compress(left.take(order))))


@kernel
def _terms(rows: Ints, item_terms: MutableRagged, count: int) -> Mask:
    (starts, ends, terms), found = item_terms, np.zeros(count, np.bool_)
    for row in rows:
        for position in range(starts[row], ends[row]):
            found[terms[position]] = True
    return found


@kernel
def _matching(rows: Ints, scores: Doubles, mask: Mask) -> Weighted | None:
    places, count = np.empty(len(rows), np.int64), 0
    for at, row in enumerate(rows):
        places[count] = at
        count += mask[min(row, len(mask) - 1)]
    return (rows[places[:count]], scores[places[:count]]) if count else None
