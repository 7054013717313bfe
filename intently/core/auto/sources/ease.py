"""EASE's weights from the items of this session, and from those of earlier ones."""

from intently.core.auto.parts import Score, Source, Suggestions
from intently.core.auto.sources.sknn import TOGETHER
from intently.core.strategies.ease import ease_from
from intently.core.strategies.scores import RequestContext


def _now(request: RequestContext) -> Suggestions:
    return ease_from(request.models.ease, request.profile.now)


def _past(request: RequestContext) -> Suggestions:
    return ease_from(request.models.ease, request.profile.past)


SOURCES = [
    Source([Score("ease_now", 0.5, TOGETHER)], _now),
    Source([Score("ease_past", 0.7, TOGETHER)], _past),
]
