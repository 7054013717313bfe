"""Complements: the shop's own cross-sells, and then items that are in the same orders as these
more often than chance would have it."""

from collections.abc import Iterable
from functools import partial

import numpy as np

from intently.core.catalog.live import LiveCatalog
from intently.core.catalog.text.index import text_index
from intently.core.catalog.text.names import is_remembered, name_of, terms_in, word_vector
from intently.core.kernels import Weighted
from intently.core.placements.admitted import Admitted
from intently.core.placements.cross_sells import cross_sells
from intently.core.placements.kinds import (
    is_substitute,
    kind_of,
    members,
    one_kind_in,
    shares_category,
    unmixed,
)
from intently.core.placements.page import Page
from intently.core.placements.similar import DESCRIBED
from intently.core.placements.similarity import most_similar
from intently.core.placements.votes import Tally, Votes, partners
from intently.core.row_sets import among
from intently.core.snapshot.models import Related
from intently.core.strategies.eligible import Eligible, Ranking
from intently.core.strategies.evidence import shared_features
from intently.core.strategies.reasons import Reason
from intently.core.strategies.scores import RequestContext, Scores, Sparse
from intently.core.strategies.trending import ThenTrending, Trending

_BY_CATEGORY = 0.3
# An item with fewer partners than this borrows those of the items that are most like it.
_FEW_PARTNERS = 10
_LENDERS = 3
_BORROWED = 0.5
# The guesses, which only pad a list.
_VIEWED = 0.1
_OWN_RANGE = 0.001
_TRENDING, _TRENDING_ITEMS = 0.0001, 60
_NAMESAKE = 0.15  # the least cosine between the head of a name and an item that is called after it
_TREND_POWER = 0.1


def bought_together(request: RequestContext, page: Page) -> Scores:
    """A substitute for one of the page's items is listed only if orders hold both, or if the shop
    names it. Unless the page is `padded`, nothing is listed without such evidence."""
    catalog, related, items = request.catalog, request.models.related, page.items.tolist()
    ordered_with: dict[int, set[int]] = {item: set() for item in items}
    votes = []
    if related:
        for item in items:
            bought = partners(related.bought, item, 1, Reason("bought_together", item))
            ordered_with[item].update(bought.rows[bought.weights > 0].tolist())
            votes += [bought, *_by_category(request, related, item)]
            if page.padded:
                votes.append(_viewed(catalog, related, item))
    seldom_sold = [item for item in items if len(ordered_with[item]) < _FEW_PARTNERS][:DESCRIBED]
    for item in seldom_sold:
        rows, alike = most_similar(catalog, item)
        if related:
            votes += _borrowed(catalog, related, item, (rows, alike**3))
        if page.padded:
            votes.append(_own_range(catalog, item, (rows, alike**3)))
    if seldom_sold and page.padded and text_index(catalog):
        votes.append(_trending(request))

    tally, named = Tally(request, votes, _TREND_POWER), cross_sells(catalog, items)
    complements = _Complements(catalog, ordered_with)

    def reason(row: int) -> Reason:
        if row in named:
            return Reason("cross_sell", named[row])
        found = tally.reason(row)
        if found.item is not None and row in ordered_with[found.item]:
            return Reason("bought_together", found.item)  # the most direct evidence
        return found

    voted = Sparse(*_led_by(list(named), tally), reason)
    scores = ThenTrending(request, voted) if page.padded else voted

    def admits(row: int) -> object:
        return row in named or (complements.admits(row) and (page.padded or tally.evidence(row)))

    return Admitted(scores, admits, partial(complements.narrowed, scores, named))


class _Complements:
    """Which items are no substitutes for the page's first items, or were ordered with them."""

    def __init__(self, catalog: LiveCatalog, ordered_with: dict[int, set[int]]) -> None:
        self._catalog = catalog
        first = list(ordered_with)[:DESCRIBED]
        self._kinds = [(kind_of(catalog, item), ordered_with[item]) for item in first]

    def admits(self, row: int) -> bool:
        kinds = [kind for kind, ordered in self._kinds if row not in ordered]
        other = kind_of(self._catalog, row) if kinds else None
        return not (other and any(is_substitute(self._catalog, other, kind) for kind in kinds))

    def narrowed(
        self, scores: Scores, excepted: Iterable[int], eligible: Eligible, n: int
    ) -> Ranking:
        """The best, without the whole categories that `admits` would refuse one item at a time."""
        catalog = self._catalog
        categories = {one for kind, _ in self._kinds for one in kind.categories}
        kept = np.array([*excepted, *[row for _, rows in self._kinds for row in rows]], np.int32)
        if not all(is_remembered(one_kind_in, catalog, one) for one in categories):
            # Whether a category is one kind is costly to tell, so that waits until it matters.
            best = scores.best(eligible, n)
            others = best.rows[~among(best.rows, kept)]
            if not any(among(members(catalog, one), others).any() for one in categories):
                return best
        for category in categories:
            eligible = eligible.without_all_but(one_kind_in(catalog, category), kept)
        return scores.best(eligible, n)


def _led_by(first: list[int], rest: Sparse) -> Weighted:
    if not first:
        return rest.rows, rest.scores
    rows = np.array(first, np.int32)
    others = ~among(rest.rows, rows)
    above = rest.scores.max(initial=0) + np.arange(len(rows), 0, -1)
    return np.concatenate((rows, rest.rows[others])), np.concatenate((above, rest.scores[others]))


def _by_category(request: RequestContext, related: Related, item: int) -> list[Votes]:
    catalog, reason = request.catalog, Reason("bought_with_similar", item)
    if catalog.index is not request.models.catalog:
        # The snapshot was trained beside another catalog, whose terms have other numbers.
        return []
    categories = terms_in(catalog, item, "category")

    def votes_of(category: int) -> Votes:
        found = partners(related.bought_with_category, category, weight, reason)
        # Things in "Sale" are not alike, so what is bought with them is no reason. That is costly
        # to tell, so it waits until a reason is wanted.
        return found._replace(reason=lambda _: reason if unmixed(catalog, [category]) else None)

    weight = _BY_CATEGORY / max(len(categories), 1)
    return list(map(votes_of, categories))


def _borrowed(catalog: LiveCatalog, related: Related, item: int, alike: Weighted) -> list[Votes]:
    """What is bought with the item's nearest substitutes."""
    (rows, weights), reason = alike, Reason("bought_with_similar", item)
    return [
        partners(related.bought, int(rows[at]), _BORROWED * weights[at], reason)
        for at in (-weights).argsort(kind="stable")[:_LENDERS].tolist()
        if is_substitute(catalog, kind_of(catalog, int(rows[at])), kind_of(catalog, item))
    ]


def _viewed(catalog: LiveCatalog, related: Related, item: int) -> Votes:
    viewed = partners(related.viewed, item, _VIEWED, Reason("viewed_together", item))
    if len(viewed.rows):
        # Of the things that were viewed together, those that are alike were rivals.
        index = text_index(catalog)
        viewed.weights[:] *= 1 - index.cosines(index.of_item(item), viewed.rows)
        viewed.weights[shares_category(catalog, item, viewed.rows)] = 0
    return viewed


def _own_range(catalog: LiveCatalog, item: int, alike: Weighted) -> Votes:
    """Other things of its brand or series. A card holder is not in a gift card's range."""
    index, (rows, weights) = text_index(catalog), alike
    namesakes = index.cosines(word_vector(catalog, name_of(catalog, item).head), rows) > _NAMESAKE

    def reason(at: int) -> Reason | None:
        shared = shared_features(catalog, int(rows[at]), item, ("brand",))
        return Reason("same_features", item, shared) if shared else None

    return Votes(rows, _OWN_RANGE * weights * ~namesakes, reason)


def _trending(request: RequestContext) -> Votes:
    """As soon as a shop has best sellers, they are a better guess than most of an item's range."""
    trends, trending = request.models.trends, Trending(request)
    rows = trends.order[:_TRENDING_ITEMS]
    weights = _TRENDING / trends.best * trending.of(rows)
    return Votes(rows, weights, lambda at: trending.reason(int(rows[at])))
