"""Items with no figures of their own yet: they borrow those of their likes, and get a turn."""

from math import prod
from mmap import MAP_PRIVATE, mmap
from typing import NamedTuple

import numpy as np

from intently.core.auto.sources.text import visitor_text
from intently.core.catalog.live import LiveCatalog
from intently.core.catalog.text.index import text_index
from intently.core.fields import DAY
from intently.core.kernels import (
    NO_ROWS,
    NO_SCORES,
    Doubles,
    DoubleTable,
    Ints,
    Longs,
    Mask,
    Scratch,
    Weighted,
    kernel,
    scratch,
    step,
)
from intently.core.largest import largest
from intently.core.snapshot.models import DAYS_KNOWN, Models
from intently.core.strategies.scores import RequestContext
from intently.core.vocabulary import UNKNOWN

NEW_FOR = 30 * DAY
FITTING = 6  # new items for each request
LIKES = 5  # for each of those
_KEPT_LIKES = 12  # since the visitor's own items do not count
HARDLY_SHOWN = 200  # lists
_NEWEST = 50  # are compared with every visitor; older ones, only if a source suggests them
_LEAST_FIT, _LEAST_LIKENESS = 0.1, 0.2  # cosines
_MOST_EVENTS = 20  # an item's own figures count fully from here on, or from half the median
_FIRST_DAYS = 14
_PERHAPS_NEW = 0.4  # where only the log says so
# Where more of the catalog than this has no events, such an item is unwanted rather than new.
_FEW_UNSEEN = 0.2


class NewItems(NamedTuple):
    """For each row of one state of the catalog, under one snapshot."""

    borrowed: Doubles  # how much of its score comes from its likes: 1 with no events
    created: Longs  # 0 if only the log says that it is new
    has_figures: Mask
    newest: Ints  # rows
    # [row, 2 × _KEPT_LIKES]: each like's row and cosine, best first. They are found as they are
    # needed, and zeros that nobody has written take no memory.
    likes: DoubleTable


class Loans(NamedTuple):
    """Each of these new items has its score drawn to that of its likes' mean odds."""

    rows: Ints
    likes: Ints  # LIKES for each row; UNKNOWN where it has fewer
    shares: Doubles  # beside `likes`: they sum to the certainty that it is new, and not unwanted
    borrowed: Doubles  # beside `rows`


NO_LOANS = Loans(NO_ROWS, NO_ROWS, NO_SCORES, NO_SCORES)


def new_items(models: Models, catalog: LiveCatalog) -> NewItems:
    version, found = catalog.cache.get(NewItems, (None, None))
    if version != catalog.version:
        catalog.cache[NewItems] = catalog.version, (found := _find(models, catalog))
    assert isinstance(found, NewItems)
    return found


def loans(request: RequestContext, suggested: Ints) -> Loans:
    """For the new items whose text fits the visitor best, or else the trending items."""
    catalog, new = request.catalog, new_items(request.models, request.catalog)
    if not len(new.newest):
        return NO_LOANS
    index, time = text_index(catalog), request.profile.time
    rows = _new_among(
        (new.newest, suggested), new.borrowed, new.created, time, scratch(len(catalog))
    )
    if (vector := visitor_text(request)) is None:
        trending = request.models.trends.order[:10]
        vector = index.of_items((trending, np.full(len(trending), 2 / max(len(trending), 1))))
    fitting, own = (rows, index.cosines(vector, rows)), request.profile.touched
    newness = new.borrowed, new.created, len(request.models.popularity)
    while True:
        unknown, found = _lend(fitting, own, newness, new.likes)
        if unknown == UNKNOWN:
            return Loans._make(found)
        _find_likes(catalog, new, unknown)


def is_hardly_shown(models: Models, row: int) -> bool:
    shown = models.showings
    return shown is None or row >= len(shown) or shown.item(row) < HARDLY_SHOWN


def _find(models: Models, catalog: LiveCatalog) -> NewItems:
    events = np.zeros(len(catalog))
    events[: len(models.popularity)] = models.popularity
    popular, trained = catalog.index.popular, len(models.popularity)
    if not (popular and text_index(catalog)):
        return NewItems(
            np.zeros(len(catalog)), catalog.created, events > 0, NO_ROWS, np.zeros((0, 0))
        )
    enough = np.clip(events[popular // 2] / 2, 2, _MOST_EVENTS)
    days, unseen = models.trends.table[:, DAYS_KNOWN], events[:trained] == 0
    is_new = np.ones(len(catalog), np.bool_)
    is_new[:trained] = np.where(
        unseen,
        unseen[catalog.recommendable[:trained]].sum() < _FEW_UNSEEN * popular,
        (days < _FIRST_DAYS) & (days.max() > 2 * _FIRST_DAYS),
    )
    is_new = (is_new | (catalog.created > 0)) & catalog.recommendable
    borrowed = is_new * (1 - events / enough).clip(0)
    rows = np.flatnonzero(borrowed)
    newest = rows[np.lexsort((rows, catalog.created[rows]))[-_NEWEST:]].astype(np.int32)
    # numpy would ask for huge pages, and each first write would then clear two megabytes.
    shape = len(catalog) if len(rows) else 0, 2 * _KEPT_LIKES
    likes: DoubleTable = np.ndarray(shape, np.float64, mmap(-1, 8 * prod(shape) + 1, MAP_PRIVATE))
    return NewItems(borrowed, catalog.created, events >= enough, newest, likes)


def _find_likes(catalog: LiveCatalog, new: NewItems, row: int) -> None:
    """Note the most similar items with figures. The place after the last gets a cosine of -1."""
    index = text_index(catalog)
    rows, cosines = index.nearest(index.of_item(row), new.has_figures, 50)
    best = np.lexsort((rows, -cosines))[:_KEPT_LIKES]
    best = best[cosines[best] >= _LEAST_LIKENESS]
    noted = np.full((_KEPT_LIKES, 2), -1.0)
    noted[: len(best), 0], noted[: len(best), 1] = rows[best], cosines[best]
    new.likes[row] = noted.ravel()


@kernel
def _lend(
    fitting: Weighted, own: Ints, newness: tuple[Doubles, Longs, int], all_likes: DoubleTable
) -> tuple[int, tuple[Ints, Ints, Doubles, Doubles]]:
    """A row whose likes have yet to be found, or else UNKNOWN and the arrays of `Loans`."""
    (candidates, fits), (all_borrowed, created, trained) = fitting, newness
    rows, borrowed, count = np.empty(FITTING, np.int32), np.empty(FITTING), 0
    likes, shares = np.full(FITTING * LIKES, UNKNOWN, np.int32), np.zeros(FITTING * LIKES)
    unknown = UNKNOWN
    for at in largest(fits, FITTING):
        row, first, taken, total = candidates[at], count * LIKES, 0, 0.0
        if fits[at] < _LEAST_FIT or row in own:
            continue
        if not all_likes[row, 1]:
            unknown = row
        for place in range(_KEPT_LIKES):
            like, cosine = int(all_likes[row, 2 * place]), all_likes[row, 2 * place + 1]
            # The visitor's own items owe their scores to having been touched.
            if cosine > 0 and taken < LIKES and like not in own:
                likes[first + taken], shares[first + taken] = like, cosine
                taken, total = taken + 1, total + cosine
        for place in range(first, first + taken):
            shares[place] *= (1 if created[row] or row >= trained else _PERHAPS_NEW) / total
        rows[count], borrowed[count] = row, all_borrowed[row]
        count += taken > 0
    return unknown, (rows[:count], likes[: count * LIKES], shares, borrowed)


@step
def _place(rows: Ints, row: int) -> int:
    for at in range(len(rows)):
        if rows[at] == row:
            return at
    return -1


@kernel
def raise_scores(rows: Ints, scores: Scratch, lent: tuple[Ints, Ints, Doubles, Doubles]) -> None:
    """Raise the scores of the rows that have a loan. The rows must include its likes."""
    new, likes, shares, borrowed = lent
    for index, row in enumerate(new):
        place = _place(rows, row)
        if place >= 0:
            odds = 0.0
            for at in range(index * LIKES, (index + 1) * LIKES):
                if likes[at] != UNKNOWN:
                    odds += shares[at] * np.exp(scores[_place(rows, likes[at])])
            scores[place] += borrowed[index] * max(np.log(odds) - scores[place], 0.0)


@kernel
def _new_among(
    lists: tuple[Ints, Ints], borrowed: Doubles, created: Longs, time: int, marks: Scratch
) -> Ints:
    """The distinct rows of these lists that are new at this time."""
    found, count = np.empty(len(lists[0]) + len(lists[1]), np.int32), 0
    for rows in lists:
        for row in rows:
            is_new = row < len(borrowed) and borrowed[row] > 0 and not marks[row]
            if is_new and (not created[row] or time - created[row] < NEW_FOR):
                found[count], marks[row] = row, 1
                count += 1
    for row in found[:count]:
        marks[row] = 0
    return found[:count]
