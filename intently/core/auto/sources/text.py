"""Items whose text is like that of the visitor's items, or fits what they looked for."""

from functools import partial

import numpy as np

from intently.core.auto.parts import NO_SUGGESTIONS, Score, Signal, Source, Suggestions
from intently.core.catalog.text.index import TextIndex, Vector, text_index
from intently.core.catalog.text.search import matches
from intently.core.kernels import Doubles, Floats, Ints, kernel
from intently.core.snapshot.models import Trees
from intently.core.strategies.evidence import resemblance
from intently.core.strategies.reasons import Reason
from intently.core.strategies.scores import RequestContext, once

SUGGESTED = 80
_TREND_POWER, _RELEVANCE_POWER = 0.25, 4
_SEARCHED = "searched", "searched_share"
ITEMS = 10  # of the visitor's


@once
def visitor_text(request: RequestContext) -> Vector | None:
    index, (items, weights) = text_index(request.catalog), request.profile.interests
    return index.of_items((items[:ITEMS], weights[:ITEMS])) if index and len(items) else None


def _alike(request: RequestContext) -> Suggestions:
    if (vector := visitor_text(request)) is None:
        return NO_SUGGESTIONS
    rows, cosines = text_index(request.catalog).nearest(vector, request.catalog.anything, SUGGESTED)
    return rows, _with_trend(rows, cosines * cosines, request.models.trends.trend)


def _looked_for(request: RequestContext, *, searched: bool) -> Suggestions:
    index = text_index(request.catalog)
    phrases = [one for one in request.profile.phrases if one.searched == searched] if index else []
    if not phrases:
        return NO_SUGGESTIONS
    found = [_matches(index, phrase.text) for phrase in phrases]
    rows = np.concatenate([rows for rows, _ in found])
    scores = np.concatenate(
        [one[1] * phrase.weight for one, phrase in zip(found, phrases, strict=True)]
    )
    return rows, _with_trend(rows, scores, request.models.trends.trend)


def _matches(index: TextIndex, text: str) -> Suggestions:
    def best() -> Suggestions:
        rows, relevance = matches(index, text)
        first = np.argsort(-relevance, kind="stable")[:SUGGESTED]
        return rows[first], relevance[first] ** _RELEVANCE_POWER

    return index.remembered((_matches, text), best)


@kernel
def _with_trend(rows: Ints, scores: Doubles, trend: Floats) -> Doubles:
    """Of items that fit equally, the more popular is the likelier."""
    raised = scores.copy()
    for index, row in enumerate(rows):
        if row < len(trend):
            raised[index] *= (1 + trend[row]) ** _TREND_POWER
    return raised


def unlearned_lifts(request: RequestContext, trees: Trees | None) -> dict[str, float]:
    """Trees that never met a search, or any words at all, would drown what the blend makes of
    them. So this much of each of these features is added to their scores."""
    lifts = {}
    if trees and (phrases := request.profile.phrases):
        if any(one.searched for one in phrases) and trees.used.isdisjoint(_SEARCHED):
            lifts["searched_share"] = 5.0
        if not len(request.models.words):
            lifts["browsed_share"] = 3.0
    return lifts


def _resemblance(request: RequestContext, row: int) -> Reason | None:
    return resemblance(request.catalog, row, request.profile.interests[0])


def _matching_phrase(request: RequestContext, row: int) -> Reason | None:
    index = text_index(request.catalog)
    for _, _, text in request.profile.phrases:
        if row in _matches(index, text)[0]:
            return Reason("matches", None, (text,))
    return None


RESEMBLANCE, PHRASES = Signal("features", _resemblance), Signal("phrases", _matching_phrase)
SOURCES = [
    Source([Score("alike", 1.0, RESEMBLANCE, learned=False, least_best=0.1)], _alike),
    Source(
        [Score("browsed", 0.2, PHRASES, learned=False, least_best=1)],
        partial(_looked_for, searched=False),
    ),
    Source(
        [Score("searched", 4.0, PHRASES, learned=False, least_best=1)],
        partial(_looked_for, searched=True),
    ),
]
