"""Alternatives: items that visitors compared with these, and items that are described alike."""

from intently.core.catalog.live import LiveCatalog
from intently.core.placements.page import Page
from intently.core.placements.similarity import most_similar, similarities
from intently.core.placements.votes import Votes, partners, tally
from intently.core.strategies.reasons import Reason
from intently.core.strategies.scores import RequestContext, Scores

# Only this many of the page's items are compared with the catalog, which is the costly part.
DESCRIBED = 10
_ALIKE = 0.06
# What a pair is worth between items that have nothing in common; a similarity of 1 adds 1. Things
# that are bought together are seldom alternatives unless they are alike.
_VIEWED_UNLIKE = 0.3
_BOUGHT_UNLIKE = 0.25
_BOUGHT = 0.2
_BOUGHT_ALONE = 3.0  # where the log has no views
_TREND_POWER = 0.2


def similar(request: RequestContext, page: Page) -> Scores:
    related, votes = request.models.related, []
    for place, item in enumerate(page.items.tolist()):
        if place < DESCRIBED:
            votes.append(look_alikes(request.catalog, item, _ALIKE))
        if related:
            bought = _BOUGHT if request.models.has_views else _BOUGHT_ALONE
            for found, unlike in (
                (partners(related.viewed, item, 1, "viewed_together"), _VIEWED_UNLIKE),
                (partners(related.bought, item, bought, "bought_together"), _BOUGHT_UNLIKE),
            ):
                found.weights[:] *= unlike + similarities(request.catalog, item, found.rows)
                votes.append(found)
    return tally(request, votes, _TREND_POWER)


def look_alikes(catalog: LiveCatalog, item: int, weight: float) -> Votes:
    rows, alike = most_similar(catalog, item)
    # Cubed, so that one word in common counts for little.
    return Votes(rows, weight * alike**3, lambda _: Reason("similar_title", item))
