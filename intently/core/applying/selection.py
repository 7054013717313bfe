"""From scores to a list, under the shop's rules and the limit on seen items."""

from collections.abc import Iterator, Sequence
from itertools import repeat
from operator import itemgetter

import numpy as np

from intently.core.applying.boosts import LIFT_STEP, LIFTED_TO, depth_for, hits
from intently.core.applying.in_force import InForce, Matching, Pinned
from intently.core.applying.limits import NO_RESERVE, Limits, SeenLimit
from intently.core.applying.part import Part, Pick
from intently.core.applying.pins import placed
from intently.core.kernels import NO_ROWS
from intently.core.strategies.eligible import Eligible, Ranking
from intently.core.strategies.scores import RequestContext, Scores

_CHEAP, _DEEPEST = 100, 4000  # places of a ranking
_SPARE = 3  # times what is wanted, where rules may pass over some


class Selection:
    """Reads as much of the rankings as the rules need. Once a limit is reached, what it rules out
    becomes ineligible, so that a few rounds fill the list from any depth."""

    def __init__(self, rankings: Sequence[Scores], request: RequestContext, rules: InForce) -> None:
        self._rankings, self._request, self._rules = rankings, request, rules
        self._eligible, self._pinned = request.eligible, NO_ROWS
        self._pins: dict[int, Pinned] = {}
        if rules.pins:
            rows = rankings[-1].pinnable(rules.pinned)
            listable = request.eligible.first_of(rows, len(rows)).tolist()
            self._pins = placed(rules.pins, listable, request.n)
            self._pinned = np.array([pin.row for pin in self._pins.values()], np.int32)
            self._eligible = request.eligible.without(self._pinned)
        self._parts: list[Part] = []
        self._read_whole = False  # whether the first part holds all of the first ranking

    def picks(
        self, seen: Sequence[SeenLimit], explored: Sequence[tuple[int, Pick]] = ()
    ) -> list[Pick]:
        """The list. `explored` picks go to their positions, if pins and reserves leave room."""
        request, rules, rankings = self._request, self._rules, self._rankings
        seen = [limit for limit in seen if limit.most < min(request.n, len(limit.rows))]
        if not (rules.moves_items or seen or explored):
            rows, best = rankings[0].best(request.eligible, request.n)
            if len(rows) == request.n or len(rankings) == 1:  # as most lists are
                return list(map(Pick, rows.tolist(), best.tolist(), repeat(rankings[0])))
        self._limits = Limits(request.catalog, rules, seen)
        self._first = self._pinned
        if explored:
            self._first = np.append(
                self._pinned, np.array([one.row for _, one in explored], np.int32)
            )
        if self._parts:
            if not explored:  # the later parts were read under other limits
                del self._parts[1:]
            self._take()
        else:
            self._read_first()
        self._fill()
        if any(missing > 0 for missing in self._taken.missing):
            for index, reserve in enumerate(rules.reserves):
                self._fill_reserve(index, reserve)
            self._fill()  # their items may have used up a limit that others needed
        return self._as_picks(explored)

    def _read_first(self) -> None:
        rules, n, scores = self._rules, self._request.n, self._rankings[0]
        depth = depth_for(rules, n)
        if rules.reserves or (rules.limits and rules.boosts):
            depth = max(depth, _CHEAP)
        elif rules.limits:
            depth = max(depth, min(n * _SPARE, _CHEAP))
        depth = depth if depth > n else n - len(self._pins)
        while True:
            self._parts = [self._read(scores, self._eligible, depth, untested=depth > n)]
            self._read_whole = len(self._parts[0].read) < depth
            self._take()
            # Where boosts have pushed down most of what was read, better items may stand below it.
            needed = self._last_place() * (rules.reach if depth < _CHEAP else 1)
            if self._read_whole or depth >= _DEEPEST or needed <= depth:
                break
            depth *= _SPARE
        if rules.reach * n >= LIFTED_TO and self._lift(self._parts[0]):
            self._take()

    def _read(self, scores: Scores, eligible: Eligible, depth: int, *, untested: bool) -> Part:
        test = scores.test if untested else None
        ranking = scores.untested(eligible, depth) if test else scores.best(eligible, depth)
        return Part(scores, ranking, self._rules, self._request.catalog.index.popular, test)

    def _lift(self, part: Part) -> bool:
        """Fetch the boosted items that would be listed, but that the ranking has not reached."""
        before = len(part.rows)
        for index, boost in enumerate(self._rules.boosts):
            room = self._request.n * boost.amount - part.boosted.next_places.item(index)
            if boost.amount > 1 and room >= 0:
                wanted = int(room // LIFT_STEP) + 1
                for scores, found in self._further(boost, self._unread(), wanted):
                    part.extend(scores, found)
        return len(part.rows) > before

    def _fill(self) -> None:
        for scores in self._rankings[self._read_whole :]:
            while missing := self._request.n - len(self._taken.places):
                depth = max(depth_for(self._rules, missing), missing)
                eligible = self._limits.narrowed(self._unread(), self._listed())
                self._parts.append(part := self._read(scores, eligible, depth, untested=False))
                self._take()
                if part.ranked < depth:
                    break

    def _fill_reserve(self, index: int, reserve: Matching) -> None:
        popular, first = self._request.catalog.index.popular, len(self._pinned)
        while (missing := self._taken.missing[index]) > 0:
            taken = zip(self._taken.places, self._taken.reserves, strict=True)
            held = [self._rows.item(at) for at, by in taken if at < first or 0 <= by <= index]
            if len(held) == self._request.n:
                break
            eligible = self._unread()
            eligible = self._limits.narrowed(eligible, held) if held else eligible
            if not (found := list(self._further(reserve, eligible, missing))):
                break
            self._parts += [Part(scores, one, self._rules, popular) for scores, one in found]
            self._take()

    def _further(
        self, rule: Matching, eligible: Eligible, n: int
    ) -> Iterator[tuple[Scores, Ranking]]:
        """Up to n more of the rule's items, from the rankings that can list them."""
        n = len(eligible.first_of(rule.matches.by_trend, n))
        for scores in self._rankings[self._read_whole :]:
            if n and len((found := scores.best_among(rule.matches, eligible, n)).rows):
                yield scores, found
                if n := n - len(found.rows):
                    eligible = eligible.without(found.rows)

    def _take(self) -> None:
        """Decide the list from what has been read."""
        rules, first, pins = self._rules, self._first, len(self._pinned)
        while True:
            rows = self._rows = np.concatenate([first, *[part.rows for part in self._parts]])
            sizes = self._request.n, pins, len(first) - pins
            self._taken = self._limits.take(rows, hits(rules.reserves, rows), sizes)
            if not (self._parts[0].test and self._parts[0].sift(self._places_in_first())):
                break

    def _places_in_first(self) -> list[int]:
        start, size = len(self._first), len(self._parts[0].rows)
        return [at - start for at in self._taken.places if 0 <= at - start < size]

    def _last_place(self) -> float:
        if not (self._rules.boosts and (places := self._places_in_first())):
            return 0
        return self._parts[0].boosted.places.item(places[-1])

    def _unread(self) -> Eligible:
        return self._eligible.without(np.concatenate([part.read for part in self._parts]))

    def _listed(self) -> list[int]:
        return [self._rows.item(at) for at in self._taken.places]

    def _as_picks(self, explored: Sequence[tuple[int, Pick]]) -> list[Pick]:
        rules, picks = self._rules, []
        fixed = [
            (place, Pick(pin.row, None, None, pinned=True, rules=(pin.entry,)))
            for place, pin in self._pins.items()
        ]
        fixed += explored
        held, parts, start = [], iter(self._parts), len(fixed)
        part = next(parts)
        for at, reserve in zip(self._taken.places, self._taken.reserves, strict=True):
            if at < len(fixed):
                held.append(fixed[at])
                continue
            while at - start >= len(part.rows):
                start, part = start + len(part.rows), next(parts)
            picks.append(pick := part.pick(at - start, self._rankings[0]))
            if reserve != NO_RESERVE:
                pick.rules = *pick.rules, rules.reserves[reserve].entry
        for place, pick in sorted(held, key=itemgetter(0)):
            picks.insert(place - 1, pick)
        return picks
