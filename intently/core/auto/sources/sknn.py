"""The items of the training sessions that are most like the visitor's."""

from intently.core.auto.parts import Score, Signal, Source, Suggestions
from intently.core.strategies.reasons import Reason, companion, strongest_origin
from intently.core.strategies.scores import RequestContext
from intently.core.strategies.sknn import sknn_from


def _suggest(request: RequestContext) -> Suggestions:
    return sknn_from(request.models.sessions, request.profile.interests)


def _reason(request: RequestContext, row: int) -> Reason | None:
    models, interests = request.models, request.profile.interests
    item = companion(row, *interests, models.sessions)
    if item is None and models.ease:
        item = strongest_origin(row, *interests, models.ease.items, models.ease.weights)
    return None if item is None else Reason("goes_with", item)


TOGETHER = Signal("together", _reason)
SOURCE = Source([Score("sknn", 1.0, TOGETHER)], _suggest)
