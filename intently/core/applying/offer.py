"""The rows that have been read for a list, and which of them it takes."""

from collections.abc import Sequence
from math import isnan, nan
from operator import itemgetter

import numpy as np

from intently.core.applying.in_force import InForce
from intently.core.applying.limits import SeenLimit
from intently.core.applying.pick import Pick
from intently.core.applying.reading import Pins
from intently.core.applying.taking import NO_PARTS, take
from intently.core.kernels import Ints, Longs
from intently.core.strategies.eligible import Ranking
from intently.core.strategies.scores import RequestContext, Scores

Part = tuple[Scores, Ranking]


class Offer:
    """Its rows are the pins, the explored items, the top of the first ranking, and three kinds of
    parts from further down: `lifted` by boosts, `filling` the list, and `reserved`.

    `take` sets `rows`; `listed`, which are places in those; `missing`, the places that each reserve
    could not fill; and `last_place`, the last item's place by the boosts.
    """

    def __init__(self, pins: Pins, source: Scores, top: Ranking, rules: InForce) -> None:
        self._pins, self._source, self.top, self._rules = pins, source, top, rules
        self.lifted: list[Part] = []
        self.filling: list[Part] = []
        self.reserved: dict[int, list[Part]] = {}  # for the reserve of that index alone

    def take(
        self,
        explored: Sequence[tuple[int, Pick]],
        seen: Sequence[SeenLimit],
        request: RequestContext,
    ) -> None:
        self._first, first = self._pins.picks, self._pins.rows
        if explored:
            self._first = [*self._first, *explored]
            first = np.array([pick.row for _, pick in self._first], np.int32)
        rows, parts, self._below = [first, self.top.rows], NO_PARTS, self.lifted
        for _, part in self.lifted:
            rows.append(part.rows)
        if self.filling or self.reserved:
            parts = self._add_later(rows)
        self.rows = np.concatenate(rows)
        sizes = len(self._pins.rows), len(explored), len(rows[1])
        listed, moves, missing, self.last_place = take(
            self.rows, sizes, parts, seen, self._rules, request
        )
        self.listed: list[int] = listed.tolist()
        self.missing: list[int] = missing.tolist()
        self._moves: list[list[int]] = moves.tolist()

    def listed_of_top(self) -> list[int]:
        """Places in `top`."""
        start, size = len(self._first), len(self.top.rows)
        return [at - start for at in self.listed if 0 <= at - start < size]

    def held(self, reserve: int) -> list[int]:
        """Those of `listed` that no further rows can displace: the pins, and what the reserves up
        to this one took."""
        rules = range(len(self._rules.boosts), len(self._rules.boosts) + reserve + 1)
        pins = [at for at in self.listed if at < len(self._pins.rows)]
        return pins + [self.listed[place] for place, rule in self._moves if rule in rules]

    def picks(self) -> list[Pick]:
        first, source, moving = self._first, self._source, self._rules.moving
        row, score, start = self.rows.item, self.top.scores.item, len(first)
        end = start + len(self.top.rows)
        held, picks = [], []
        for at in self.listed:
            if at < start:
                held.append(first[at])
            elif at < end:
                picks.append(Pick(row(at), score(at - start), source))
            else:
                picks.append(self._from_below(at - end))
        for place, rule in self._moves:
            picks[place - len(held)].rules += moving[rule]
        if first is not self._pins.picks:
            held.sort(key=itemgetter(0))
        for place, pick in held:
            picks.insert(place - 1, pick)
        return picks

    def _add_later(self, rows: list[Ints]) -> Longs:
        """Add the rows that follow the lifted ones. Returns where each part that fills the list
        begins, and then each reserve's own rows."""
        starts, size, self._below = [], sum(map(len, rows)), self.lifted + self.filling
        for _, part in self.filling:
            rows.append(part.rows)
            starts.append(size)
            size += len(part.rows)
        for index in range(len(self._rules.reserves)):
            starts.append(size)
            for one in self.reserved.get(index, ()):
                self._below.append(one)
                rows.append(one[1].rows)
                size += len(rows[-1])
        return np.array(starts, np.int64)

    def _from_below(self, at: int) -> Pick:
        """It has a score only if that comes from the first ranking."""
        for source, (rows, scores) in self._below:
            if at < len(rows):
                score = scores.item(at) if source is self._source else nan
                return Pick(rows.item(at), None if isnan(score) else score, source)
            at -= len(rows)
        raise IndexError(at)
