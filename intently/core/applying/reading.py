"""How a ranking is read for a list of one length."""

from collections.abc import Sequence
from typing import NamedTuple

from intently.core.applying.pick import Pick
from intently.core.kernels import Ints

CHEAP = 100  # places of a ranking
SPARE = 3  # times what is wanted, where rules may pass over some


class Pins(NamedTuple):
    """Those of one list, in its order."""

    picks: Sequence[tuple[int, Pick]]  # each with its place
    rows: Ints


class Reading(NamedTuple):
    depth: int
    reaches_below: bool  # whether a boost or a reserve may bring in items from further down
    pins: Pins  # if every pinned item can be listed, as for most lists
