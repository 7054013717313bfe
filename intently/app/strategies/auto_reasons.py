"""`auto`'s reason for an item: the signal that its score owes most to, with the evidence."""

import numpy as np

from intently.app.kernels import Doubles
from intently.app.ranking.attribution import SIGNALS
from intently.app.snapshot.signals import BOUGHT, NEAR
from intently.app.strategies.evidence import companion, own_reason, resemblance, strongest_origin
from intently.app.strategies.reasons import Reason
from intently.app.strategies.scores import Ask
from intently.app.strategies.trending import Trending

_NOTICEABLE = 1e-3


def reason_for(ask: Ask, row: int, losses: Doubles) -> Reason:
    """`losses` are beside SIGNALS. A signal that has no evidence to show yields to the next."""
    for loss, signal in sorted(zip(losses.tolist(), SIGNALS, strict=True), reverse=True):
        if loss > _NOTICEABLE and (reason := _evidence(ask, row, signal)):
            return reason
    return Reason("in_catalog")


def _evidence(ask: Ask, row: int, signal: str) -> Reason | None:
    models, profile, links = ask.models, ask.profile, ask.models.links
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
            return resemblance(ask.shelf, row, items)
        case "visits":
            return Reason("similar_visits")
        case "taste":
            return Reason("taste")
    return Trending(ask).reason(row)
