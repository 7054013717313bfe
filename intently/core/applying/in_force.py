"""The rules that hold for one list, as masks and rows of one state of the catalog."""

from collections.abc import Callable, Collection, Sequence
from functools import reduce
from math import prod
from operator import or_
from typing import Any, NamedTuple, get_args

import numpy as np

from intently.core.applying.bits import Bits, bits_of
from intently.core.applying.boosts import LIFTED_TO, Boosted, boosted, depth_for
from intently.core.applying.pick import Pick
from intently.core.applying.pins import Pinned, placed
from intently.core.applying.reading import CHEAP, SPARE, Pins, Reading
from intently.core.applying.rule_set import Entry
from intently.core.filter import alternatives
from intently.core.kernels import NO_ROWS, Ints, Mask, MutableRagged
from intently.core.rules import Action
from intently.core.strategies.matches import Matches
from intently.core.vocabulary import UNKNOWN

_NO_TERMS = (np.empty(0, np.int64), np.empty(0, np.int64), NO_ROWS), NO_ROWS


class Matching(NamedTuple):
    """A rule with a filter. `amount` is its factor, or its places."""

    entry: Entry
    matches: Matches
    amount: float


class Limit(NamedTuple):
    entry: Entry
    attribute: int  # may be UNKNOWN
    most: int


Bound = Matching | Pinned | Limit


class InForce:
    """Each list has the rule that outranks the others first."""

    def __init__(
        self,
        bound: Sequence[Bound] = (),
        allowed: Mask | None = None,
        bits: Callable[[tuple[Matches, ...]], Bits] = bits_of,
        terms: tuple[MutableRagged, Ints] = _NO_TERMS,
    ) -> None:
        """`allowed` is what may be recommended under the exclusions that hold on every page.
        `bits` may remember its results, since many pages have the same boosts and reserves.
        `terms` are each row's, and each one's attribute."""
        by_action: dict[str, list[Any]] = {action: [] for action in get_args(Action)}
        for one in bound:
            by_action[one.entry.rule.action].append(one)
        self.exclusions: list[Matching] = by_action["exclude"]
        self.boosts: list[Matching] = by_action["boost"]
        self.reserves: list[Matching] = by_action["reserve"]
        self.pins: list[Pinned] = by_action["pin"]
        self.limits: list[Limit] = by_action["at_most"]
        self.pinned = np.array([one.row for one in self.pins if one.row != UNKNOWN], np.int32)
        self.moves_items = len(bound) > len(self.exclusions)
        # Numbered as in `for_kernel`. Each is a tuple, for a pick's rules. The last is for none.
        self.moving = [*((one.entry,) for one in (*self.boosts, *self.reserves)), ()]
        self.reach = prod(one.amount for one in self.boosts if one.amount > 1)
        # The bits of the boosts and then the reserves; their factors; their places; the limits.
        self.for_kernel = (
            bits(tuple([one.matches for one in (*self.boosts, *self.reserves)])),
            np.array([one.amount for one in self.boosts], np.float64),
            np.array([one.amount for one in self.reserves], np.int32),
            (
                np.array([one.attribute for one in self.limits], np.int32),
                np.array([one.most for one in self.limits], np.int32),
                *terms,
            ),
        )
        self._allowed = allowed
        self._readings: dict[int, Reading] = {}
        self._excluded_here = [one for one in self.exclusions if one.entry.depends_on_page]

    def allowed(self, recommendable: Mask) -> Mask:
        """For each row, whether it may be recommended and is not excluded."""
        allowed = recommendable if self._allowed is None else self._allowed
        for one in self._excluded_here:
            allowed = allowed > one.matches.mask[:-1]  # true, and not matched
        return allowed

    def reading(self, n: int) -> Reading:
        if (found := self._readings.get(n)) is None:
            depth = depth_for(self.reach, n)
            if self.reserves or (self.limits and self.boosts):
                depth = max(depth, CHEAP)
            elif self.limits:
                depth = max(depth, min(n * SPARE, CHEAP))
            below = bool(self.reserves) or self.reach * n >= LIFTED_TO
            found = self._readings[n] = Reading(depth, below, self.pins_for(self.pinned, n))
        return found

    def pins_for(self, listable: Ints, n: int) -> Pins:
        """For a list of n. `listable` is part of `pinned`."""
        pins = placed(self.pins, listable.tolist(), n)
        picks = [(at, Pick(one.row, None, None, (one.entry,), True)) for at, one in pins.items()]
        return Pins(picks, np.array([one.row for one in pins.values()], np.int32))

    def boosted(self, rows: Ints, popular: int) -> Boosted:
        return boosted(rows, *self.for_kernel[:2], popular)

    def factor_of(self, row: int) -> float:
        """The product of the boosts that match a row of the catalog."""
        return prod(one.amount for one in self.boosts if one.matches.mask[row])

    def excluded(self, rows: Ints) -> Mask:
        """For rows of the catalog, whether an exclusion matches."""
        nothing = np.zeros(len(rows), np.bool_)
        return reduce(or_, (one.matches.of(rows) for one in self.exclusions), nothing)

    def excluded_unknown(self, names: Collection[str]) -> set[str]:
        """Of items that the catalog lacks, and that so have nothing but an id: the excluded."""
        found: set[str] = set()
        for one in self.exclusions:
            for conditions in alternatives(one.entry.rule.filter or {}):
                left = set(names)
                for name, condition in conditions:
                    if name == "item_id":
                        left -= set(map(str, condition.none_of or ()))
                        if condition.any_of is not None:
                            left &= set(map(str, condition.any_of))
                    elif condition.any_of is not None or condition.has_range or condition.same:
                        left.clear()
                found |= left
        return found


NOTHING_IN_FORCE = InForce()
