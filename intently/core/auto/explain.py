"""`auto`'s reason for an item: the signal that its score owes most to, with the evidence."""

import numpy as np

from intently.core.auto.attribution import SIGNALS
from intently.core.kernels import Doubles
from intently.core.snapshot.signals import BOUGHT, NEAR
from intently.core.strategies.evidence import companion, own_reason, resemblance, strongest_origin
from intently.core.strategies.reasons import Reason
from intently.core.strategies.scores import RequestContext
from intently.core.strategies.trending import Trending

_NOTICEABLE = 1e-3


def reason_for(request: RequestContext, row: int, losses: Doubles) -> Reason:
    """`losses` are beside SIGNALS. A signal that has no evidence to show yields to the next."""
    for loss, signal in sorted(zip(losses.tolist(), SIGNALS, strict=True), reverse=True):
        if loss > _NOTICEABLE and (reason := _evidence(request, row, signal)):
            return reason
    return Reason("in_catalog")


def _evidence(request: RequestContext, row: int, signal: str) -> Reason | None:
    models, profile, links = request.models, request.profile, request.models.links
    items, weights = profile.interests
    trained = items < len(models.popularity)
    match signal:
        case "own":
            return own_reason(profile, row)
        case "bought":
            shares = links.shares[:, BOUGHT]
            item = strongest_origin(row, items[trained], weights[trained], links.items, shares)
            return None if item is None else Reason("bought_after", item)
        case "together":
            item = companion(row, items, weights, models.sessions)
            if item is None and models.ease:
                item = strongest_origin(row, items, weights, models.ease.items, models.ease.weights)
            return None if item is None else Reason("goes_with", item)
        case "words":
            (words, weights), first = profile.words, np.int32(len(models.popularity))
            word = strongest_origin(row, words + first, weights, links.items, links.shares[:, NEAR])
            return (
                None
                if word is None
                else Reason("browsed", None, (models.words[word - int(first)],))
            )
        case "features":
            return resemblance(request.catalog, row, items)
        case "visits":
            return Reason("similar_visits")
        case "taste":
            return Reason("taste")
    return Trending(request).reason(row)
