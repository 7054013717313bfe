"""Which items a list may hold, and the one way in which the best of them are picked."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from intently.core.catalog.live import LiveCatalog
from intently.core.catalog.non_products import is_non_product
from intently.core.kernels import (
    NO_ROWS,
    NO_SCORES,
    Doubles,
    Ints,
    Mask,
    inlined,
    kernel,
    step,
)
from intently.core.profile.profile import Profile
from intently.core.searching import is_among, place_in
from intently.core.strategies.matches import Matches


class Ranking(NamedTuple):
    """Best first."""

    rows: Ints
    scores: Doubles

    def then(self, rest: "Ranking") -> "Ranking":
        return Ranking(*_joined(*self, *rest, 0.0)) if len(self.rows) else rest

    def then_tied(self, rows: Ints, score: float) -> "Ranking":
        """As `then`, for rows that all have one score."""
        return Ranking(*_joined(*self, rows, NO_SCORES, score))


NOTHING = Ranking(NO_ROWS, NO_SCORES)

# So few rows are put in their places sooner than numpy's sort gets started.
_INSERTED = 128
# From this length on, keeping a list in order costs more than first finding a cut-off score.
_LONG = 40
# Sixteen bins to each doubling, from 2 ** -16 to 2 ** 16.
_DROPPED_BITS, _FIRST_BIN, _BINS = 48, (1023 - 16) * 16, 512


@dataclass(slots=True)
class Eligible:
    catalog: LiveCatalog
    allowed: Mask  # one for each row of the catalog, shared between requests
    blocked: Ints  # sorted; this request's own exclusions
    unknown_items: Ints  # the rows of the profile's unknown items, where they may be listed
    unknown_places: Doubles  # beside `unknown_items`: where each stands among the catalog's rows
    by_trend: Ints | None = None  # where few rows are allowed: all of them, see `Matches`

    @classmethod
    def of(
        cls, catalog: LiveCatalog, profile: Profile, allowed: Mask, *, unknown_items: bool
    ) -> "Eligible":
        if not (unknown_items and profile.unknown_items):
            return cls(catalog, allowed, NO_ROWS, NO_ROWS, NO_SCORES)
        places = np.empty(len(profile.unknown_items))
        for rank, (name, row) in enumerate(sorted(profile.unknown_items.items()), 1):
            places[row - len(catalog)] = catalog.place_for(name) - 1 + rank / (len(places) + 1)
        rows = np.arange(len(catalog), len(catalog) + len(places), dtype=np.int32)
        unknown = profile.unknown_items
        fees = sorted(unknown[name] for name in unknown if is_non_product(name, is_id=True))
        return cls(catalog, allowed, np.array(fees, np.int32), rows, places)

    def without(self, rows: Ints) -> "Eligible":
        if len(rows) > _INSERTED:
            return self.blocking(np.sort(np.concatenate((self.blocked, rows))))
        return self.blocking(_inserted(self.blocked, rows)) if len(rows) else self

    def without_all_but(self, ordered: Ints, kept: Ints) -> "Eligible":
        """As `without`, for many sorted rows of which a few stay as they are."""
        return self.blocking(_merged(self.blocked, ordered, kept)) if len(ordered) else self

    def blocking(self, blocked: Ints) -> "Eligible":
        """With these sorted rows in the place of `blocked`."""
        return Eligible(
            self.catalog,
            self.allowed,
            blocked,
            self.unknown_items,
            self.unknown_places,
            self.by_trend,
        )

    def only(self, matches: Matches) -> "Eligible":
        allowed = self.allowed & matches.mask[:-1]
        return Eligible(self.catalog, allowed, self.blocked, NO_ROWS, NO_SCORES, matches.by_trend)

    def within(self, allowed: Mask) -> "Eligible":
        """`allowed` is a part of this one's."""
        return Eligible(self.catalog, allowed, self.blocked, NO_ROWS, NO_SCORES)

    def everything(self) -> Ints:
        """Every row that might be eligible."""
        return np.concatenate((self.catalog.order, self.unknown_items))

    def first_of(self, order: Ints, n: int) -> Ints:
        """The first n eligible of some of the catalog's rows."""
        return _first(order, n, self.allowed, self.blocked)

    def blocked_among(self, rows: Ints) -> Ints:
        """Those of the rows that are this request's own exclusions."""
        return _among(rows, self.blocked) if len(self.blocked) else NO_ROWS

    def most_popular(self, n: int) -> Ints:
        """Rows that hold the n most popular eligible items."""
        first = self.first_of(self.catalog.order, n)
        return np.concatenate((first, self.unknown_items)) if len(self.unknown_items) else first

    def top(self, rows: Ints, scores: Doubles, n: int, tiers: Doubles = NO_SCORES) -> Ranking:
        """The n best eligible of these distinct rows. Scores that are equal to nine decimals
        are ordered by popularity, then by id. With `tiers`, a higher one comes first, and a row's
        tier is given as its score."""
        places = self.catalog.in_place, self.catalog.places, self.unknown_places
        return Ranking(*_top(rows, scores, tiers, n, self.allowed, self.blocked, *places))

    def top_among(self, rows: Ints, scores: Doubles, matches: Matches, n: int) -> Ranking:
        """As `top`, of those rows that match."""
        found = matches.among(rows, scores)
        return NOTHING if found is None else self.top(*found, n)


@kernel
def _joined(
    rows: Ints, scores: Doubles, more: Ints, theirs: Doubles, tied: float
) -> tuple[Ints, Doubles]:
    size = len(rows) + len(more)
    all_rows, all_scores = np.empty(size, np.int32), np.empty(size)
    for at in range(len(rows)):
        all_rows[at], all_scores[at] = rows[at], scores[at]
    for at in range(len(more)):
        all_rows[len(rows) + at] = more[at]
        all_scores[len(rows) + at] = theirs[at] if len(theirs) else tied
    return all_rows, all_scores


@kernel
def _first(order: Ints, n: int, allowed: Mask, blocked: Ints) -> Ints:
    rows = np.empty(n, np.int32)
    count = 0
    for row in order:
        if count == n:
            break
        if allowed[row] and not is_among(blocked, row):
            rows[count] = row
            count += 1
    return rows[:count]


@kernel
def _inserted(blocked: Ints, more: Ints) -> Ints:
    """The new rows are sorted at the end, from where they are merged with the old."""
    found, new = np.empty(len(blocked) + len(more), np.int32), len(blocked)
    for at, row in enumerate(more):
        to = new + at
        while to > new and found[to - 1] > row:
            found[to], to = found[to - 1], to - 1
        found[to] = row
    to = 0
    for row in blocked:
        while new < len(found) and found[new] < row:
            found[to], to, new = found[new], to + 1, new + 1
        found[to], to = row, to + 1
    return found


@kernel
def _merged(blocked: Ints, more: Ints, kept: Ints) -> Ints:
    is_kept = np.zeros(len(more), np.bool_)
    for row in kept:
        at = place_in(more, row)
        while at < len(more) and more[at] == row:
            is_kept[at] = True
            at += 1
    found, count, old = np.empty(len(blocked) + len(more), np.int32), 0, 0
    for at in range(len(more) + 1):
        while old < len(blocked) and (at == len(more) or blocked[old] < more[at]):
            found[count] = blocked[old]
            count, old = count + 1, old + 1
        if at < len(more) and not is_kept[at]:
            found[count] = more[at]
            count += 1
    return found[:count]


@kernel
def _among(rows: Ints, blocked: Ints) -> Ints:
    found, count = np.empty_like(rows), 0
    for row in rows:
        found[count] = row
        count += is_among(blocked, row)
    return found[:count]


@step
def _bar(rows: Ints, scores: Doubles, n: int, allowed: Mask) -> float:
    """A score that n allowed rows reach, and not many more. The leading bits of a positive number
    rise with it, so counting by those finds one in a single pass."""
    counts, bits = np.zeros(_BINS, np.int32), scores.view(np.int64)
    lowest = above = 0  # the cut-off bin, and how many rows are above it
    for index, row in enumerate(rows.view(np.uint32)):
        bin_ = min((bits[index] >> _DROPPED_BITS) - _FIRST_BIN, _BINS - 1)
        if bin_ > lowest and row < len(allowed) and allowed[row]:
            counts[bin_] += 1
            above += 1
            while above >= n:
                lowest += 1
                above -= counts[lowest]
    edge = np.full(1, (lowest + _FIRST_BIN) << _DROPPED_BITS).view(np.float64)[0]
    return float(edge - 1e-8) if lowest else -np.inf  # what rounds to the same score stays in


@inlined
def _place(row: int, in_place: int, places: Doubles, unknown_places: Doubles) -> float:
    if row < in_place:  # which spares a lookup
        return float(row)
    return float(places[row] if row < len(places) else unknown_places[row - len(places)])


@kernel
def _best(
    rows: Ints,
    scores: Doubles,
    n: int,
    allowed: Mask,
    blocked: Ints,
    in_place: int,
    places: Doubles,
    unknown_places: Doubles,
) -> tuple[Ints, Doubles]:
    best_rows, best_scores, best_places = (
        np.empty(n + 1, np.int32),
        np.empty(n + 1),
        np.empty(n + 1),
    )
    count = 0
    bar = _bar(rows, scores, n + len(blocked), allowed) if _LONG <= n < len(rows) // 2 else -np.inf
    for index in range(len(rows) if n else 0):
        if scores[index] < bar:
            continue
        row, score = rows[index], np.rint(scores[index] * 1e9)
        if count == n and score < best_scores[n - 1]:
            continue
        if not (allowed[row] if row < len(allowed) else len(unknown_places) > 0):
            continue
        place = _place(row, in_place, places, unknown_places)
        if count == n and score == best_scores[n - 1] and place >= best_places[n - 1]:
            continue
        if is_among(blocked, row):
            continue
        at = np.uint64(count)
        while at:
            before = at - np.uint64(1)
            its_score, its_place = best_scores[before], best_places[before]
            if (score < its_score) | ((score == its_score) & (place >= its_place)):
                break
            best_rows[at], best_scores[at], best_places[at] = (
                best_rows[before],
                its_score,
                its_place,
            )
            at = before
        best_rows[at], best_scores[at], best_places[at] = row, score, place
        count = min(count + 1, n)
    for index in range(count):
        best_scores[index] /= 1e9
    return best_rows[:count], best_scores[:count]


@kernel
def _top(
    rows: Ints,
    scores: Doubles,
    tiers: Doubles,
    n: int,
    allowed: Mask,
    blocked: Ints,
    in_place: int,
    places: Doubles,
    unknown_places: Doubles,
) -> tuple[Ints, Doubles]:
    if not len(tiers):
        return _best(rows, scores, n, allowed, blocked, in_place, places, unknown_places)
    best_rows, best_tiers, count = np.empty(n, np.int32), np.empty(n), 0
    their_rows, their_scores, tier = np.empty(len(rows), np.int32), np.empty(len(rows)), np.inf
    while count < n and tier > -np.inf:
        size, lower = 0, -np.inf
        for index, its_tier in enumerate(tiers):
            their_rows[size], their_scores[size] = rows[index], scores[index]
            size += its_tier == tier
            lower = max(lower, its_tier) if its_tier < tier else lower
        theirs = their_rows[:size], their_scores[:size]
        for row in _best(*theirs, n - count, allowed, blocked, in_place, places, unknown_places)[0]:
            best_rows[count], best_tiers[count] = row, tier
            count += 1
        tier = lower
    return best_rows[:count], best_tiers[:count]
