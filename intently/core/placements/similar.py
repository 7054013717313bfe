"""Alternatives: items that visitors compared with these, and items that are described alike."""

from intently.core.catalog.live import LiveCatalog
from intently.core.placements.admitted import Admitted
from intently.core.placements.page import Page
from intently.core.placements.similarity import likeness_reason, most_similar, similarities
from intently.core.placements.votes import Tally, Votes, partners
from intently.core.strategies.reasons import Reason
from intently.core.strategies.scores import RequestContext, Scores
from intently.core.strategies.trending import ThenTrending

# Only this many of the page's items are compared with the catalog, which is the costly part.
DESCRIBED = 10
_ALIKE = 0.04
_ALIKE_POWER = 3  # so that one word in common counts for little
# What a pair is worth between items that have nothing in common; a similarity of 1 adds 1. Things
# that are bought together are seldom alternatives unless they are alike.
_VIEWED_UNLIKE = 0.4
_BOUGHT_UNLIKE = 0.25
_BOUGHT = 0.2
_BOUGHT_ALONE = 3.0  # where the log has no views
_TREND_POWER = 0.35


def similar(request: RequestContext, page: Page) -> Scores:
    """Unless the page is `padded`, only the items for which there is a reason are listed."""
    related, catalog, votes = request.models.related, request.catalog, []
    bought = _BOUGHT if request.models.has_views else _BOUGHT_ALONE
    for place, item in enumerate(page.items.tolist()):
        if place < DESCRIBED:
            votes.append(_look_alikes(catalog, item))
        if related:
            for pairs, weight, unlike, code in (
                (related.viewed, 1, _VIEWED_UNLIKE, "viewed_together"),
                (related.bought, bought, _BOUGHT_UNLIKE, "bought_together"),
            ):
                found = partners(pairs, item, weight, Reason(code, item))
                found.weights[:] *= unlike + similarities(catalog, item, found.rows)
                votes.append(found)
    tally = Tally(request, votes, _TREND_POWER)
    return ThenTrending(request, tally) if page.padded else Admitted(tally, tally.evidence)


def _look_alikes(catalog: LiveCatalog, item: int) -> Votes:
    rows, alike = most_similar(catalog, item)
    weights = _ALIKE * alike**_ALIKE_POWER
    return Votes(rows, weights, lambda at: likeness_reason(catalog, item, int(rows[at])))
