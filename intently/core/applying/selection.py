"""From scores to a list, under the shop's rules and the limit on seen items."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, repeat
from math import isnan
from operator import itemgetter

import numpy as np

from intently.core.applying.boosts import LIFTED_TO, depth_for, room_for
from intently.core.applying.in_force import InForce, Matching
from intently.core.applying.limits import SeenLimit, narrowed
from intently.core.applying.part import Part, Pick
from intently.core.applying.pins import Pinned
from intently.core.applying.taking import NO_RESERVE, Offer, take
from intently.core.kernels import NO_ROWS, Ints
from intently.core.strategies.eligible import Eligible, Ranking
from intently.core.strategies.scores import RequestContext, Scores

_CHEAP, _DEEPEST = 100, 4000  # places of a ranking
_ONE_PART = np.empty(0, np.int64)
_SPARE = 3  # times what is wanted, where rules may pass over some


class Selection:
    """Reads as much of the rankings as the rules need. Once a limit is reached, what it rules out
    becomes ineligible, so that a few rounds fill the list from any depth."""

    def __init__(self, rankings: Sequence[Scores], request: RequestContext, rules: InForce) -> None:
        self._rankings, self._request, self._rules = rankings, request, rules
        self._eligible, self._pinned = request.eligible, NO_ROWS
        self._pins: dict[int, Pinned] = {}
        self._met: list[Ints] = []  # rows that were read, beside those of the parts
        if rules.pins:
            rows = rankings[-1].pinnable(rules.pinned)
            listable = request.eligible.first_of(rows, len(rows))
            self._pins, self._pinned = rules.pins_for(listable, request.n)
            self._eligible = request.eligible.without(self._pinned)
            self._met.append(listable)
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
                self._met.append(rows)
                return list(map(Pick, rows.tolist(), best.tolist(), repeat(rankings[0])))
        self._seen, self._first = seen, self._pinned
        if explored:
            self._first = np.append(
                self._pinned, np.array([one.row for _, one in explored], np.int32)
            )
        if self._parts:
            if not explored:  # the later parts were read under other limits
                del self._parts[1:]
            self._take()
        else:
            self._read_first(seen)
        self._fill()
        if rules.reserves and self._unfinished() and max(self._taken.missing) > 0:
            for index, reserve in enumerate(rules.reserves):
                self._fill_reserve(index, reserve)
            self._fill()  # their items may have used up a limit that others needed
        return self._as_picks(explored)

    def rows_read(self) -> Ints:
        """The list would be the same if any others were not eligible."""
        return np.concatenate([*self._met, *[part.read for part in self._parts]])

    def _read_first(self, seen: Sequence[SeenLimit]) -> None:
        rules, n, scores = self._rules, self._request.n, self._rankings[0]
        depth = depth_for(rules, n)
        if rules.reserves or (rules.limits and rules.boosts):
            depth = max(depth, _CHEAP)
        elif rules.limits:
            depth = max(depth, min(n * _SPARE, _CHEAP))
        elif seen and not (rules.moves_items or scores.test):  # so that one reading is enough
            depth = min(n + max(len(rows) - most for rows, most in seen), n * _SPARE)
        depth = depth if depth > n else n - len(self._pins)
        while True:
            self._parts = [part := self._read(scores, self._eligible, depth, untested=depth > n)]
            self._read_whole = part.ranked < depth
            if rules.reach * n >= LIFTED_TO and self._unfinished():
                self._lift(part)
            self._take()
            # Where boosts have pushed down most of what was read, better items may stand below it.
            if self._read_whole or depth >= _DEEPEST or not rules.boosts:
                break
            last_place = self._taken.items[-1][2] if self._taken.items else 0
            if last_place * (rules.reach if depth < _CHEAP else 1) <= depth:
                break
            self._met.append(part.read)
            depth *= _SPARE

    def _read(self, scores: Scores, eligible: Eligible, depth: int, *, untested: bool) -> Part:
        test = scores.test if untested else None
        ranking = scores.untested(eligible, depth) if test else scores.best(eligible, depth)
        return Part(scores, ranking, test)

    def _lift(self, part: Part) -> None:
        """Fetch the boosted items that would be listed, but that the ranking has not reached."""
        n, popular = self._request.n, self._request.catalog.index.popular
        for boost in self._rules.raising:
            if boost.amount * n >= LIFTED_TO:
                room, read = room_for(boost, part.read, part.ranked, popular, n)
                if not room:
                    continue
                for scores, found in self._further(boost, self._eligible.without(read), room):
                    part.extend(scores, found)

    def _unfinished(self) -> Sequence[Scores]:
        """The rankings that may hold more than has been read."""
        return self._rankings[self._read_whole :]

    def _fill(self) -> None:
        for scores in self._unfinished():
            while missing := self._request.n - len(self._taken.items):
                depth = max(depth_for(self._rules, missing), missing)
                listed = [row for _, row, *_ in self._taken.items]
                eligible = self._unread(listed)
                part = self._read(scores, eligible, depth, untested=False)
                self._parts.append(part)
                self._take()
                if part.ranked < depth:
                    break

    def _fill_reserve(self, index: int, reserve: Matching) -> None:
        explored = len(self._first) - len(self._pinned)
        while (missing := self._taken.missing[index]) > 0:
            taken = self._taken.items
            held = [row for at, row, _, _, by in taken if at < -explored or 0 <= by <= index]
            if len(held) == self._request.n:
                break
            eligible = self._unread(held)
            if not (found := list(self._further(reserve, eligible, missing))):
                break
            self._parts += [Part(*one) for one in found]
            self._take()

    def _further(
        self, rule: Matching, eligible: Eligible, n: int
    ) -> Iterator[tuple[Scores, Ranking]]:
        """Up to n more of the rule's items, from the rankings that can list them."""
        for scores in self._unfinished():
            if not len(by_trend := eligible.first_of(rule.matches.by_trend, n)):
                return
            if len((found := scores.best_among(rule.matches, eligible, by_trend)).rows):
                yield scores, found
                if not (n := len(by_trend) - len(found.rows)):
                    return
                eligible = eligible.without(found.rows)

    def _take(self) -> None:
        """Decide the list from what has been read."""
        rules, catalog, n = self._rules, self._request.catalog, self._request.n
        pins, (part, *later) = len(self._pinned), self._parts
        while True:
            offer = Offer(own := part.ranking.rows, part.ranked, _ONE_PART)
            if later:
                rows = [own, *(one.ranking.rows for one in later)]
                starts = np.array([*accumulate(map(len, rows[:-1]))], np.int64)
                offer = Offer(np.concatenate(rows), part.ranked, starts)
            self._taken = take(self._first, pins, offer, self._seen, rules, catalog, n)
            if not part.test:
                return
            listed = [at for at, *_ in self._taken.items if 0 <= at < len(own)]
            if not part.sift(listed, rules, catalog.index.popular):
                return

    def _unread(self, listed: list[int]) -> Eligible:
        """What is left to read, and no limit rules out once these rows are listed."""
        unread = self._eligible.without(np.concatenate([part.read for part in self._parts]))
        return narrowed(unread, listed, self._seen, self._rules.limits)

    def _as_picks(self, explored: Sequence[tuple[int, Pick]]) -> list[Pick]:
        """One has a score only if that comes from the first ranking."""
        rules, scored_by, (part, *later) = self._rules, self._rankings[0], self._parts
        scores, sources = part.ranking.scores, part.sources
        if later:
            scores = np.concatenate([one.ranking.scores for one in self._parts])
            sources = [source for one in self._parts for source in one.sources]
        first = [
            (place, Pick(pin.row, None, None, 1, True, (pin.entry,)))
            for place, pin in self._pins.items()
        ]
        first += explored
        held, picks = [], []
        for at, row, _, factor, reserve in self._taken.items:
            if at < 0:
                held.append(first[at])
                continue
            score, source = scores.item(at), sources[at]
            has_score = source is scored_by and not isnan(score)
            reserves = () if reserve == NO_RESERVE else (rules.reserves[reserve].entry,)
            picks.append(Pick(row, score if has_score else None, source, factor, False, reserves))
        for index, boost in reversed(self._taken.boosts):
            pick = picks[index - len(held)]
            pick.rules = rules.boosts[boost].entry, *pick.rules
        for place, pick in sorted(held, key=itemgetter(0)):
            picks.insert(place - 1, pick)
        return picks
