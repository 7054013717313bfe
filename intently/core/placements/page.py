"""What a request says about the page that its list is for."""

from typing import NamedTuple

from intently.core.kernels import Ints


class Page(NamedTuple):
    items: Ints  # the rows that it is about, or the cart's
    query: str  # of a search
    padded: bool  # whether trending items may fill a list of related ones
