"""Where pinned items go."""

from collections.abc import Container, Sequence
from itertools import chain
from operator import attrgetter, itemgetter
from typing import NamedTuple

from intently.core.applying.rule_set import Entry


class Pinned(NamedTuple):
    entry: Entry
    row: int  # may be UNKNOWN
    position: int


def placed(pins: Sequence[Pinned], listable: Container[int], n: int) -> dict[int, Pinned]:
    """The pin that holds each place of a list of n, in the list's order.

    An item that is pinned twice takes the earlier place. Of two pins on one place the first keeps
    it, and the other takes the next that is free.
    """
    by_row: dict[int, Pinned] = {}
    for pin in sorted(pins, key=attrgetter("position")):
        if pin.position <= n and pin.row in listable:
            by_row.setdefault(pin.row, pin)
    places: dict[int, Pinned] = {}
    for pin in [one for one in by_row.values() if places.setdefault(one.position, one) is not one]:
        nearest = chain(range(pin.position, n + 1), range(pin.position, 0, -1))
        if free := next((place for place in nearest if place not in places), None):
            places[free] = pin
    return dict(sorted(places.items(), key=itemgetter(0)))
