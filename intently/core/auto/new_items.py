"""Items with no figures of their own yet: they borrow those of their likes, and get a turn."""

from collections.abc import Sequence
from math import exp, log
from typing import NamedTuple

import numpy as np

from intently.core.auto.sources.text import visitor_text
from intently.core.catalog.live import LiveCatalog
from intently.core.catalog.text.index import text_index
from intently.core.fields import DAY
from intently.core.kernels import NO_ROWS, Doubles, Ints, Longs, Mask, Scratch, kernel, scratch
from intently.core.snapshot.models import DAYS_KNOWN, Models
from intently.core.strategies.scores import RequestContext

NEW_FOR = 30 * DAY
FITTING = 6  # new items for each request
LIKES = 5  # for each of those
HARDLY_SHOWN = 200  # lists
_NEWEST = 50  # are compared with every visitor; older ones, only if a source suggests them
_LEAST_FIT, _LEAST_LIKENESS = 0.1, 0.2  # cosines
_MOST_EVENTS = 20  # an item's own figures count fully from here on, or from half the median
_FIRST_DAYS = 14
_PERHAPS_NEW = 0.4  # where only the log says so
# Where more of the catalog than this has no events, such an item is unwanted rather than new.
_FEW_UNSEEN = 0.2


class Like(NamedTuple):
    row: int
    cosine: float


class NewItems(NamedTuple):
    """For each row of one state of the catalog, under one snapshot."""

    borrowed: Doubles  # how much of its score comes from its likes: 1 with no events
    created: Longs  # 0 if only the log says that it is new
    has_figures: Mask
    newest: Ints  # rows
    likes: dict[int, list[Like]]  # found as they are needed


class Loan(NamedTuple):
    """A new item's score is drawn to that of its likes' mean odds."""

    row: int
    borrowed: float
    certainty: float  # that it is new, and not merely unwanted
    likes: list[Like]

    def raised(self, own: float, of_likes: Sequence[float]) -> float:
        """The item's score, given its own and those of its likes."""
        odds = total = 0.0
        for (_, cosine), score in zip(self.likes, of_likes, strict=False):
            odds, total = odds + cosine * exp(score), total + cosine
        return own + self.borrowed * max(log(self.certainty * odds / total) - own, 0)


def new_items(models: Models, catalog: LiveCatalog) -> NewItems:
    version, found = catalog.cache.get(NewItems, (None, None))
    if version != catalog.version:
        catalog.cache[NewItems] = catalog.version, (found := _find(models, catalog))
    assert isinstance(found, NewItems)
    return found


def loans(request: RequestContext, suggested: Ints) -> list[Loan]:
    """For the new items whose text fits the visitor best, or else the trending items."""
    catalog, new = request.catalog, new_items(request.models, request.catalog)
    if not len(new.newest):
        return []
    index, time = text_index(catalog), request.profile.time
    rows = _new_among(
        (new.newest, suggested), new.borrowed, new.created, time, scratch(len(catalog))
    )
    if (vector := visitor_text(request)) is None:
        trending = request.models.trends.order[:10]
        vector = index.of_items((trending, np.full(len(trending), 2 / max(len(trending), 1))))
    fits = sorted(zip(index.cosines(vector, rows).tolist(), rows.tolist(), strict=True))
    own, found = set(request.profile.touched.tolist()), []
    for fit, row in fits[-FITTING:]:
        if fit >= _LEAST_FIT and row not in own:
            if row not in new.likes:
                new.likes[row] = _likes(catalog, new, row)
            # The visitor's own items owe their scores to having been touched.
            if likes := [like for like in new.likes[row] if like.row not in own][:LIKES]:
                is_known = new.created[row] or row >= len(request.models.popularity)
                certainty = 1 if is_known else _PERHAPS_NEW
                found.append(Loan(row, new.borrowed.item(row), certainty, likes))
    return found


def is_hardly_shown(models: Models, row: int) -> bool:
    shown = models.showings
    return shown is None or row >= len(shown) or shown.item(row) < HARDLY_SHOWN


def _find(models: Models, catalog: LiveCatalog) -> NewItems:
    events = np.zeros(len(catalog))
    events[: len(models.popularity)] = models.popularity
    popular, trained = catalog.index.popular, len(models.popularity)
    if not (popular and text_index(catalog)):
        return NewItems(np.zeros(len(catalog)), catalog.created, events > 0, NO_ROWS, {})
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
    return NewItems(borrowed, catalog.created, events >= enough, newest, {})


def _likes(catalog: LiveCatalog, new: NewItems, row: int) -> list[Like]:
    """The most similar items with figures, best first."""
    index = text_index(catalog)
    rows, cosines = index.nearest(index.of_item(row), new.has_figures, 50)
    best = np.argsort(-cosines, kind="stable")[:12]
    best = best[cosines[best] >= _LEAST_LIKENESS]
    return list(map(Like, rows[best].tolist(), cosines[best].tolist()))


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
