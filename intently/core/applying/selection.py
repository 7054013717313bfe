"""From scores to a list, under the shop's rules and the limit on seen items."""

from collections.abc import Sequence
from itertools import repeat

import numpy as np

from intently.core.applying.boosts import depth_for
from intently.core.applying.in_force import InForce
from intently.core.applying.limits import SeenLimit, narrowed
from intently.core.applying.offer import Offer, Part
from intently.core.applying.pick import Pick
from intently.core.applying.reading import CHEAP, SPARE
from intently.core.applying.shortfall import shortfall
from intently.core.applying.sifting import Sieve
from intently.core.kernels import Ints
from intently.core.strategies.eligible import Eligible
from intently.core.strategies.matches import Matches
from intently.core.strategies.scores import RequestContext, Scores

_DEEPEST = 4000  # places of a ranking


class Selection:
    """Reads as much of the rankings as the rules need. Once a limit is reached, what it rules out
    becomes ineligible, so that a few rounds fill the list from any depth."""

    def __init__(self, rankings: Sequence[Scores], request: RequestContext, rules: InForce) -> None:
        self._rankings, self._request, self._rules = rankings, request, rules
        self._met: list[Ints] = []  # every row that was read
        self._has_read = False

    def picks(
        self, seen: Sequence[SeenLimit], explored: Sequence[tuple[int, Pick]] = ()
    ) -> list[Pick]:
        """The list. `explored` picks go to their positions, if pins and reserves leave room."""
        request, rules, rankings = self._request, self._rules, self._rankings
        if seen:
            seen = [limit for limit in seen if limit.most < min(request.n, len(limit.rows))]
        if not (rules.moves_items or seen or explored):
            rows, best = rankings[0].best(request.eligible, request.n)
            if len(rows) == request.n or len(rankings) == 1:  # as most lists are
                self._met.append(rows)
                return list(map(Pick, rows.tolist(), best.tolist(), repeat(rankings[0])))
        self._seen, self._explored = seen, explored
        if not self._has_read:
            self._read_top()
        else:
            if not explored:  # those were read under other limits
                self._offer.filling, self._offer.reserved = [], {}
            self._take()
        if len(self._offer.listed) < request.n:
            self._fill()
        if any(self._offer.missing) and self._unfinished:
            for index in range(len(rules.reserves)):
                self._fill_reserve(index)
            self._fill()
        return self._offer.picks()

    def rows_read(self) -> Ints:
        """The list would be the same if any others were not eligible."""
        return np.concatenate(self._met)

    def _read_top(self) -> None:
        request, rules, rankings = self._request, self._rules, self._rankings
        n, scores, eligible = request.n, rankings[0], request.eligible
        depth, reaches_below, pins = rules.reading(n)
        if rules.pins:
            listable = eligible.first_of(rankings[-1].pinnable(rules.pinned), len(rules.pinned))
            if len(listable) < len(rules.pinned):
                pins = rules.pins_for(listable, n)
            eligible = eligible.without(pins.rows)
            self._met.append(listable)
        elif self._seen and not (rules.moves_items or scores.test):  # so that one reading is enough
            depth = min(n + max(len(rows) - most for rows, most in self._seen), n * SPARE)
        self._eligible, self._has_read = eligible, True
        depth = depth if depth > n else n - len(pins.rows)
        while True:
            self._sieve = None
            if scores.test and depth > n:
                self._sieve = Sieve(scores.test, rules, request.catalog.index.popular)
            top = (scores.untested if self._sieve else scores.best)(eligible, depth)
            self._offer = offer = Offer(pins, scores, top, rules)
            self._read = top.rows  # with those that the sieve will drop
            self._met.append(top.rows)
            is_whole = len(top.rows) < depth
            self._unfinished = rankings[is_whole:]  # those that may hold more than has been read
            if reaches_below and self._unfinished:
                self._fetch_below(is_whole)
            self._take()
            # Where boosts have pushed down most of what was read, better items may stand below it.
            needed = offer.last_place if depth >= CHEAP else offer.last_place * rules.reach
            if needed <= depth or is_whole or depth >= _DEEPEST or not rules.boosts:
                return
            depth *= SPARE

    def _fetch_below(self, is_whole: bool) -> None:
        """The items of boosts and reserves that would be listed, but that the top lacks."""
        request, rules, offer = self._request, self._rules, self._offer
        popular, unread = request.catalog.index.popular, self._eligible
        wanted, read = shortfall(self._read, request.n, popular, *rules.for_kernel[:3])
        if read:
            unread = unread.without(np.array(read, np.int32))
        for index, count in wanted:
            if index < len(rules.boosts):
                eligible = unread
                for _, part in offer.lifted:
                    eligible = eligible.without(part.rows)
                offer.lifted += self._further(rules.boosts[index].matches, eligible, count)
            elif not is_whole:  # or else the next ranking has yet to score its items
                reserve = index - len(rules.boosts)
                offer.reserved[reserve] = self._further(
                    rules.reserves[reserve].matches, unread, count
                )

    def _fill(self) -> None:
        offer = self._offer
        for scores in self._unfinished:
            while missing := self._request.n - len(offer.listed):
                depth = depth_for(self._rules.reach, missing)
                part = scores.best(self._left(offer.filling, offer.listed_rows()), depth)
                self._met.append(part.rows)
                offer.filling.append((scores, part))
                self._take()
                if len(part.rows) < depth:
                    break

    def _fill_reserve(self, index: int) -> None:
        offer, matches = self._offer, self._rules.reserves[index].matches
        while offer.missing[index] and len(held := offer.held(index)) < self._request.n:
            eligible = self._left(own := offer.reserved.setdefault(index, []), held)
            if not (found := self._further(matches, eligible, offer.missing[index])):
                break
            own += found
            offer.filling = []  # its items displace others, which changes what the limits rule out
            self._take()

    def _further(self, matches: Matches, eligible: Eligible, n: int) -> list[Part]:
        """Up to n more of a rule's items, from the rankings that can list them."""
        parts: list[Part] = []
        for scores in self._unfinished:
            if not len(by_trend := eligible.first_of(matches.by_trend, n)):
                break
            if count := len((found := scores.best_among(matches, eligible, by_trend)).rows):
                parts.append((scores, found))
                self._met.append(found.rows)
                if not (n := len(by_trend) - count):
                    break
                eligible = eligible.without(found.rows)
        return parts

    def _take(self) -> None:
        """Decide the list from what has been read."""
        offer = self._offer
        offer.take(self._explored, self._seen, self._request)
        while self._sieve and (sifted := self._sieve.sifted(offer.top, offer.listed_of_top())):
            offer.top = sifted
            offer.take(self._explored, self._seen, self._request)

    def _left(self, parts: list[Part], listed: list[int]) -> Eligible:
        """What is neither in these parts nor above them, and what no limit rules out once these
        rows are listed."""
        read = [self._read, *[part.rows for _, part in self._offer.lifted + parts]]
        unread = self._eligible.without(np.concatenate(read))
        return narrowed(unread, listed, self._seen, self._rules.limits)
