"""EASE (Steck 2019): the sum of the learned weights from the visitor's items to each other item."""

from intently.core.kernels import NO_ROWS, NO_SCORES, Weighted, scratch
from intently.core.ragged import weighted_sums
from intently.core.snapshot.models import Ease
from intently.core.strategies.reasons import Reason, strongest_origin
from intently.core.strategies.scores import RequestContext, Sparse
from intently.core.strategies.trending import ThenTrending


def ease(request: RequestContext) -> ThenTrending:
    model, interests = request.models.ease, request.profile.interests

    def reason(row: int) -> Reason:
        item = strongest_origin(row, *interests, model.items, model.weights) if model else None
        return Reason("goes_with", item)

    return ThenTrending(request, Sparse(*ease_from(model, interests), reason))


def ease_from(model: Ease | None, interests: Weighted) -> Weighted:
    """The distinct rows that have a weight from one of the items, and their scores."""
    if model is None or not len(interests[0]):
        return NO_ROWS, NO_SCORES
    lists = model.items
    zeros = scratch(len(lists))
    return weighted_sums(interests, (lists.offsets, lists.values), model.weights, zeros)
