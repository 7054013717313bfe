"""What `fch*` recommends with its default options."""

from intently.core.auto.parts import Score, Signal, Source, Suggestions
from intently.core.strategies.fch import fch_star
from intently.core.strategies.reasons import Reason
from intently.core.strategies.scores import RequestContext


def _suggest(request: RequestContext) -> Suggestions:
    found = fch_star(request.unconstrained())
    return found.rows, found.scores


VISITS = Signal("visits", lambda *_: Reason("similar_visits"))
SOURCE = Source([Score("fch", 0.1, VISITS)], _suggest)
