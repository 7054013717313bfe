"""The visitor's own items, the trending ones and every source's, with a fixed blend of scores."""

from collections.abc import Sequence

import numpy as np

from intently.core.auto.parts import Candidates, Source
from intently.core.kernels import (
    Doubles,
    DoubleTable,
    Floats,
    FloatTable,
    Ints,
    Longs,
    Scratch,
    kernel,
    scratch,
    summing_kernel,
)
from intently.core.profile import interests
from intently.core.snapshot.models import Models
from intently.core.strategies.scores import RequestContext

TRENDING = 100
TREND_WEIGHT = 0.3
# With this many views and purchases, what is learned from them has 70% of its full weight.
_HALFWAY_EVENTS = 20_000


class Sources:
    def __init__(self, sources: Sequence[Source]) -> None:
        self.scores = [score for source in sources for score in source.scores]
        self._suggesting = [source.suggest for source in sources]
        self._widths = np.array([len(source.scores) for source in sources])
        self._weights = np.array([score.blend_weight for score in self.scores], np.float64)
        self._learned = np.array([score.learned for score in self.scores], np.int64)
        self._by_trust: dict[float, Doubles] = {}
        self._least = np.array([score.least_best for score in self.scores], np.float64)

    def weights(self, models: Models) -> tuple[Doubles, float]:
        """Each score's in the blend, and the trend's. They move from content to behaviour as the
        shop's events grow."""
        trust = (models.events / (models.events + _HALFWAY_EVENTS)) ** 0.5
        if (weights := self._by_trust.get(trust)) is None:
            self._by_trust = {trust: (weights := self._weights * trust**self._learned)}
        return weights, TREND_WEIGHT * trust / models.trends.best

    def gather(self, request: RequestContext) -> Candidates:
        (own_items, own), trends = request.profile.own, request.models.trends
        suggested, given = zip(*[suggest(request) for suggest in self._suggesting], strict=True)
        rows, scores = _merge(
            np.concatenate((own_items, trends.order[:TRENDING], *suggested)),
            np.concatenate(given),
            np.array([*map(len, suggested)]),
            self._widths,
            scratch(len(request.catalog) + len(request.profile.unknown_items)),
        )
        weights, trend_weight = self.weights(request.models)
        trend = trends.trend, trend_weight
        best, blend = _blend(rows, scores, (weights, self._least), own, trend, trends.rebought)
        return Candidates(rows, scores, best, blend, trend_weight)


@kernel
def _merge(
    entries: Ints, given: Doubles, sizes: Longs, widths: Longs, zeros: Scratch
) -> tuple[Ints, FloatTable]:
    """The distinct rows of `entries`, and their summed scores [score, row].

    `entries` ends with sizes[s] rows for each source s, and `given` has widths[s] scores for each.
    """
    if len(given) != (sizes * widths).sum():
        raise ValueError("A source gave more or fewer scores than it declares.")
    # Each row gets its place without a branch, which the processor would often mispredict.
    slots, count = zeros.view(np.uint32), 0
    rows, places = np.empty(len(entries) + 1, np.uint32), np.empty(len(entries), np.uint32)
    for index, row in enumerate(entries.view(np.uint32)):
        slot = slots[row]
        rows[count] = row
        count += slot == 0
        slots[row] = slot = np.uint32(slot + (slot == 0) * count)
        places[index] = slot - 1
    for row in rows[:count]:
        slots[row] = 0

    scores = np.zeros((widths.sum(), count), np.float32)
    first_entry, first_given, score = len(entries) - sizes.sum(), 0, 0
    for source, size in enumerate(sizes):
        theirs = places[first_entry : first_entry + size]
        for _ in range(widths[source]):
            values = given[first_given : first_given + size]
            for index in range(size):
                scores[score, theirs[index]] += values[index]
            first_given, score = first_given + size, score + 1
        first_entry += size
    return rows[:count].view(np.int32), scores


@summing_kernel
def _blend(
    rows: Ints,
    scores: FloatTable,
    by_score: tuple[Doubles, Doubles],
    own: DoubleTable,
    trend_and_weight: tuple[Floats, float],
    rebought: float,
) -> tuple[Doubles, Doubles]:
    """Each score's best for a new item, and each row's weighted sum of its shares of those."""
    (weights, least_best), (trend, trend_weight) = by_score, trend_and_weight
    best, blend = np.empty(len(scores)), np.zeros(len(rows))
    for score in range(len(scores)):
        column, highest = scores[score], np.float32(0)
        new = column[len(own) :]
        for at in range(len(new)):
            highest = new[at] if new[at] > highest else highest
        best[score] = max(highest, least_best[score])
        weight, scale = weights[score], 1 / best[score]
        # Many sources have nothing for a given visitor, or only the visitor's own items.
        scored = len(column) if highest else len(own)
        for at in range(scored if weight else 0):
            blend[at] += weight * min(column[at] * scale, 1.0)
    for at, row in enumerate(rows.view(np.uint32)):
        if row < len(trend):
            blend[at] += trend_weight * trend[row]
        if at < len(own):
            # What was bought is wanted again only as often as this shop's buyers come back for it.
            again = rebought if own[at, interests.PURCHASES] else 1
            wanted = 2 * own[at, interests.PAST] + 4 * own[at, interests.RECENT_ORDERS]
            wanted += 4 * np.sqrt(own[at, interests.NOW])
            blend[at] = blend[at] * min(1, 3 * again) + again * wanted
    return best, blend
