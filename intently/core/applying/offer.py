"""The rows that have been read for a list, and which of them it takes."""

from collections.abc import Sequence
from math import isnan, nan
from operator import itemgetter

import numpy as np

from intently.core.applying.in_force import InForce
from intently.core.applying.limits import SeenLimit
from intently.core.applying.pick import Pick
from intently.core.applying.reading import Pins
from intently.core.applying.taking import NO_PARTS, NOT_SEEN, seen_for_kernel, take
from intently.core.kernels import NO_ROWS, Ints, Longs
from intently.core.strategies.eligible import Ranking
from intently.core.strategies.scores import RequestContext, Scores

Part = tuple[Scores, Ranking]


class Offer:
    """Its rows are the pins, the explored items, the top of the first ranking, and three kinds of
    parts from further down: `lifted` by boosts, `filling` the list, and `reserved`.

    `take` sets `listed`, `missing` and `last_place`, as `Taken` describes them.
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
        self._first, first = self._pins
        if explored:
            self._first = [*self._first, *explored]
            first = np.array([pick.row for _, pick in self._first], np.int32)
        self._later, starts = self._in_order() if self.filling or self.reserved else ([], NO_PARTS)
        self.listed, self._other_rules, self.missing, self.last_place = take(
            first,
            self.top.rows,
            _rows(self.lifted),
            _rows(self._later),
            starts,
            len(self._pins.rows),
            request.n,
            request.catalog.index.popular,
            self._rules.for_kernel,
            seen_for_kernel(seen) if seen else NOT_SEEN,
        )

    def listed_rows(self) -> list[int]:
        return [row for _, row, _ in self.listed]

    def listed_of_top(self) -> list[int]:
        """Places in `top`."""
        return [at for at, _, _ in self.listed if 0 <= at < len(self.top.rows)]

    def held(self, reserve: int) -> list[int]:
        """The listed rows that no further ones can displace: the pins, and what the reserves up to
        this one took."""
        rules = range(len(self._rules.boosts), len(self._rules.boosts) + reserve + 1)
        pins_end = len(self._pins.rows) - len(self._first)
        return [row for at, row, rule in self.listed if at < pins_end or rule in rules]

    def picks(self) -> list[Pick]:
        first, source, moving = self._first, self._source, self._rules.moving
        score, size = self.top.scores.item, len(self.top.rows)
        held, picks = [], []
        for at, row, rule in self.listed:
            if at < 0:  # before the top
                held.append(first[at])
            elif at < size:
                picks.append(Pick(row, score(at), source, moving[rule]))
            else:
                picks.append(Pick(row, *self._from_below(at - size), moving[rule]))
        for index, rule in self._other_rules:
            pick = picks[index - len(held)]
            pick.rules = moving[rule] + pick.rules
        if first is not self._pins.picks:
            held.sort(key=itemgetter(0))
        for place, pick in held:
            picks.insert(place - 1, pick)
        return picks

    def _in_order(self) -> tuple[list[Part], Longs]:
        """The parts that follow the lifted ones. And where among their rows each part begins that
        fills the list, and then each reserve's own rows."""
        later, starts, size = self.filling.copy(), [], 0
        for _, part in later:
            starts.append(size)
            size += len(part.rows)
        for index in range(len(self._rules.reserves)):
            starts.append(size)
            for one in self.reserved.get(index, ()):
                later.append(one)
                size += len(one[1].rows)
        return later, np.array(starts, np.int64)

    def _from_below(self, at: int) -> tuple[float | None, Scores]:
        """A row's score and source. It has a score only if that comes from the first ranking."""
        for source, (rows, scores) in self.lifted + self._later:
            if at < len(rows):
                score = scores.item(at) if source is self._source else nan
                return None if isnan(score) else score, source
            at -= len(rows)
        raise IndexError(at)


def _rows(parts: list[Part]) -> Ints:
    if len(parts) > 1:
        return np.concatenate([part.rows for _, part in parts])
    return parts[0][1].rows if parts else NO_ROWS
