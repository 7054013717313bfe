"""Items with no figures of their own yet: they borrow those of their likes, and get a turn."""

from functools import partial
from typing import NamedTuple

import numpy as np

from intently.core.auto.sources.text import visitor_text
from intently.core.catalog.live import LiveCatalog
from intently.core.catalog.text.index import text_index
from intently.core.fields import DAY
from intently.core.kernels import NO_ROWS, Doubles, Ints, Longs, Mask, Weighted
from intently.core.snapshot.models import DAYS_KNOWN, Models
from intently.core.strategies.scores import RequestContext

NEW_FOR = 30 * DAY
FITTING = 6  # new items for each request
LIKES = 3  # for each of those
HARDLY_SHOWN = 200  # lists
_NEWEST = 100  # are compared with every visitor; older ones, only if a source suggests them
_LEAST_FIT, _LEAST_LIKENESS = 0.15, 0.2  # cosines
_MOST_EVENTS = 20  # an item's own figures count fully from here on, or from half the median
_FIRST_DAYS = 14
# Where more of the catalog than this has no events, such an item is unwanted rather than new.
_FEW_UNSEEN = 0.2


class NewItems(NamedTuple):
    """For each row of one state of the catalog, under one snapshot."""

    borrowed: Doubles  # how much of its score comes from its likes: 1 with no events
    created: Longs  # 0 if only the log says that it is new
    has_figures: Mask
    newest: Ints  # rows


class Loan(NamedTuple):
    """A new item's score is drawn to the weighted mean of its likes' scores."""

    row: int
    borrowed: float
    likes: Weighted  # with their cosines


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
    index, suggested = text_index(catalog), suggested[suggested < len(catalog)]
    rows = np.union1d(new.newest, suggested[new.borrowed[suggested] > 0])
    created = new.created[rows]
    rows = rows[(created == 0) | (request.profile.time - created < NEW_FOR)]
    if (vector := visitor_text(request)) is None:
        trending = request.models.trends.order[:10]
        vector = index.of_items((trending, np.full(len(trending), 2 / len(trending))))
    fits = index.cosines(vector, rows)
    best = np.argsort(-fits, kind="stable")[:FITTING]
    own, found = set(request.profile.touched.tolist()), []
    for row in rows[best[fits[best] >= _LEAST_FIT]].tolist():
        likes = index.remembered((_likes, row, catalog.version), partial(_likes, catalog, new, row))
        # The visitor's own items owe their scores to having been touched.
        if row not in own and (others := [one for one in likes if one[0] not in own][:LIKES]):
            lenders, cosines = zip(*others, strict=True)
            weighted = np.array(lenders, np.int32), np.array(cosines)
            found.append(Loan(row, new.borrowed[row], weighted))
    return found


def is_hardly_shown(models: Models, row: int) -> bool:
    return models.showings is None or not (models.showings[row : row + 1] >= HARDLY_SHOWN).any()


def _find(models: Models, catalog: LiveCatalog) -> NewItems:
    events = np.zeros(len(catalog))
    events[: len(models.popularity)] = models.popularity
    popular, trained = catalog.index.popular, len(models.popularity)
    if not (popular and text_index(catalog)):
        return NewItems(np.zeros(len(catalog)), catalog.created, events > 0, NO_ROWS)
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
    return NewItems(borrowed, catalog.created, events >= enough, newest)


def _likes(catalog: LiveCatalog, new: NewItems, row: int) -> list[tuple[int, float]]:
    """The most similar items with figures, best first, and their cosines."""
    index = text_index(catalog)
    rows, cosines = index.nearest(index.of_item(row), new.has_figures, 50)
    best = np.argsort(-cosines, kind="stable")[:12]
    best = best[cosines[best] >= _LEAST_LIKENESS]
    return list(zip(rows[best].tolist(), cosines[best].tolist(), strict=True))
