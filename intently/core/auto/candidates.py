"""Every item that some source suggests for a visitor, with each source's score.

Each source reads a bounded number of stored entries, so a request's cost does not grow with the
catalog. No score depends on what is eligible.
"""

from collections.abc import Mapping
from enum import IntEnum

import numpy as np

from intently.core.catalog.live import LiveCatalog
from intently.core.kernels import (
    NO_ROWS,
    Doubles,
    DoubleTable,
    Floats,
    FloatTable,
    Ints,
    Longs,
    Mask,
    Scratch,
    kernel,
    scratch,
    summing_kernel,
)
from intently.core.prefetch import prefetch, prefetch_lists
from intently.core.profile import interests
from intently.core.profile.profile import Profile
from intently.core.snapshot.models import UNTRAINED, Models
from intently.core.snapshot.signals import BOUGHT, NEAR, NEXT


class Source(IntEnum):
    # The links from the latest item, from this session's items, from earlier ones and from words:
    # three each, in the order of the links' columns.
    NEXT_LAST = 0
    NEAR_LAST = 1
    BOUGHT_LAST = 2
    NEXT_NOW = 3
    NEAR_NOW = 4
    BOUGHT_NOW = 5
    NEXT_PAST = 6
    NEAR_PAST = 7
    BOUGHT_PAST = 8
    NEXT_WORDS = 9
    NEAR_WORDS = 10
    BOUGHT_WORDS = 11
    SKNN = 12
    EASE_NOW = 13
    EASE_PAST = 14
    FCH = 15
    MATCHING = 16
    BPR_LIST = 17


SOURCES = len(Source)
# The fixed blend: each source's score, as a share of its best for a new item, times this.
_BLENDED = {
    Source.NEXT_LAST: 0.1,
    Source.BOUGHT_LAST: 0.3,
    Source.NEAR_NOW: 0.5,
    Source.BOUGHT_NOW: 0.3,
    Source.NEAR_PAST: 0.1,
    Source.BOUGHT_PAST: 0.1,
    Source.NEXT_WORDS: 0.3,
    Source.BOUGHT_WORDS: 0.3,
    Source.SKNN: 1.0,
    Source.EASE_NOW: 0.5,
    Source.EASE_PAST: 0.7,
    Source.FCH: 0.1,
    Source.MATCHING: 0.2,
    Source.BPR_LIST: 0.1,
}
BLEND_WEIGHTS = np.array([_BLENDED.get(source, 0.0) for source in Source])
TREND_WEIGHT = 0.3

_TRENDING = 100
_MATCHED_ITEMS = 3  # the visitor's items whose feature values are followed,
_MATCHES_PER_VALUE = 20  # each to its most popular items


class Candidates:
    """`rows` begins with the visitor's own items, in the order of `Profile.own`.

    `scores` is [source, place in `rows`].
    """

    def __init__(
        self,
        models: Models,
        catalog: LiveCatalog,
        profile: Profile,
        sources: Mapping[Source, tuple[Ints, Doubles]],
    ) -> None:
        own_items, own = profile.own
        self.own_count = len(own_items)
        zeros, index = scratch(len(catalog) + len(profile.unknown_items)), catalog.index.term_items
        matched, matched_weights = profile.interests
        found = dict(sources)
        found[Source.MATCHING] = _matches(
            matched[:_MATCHED_ITEMS],
            matched_weights,
            *catalog.item_terms.arrays,
            index.offsets,
            index.values,
            catalog.compared,
        )
        if models.bpr and profile.visitors:
            listed = models.bpr.lists[profile.visitors[0]]
            listed = listed[models.bpr.biases[listed] > UNTRAINED]  # an erasure may untrain one
            found[Source.BPR_LIST] = listed, 10 / np.arange(10, 10 + len(listed))
        links, (words, word_weights) = models.links, profile.words
        self.rows, self.scores = _gather(
            own_items,
            models.trends.order[:_TRENDING],
            np.array([(source, len(rows)) for source, (rows, _) in found.items()]).ravel(),
            np.concatenate([NO_ROWS, *(rows for rows, _ in found.values())]),
            np.concatenate([scores for _, scores in found.values()]),
            *profile.now,
            *profile.past,
            words,
            word_weights,
            len(models.popularity),
            links.items.offsets,
            links.items.values,
            links.shares,
            zeros,
        )
        trends = models.trends
        self.best_trend = float(trends.trend[trends.order[0]]) if len(trends.order) else 1.0
        self.best, self.blend = _blend(
            self.rows,
            self.scores,
            own,
            trends.trend,
            self.best_trend,
            trends.rebought,
            BLEND_WEIGHTS,
        )


@kernel
def _matches(
    items: Ints,
    weights: Doubles,
    starts: Longs,
    ends: Longs,
    item_terms: Ints,
    offsets: Longs,
    term_items: Ints,
    compared: Mask,
) -> tuple[Ints, Doubles]:
    """FeatureMatching's idea, on every compared term: a rarer one in common counts for more."""
    most = 0
    for item in items:
        if item < len(starts):
            prefetch_lists(item_terms[starts[item] : ends[item]], offsets, term_items)
            most += (ends[item] - starts[item]) * _MATCHES_PER_VALUE
    rows, scores = np.empty(most, np.int32), np.empty(most)
    count = 0
    for index, item in enumerate(items):
        if item < len(starts):
            for term in item_terms[starts[item] : ends[item]]:
                if compared[term] and term < len(offsets) - 1:
                    holders = term_items[offsets[term] : offsets[term + 1]]
                    score = weights[index] * np.log(len(starts) / max(len(holders), 1))
                    for row in holders[:_MATCHES_PER_VALUE]:
                        rows[count], scores[count] = row, score
                        count += 1
    return rows[:count], scores[:count]


@kernel
def _gather(
    own: Ints,
    trending: Ints,
    runs: Longs,
    listed: Ints,
    listed_scores: Doubles,
    now: Ints,
    now_weights: Doubles,
    past: Ints,
    past_weights: Doubles,
    words: Ints,
    word_weights: Doubles,
    first_word: int,
    offsets: Longs,
    linked: Ints,
    shares: FloatTable,
    zeros: Scratch,
) -> tuple[Ints, FloatTable]:
    """`runs` holds a source and a length for each stretch of `listed`."""
    origins = np.empty(1 + len(now) + len(past) + len(words), np.int64)
    weights, columns = np.empty(len(origins)), np.empty(len(origins), np.int64)
    size, most = 0, len(own) + len(trending) + len(listed)
    for column, things, given, first in (
        (Source.NEXT_LAST.value, now[:1], now_weights, 0),
        (Source.NEXT_NOW.value, now, now_weights, 0),
        (Source.NEXT_PAST.value, past, past_weights, 0),
        (Source.NEXT_WORDS.value, words, word_weights, first_word),
    ):
        for index, thing in enumerate(things):
            if column == Source.NEXT_WORDS or thing < first_word:
                origins[size], columns[size] = first + thing, column
                weights[size] = 1 if column == Source.NEXT_LAST else given[index]
                start, end = offsets[first + thing], offsets[first + thing + 1]
                for position in range(start, end, 16):
                    prefetch(linked, position)
                for position in range(3 * start, 3 * end, 16):
                    prefetch(shares, position)
                most += end - start
                size += 1

    # First every row gets its place, without a branch that the processor could guess wrong.
    met, count = np.empty(most, np.uint32), 0
    for some in (own, trending, listed):
        for row in some:
            met[count] = row
            count += 1
    for index in range(size):
        for row in linked[offsets[origins[index]] : offsets[origins[index] + 1]]:
            met[count] = row
            count += 1
    slots, rows, count = zeros.view(np.uint32), np.empty(most + 1, np.uint32), 0
    for index in range(most):
        row = met[index]
        slot = slots[row]
        rows[count] = row
        count += slot == 0
        slots[row] = slot = np.uint32(slot + (slot == 0) * count)
        met[index] = slot - 1
    for row in rows[:count]:
        slots[row] = 0

    scores = np.zeros((SOURCES, count), np.float32)
    places, start = met[len(own) + len(trending) :], 0
    for run in range(0, len(runs), 2):
        column, end = scores[runs[run]], start + runs[run + 1]
        for at, score in zip(places[start:end], listed_scores[start:end]):  # noqa: B905
            column[at] += score
        start = end
    for index in range(size):
        theirs = shares[offsets[origins[index]] : offsets[origins[index] + 1]]
        weight, three = weights[index], scores[columns[index] : columns[index] + 3]
        for position, at in enumerate(places[start : start + len(theirs)]):
            three[NEXT, at] += weight * theirs[position, NEXT]
            three[NEAR, at] += weight * theirs[position, NEAR]
            three[BOUGHT, at] += weight * theirs[position, BOUGHT]
        start += len(theirs)
    return rows[:count].view(np.int32), scores


@summing_kernel
def _blend(
    rows: Ints,
    scores: FloatTable,
    own: DoubleTable,
    trends: Floats,
    best_trend: float,
    rebought: float,
    weights: Doubles,
) -> tuple[Doubles, Doubles]:
    """Each source's best score for a new item, and the fixed blend of each row."""
    for row in rows:
        prefetch(trends, row)
    best, blend = np.empty(SOURCES), np.zeros(len(rows))
    for source in range(SOURCES):
        column, highest = scores[source], np.float32(1e-12)
        new = column[len(own) :]
        for at in range(len(new)):
            highest = new[at] if new[at] > highest else highest
        best[source] = highest
        weight, scale = weights[source], 1 / best[source]
        for at in range(len(column) if weight else 0):
            blend[at] += weight * min(column[at] * scale, 1.0)
    for at, row in enumerate(rows.view(np.uint32)):
        if row < len(trends):
            blend[at] += TREND_WEIGHT * trends[row] / best_trend
        if at < len(own):
            # What was bought is wanted again only as often as this shop's buyers come back for it.
            again = rebought if own[at, interests.PURCHASES] else 1
            wanted = 2 * own[at, interests.PAST] + 4 * np.sqrt(own[at, interests.NOW])
            blend[at] = blend[at] * min(1, 3 * again) + again * wanted
    return best, blend
