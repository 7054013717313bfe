"""The items of the training sessions that are most like the visitor's."""

from intently.core.auto.parts import Score, Signal, Source, Suggestions
from intently.core.strategies.evidence import goes_with
from intently.core.strategies.reasons import Reason
from intently.core.strategies.scores import RequestContext
from intently.core.strategies.sknn import sknn_from


def _suggest(request: RequestContext) -> Suggestions:
    return sknn_from(request.models.sessions, request.profile.interests)


def _reason(request: RequestContext, row: int) -> Reason | None:
    return goes_with(request.models, row, request.profile.interests)


TOGETHER = Signal("together", _reason)
SOURCE = Source([Score("sknn", 1.0, TOGETHER)], _suggest)
