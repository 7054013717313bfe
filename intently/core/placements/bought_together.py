"""Complements: items that are in the same orders as these more often than chance would have it."""

from intently.core.catalog.live import LiveCatalog
from intently.core.placements.page import Page
from intently.core.placements.similar import DESCRIBED, look_alikes
from intently.core.placements.similarity import similarities
from intently.core.placements.votes import Votes, partners, tally
from intently.core.snapshot.models import Pairs
from intently.core.strategies.reasons import Reason
from intently.core.strategies.scores import RequestContext, Scores

_VIEWED = 0.1
# An item with fewer partners than this borrows those of the items that are most like it.
_FEW_PARTNERS = 10
_LENDERS = 3
_BORROWED = 0.5
_BY_CATEGORY = 0.3
_OWN_RANGE = 0.02
_TREND_POWER = 0.1


def bought_together(request: RequestContext, page: Page) -> Scores:
    related, catalog, votes = request.models.related, request.catalog, []
    if not related:
        return tally(request, [], _TREND_POWER)
    borrowers = 0
    for item in page.items.tolist():
        bought = partners(related.bought, item, 1, "bought_together")
        viewed = partners(related.viewed, item, _VIEWED, "viewed_together")
        # Of the things that were viewed together, those that are alike were rivals.
        viewed.weights[:] *= 1 - similarities(catalog, item, viewed.rows)
        votes += [bought, viewed, *_by_category(request, related.bought_with_category, item)]
        if len(bought.rows) < _FEW_PARTNERS and borrowers < DESCRIBED:
            borrowers += 1
            votes += _borrowed(catalog, related.bought, item)
    return tally(request, votes, _TREND_POWER)


def _by_category(request: RequestContext, pairs: Pairs, item: int) -> list[Votes]:
    catalog = request.catalog
    if catalog.index is not request.models.catalog:
        # The snapshot was trained beside another catalog, whose terms have other numbers.
        return []
    terms = catalog.item_terms.get(item)
    is_category = catalog.term_attributes[terms] == catalog.compared_attribute("category")
    categories = terms[is_category].tolist()
    found = [partners(pairs, one, _BY_CATEGORY / len(categories), "") for one in categories]
    return [one._replace(reason=lambda _: Reason("bought_with_similar", item)) for one in found]


def _borrowed(catalog: LiveCatalog, bought: Pairs, item: int) -> list[Votes]:
    alike, votes = look_alikes(catalog, item, _BORROWED), []
    for at in (-alike.weights).argsort(kind="stable")[:_LENDERS].tolist():
        lent = partners(bought, int(alike.rows[at]), alike.weights[at], "bought_together")
        votes.append(lent._replace(reason=lambda _: Reason("bought_with_similar", item)))
    # Where those have no orders either, the item's own range makes more sense than best sellers.
    return [*votes, alike._replace(weights=alike.weights * _OWN_RANGE)]
