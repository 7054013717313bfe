"""What a request says about the page that its list is for."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from intently.core.catalog.item import Fields
from intently.core.kernels import Ints, Mask


class Page(NamedTuple):
    items: Ints  # the rows that it is about, or the cart's
    query: str  # of a search
    padded: bool  # whether trending items may fill a list of related ones
    # Which of a product's variants its filters admit.
    passing: Callable[[Sequence[Fields], int], Mask] | None = None
