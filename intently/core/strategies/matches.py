"""The items that one filter of a rule matches."""

from functools import cached_property

import numpy as np

from intently.core.catalog.live import LiveCatalog
from intently.core.kernels import Ints, Mask


class Matches:
    def __init__(self, mask: Mask, catalog: LiveCatalog, trend_order: Ints) -> None:
        """`mask` has one for each row, and a last one for all items that the catalog lacks."""
        self.mask, self._catalog, self._trend_order = mask, catalog, trend_order

    def of(self, rows: Ints) -> Mask:
        return self.mask.take(rows, mode="clip")

    @cached_property
    def by_trend(self) -> Ints:
        """Those that may be recommended: the trending ones first, then the rest by popularity."""
        left, order = self.mask[:-1] & self._catalog.recommendable, self._catalog.order
        trending = self._trend_order.compress(left.take(self._trend_order))
        left[trending] = False
        return np.concatenate((trending, order.compress(left.take(order))))
