"""The built-in placements, and how a strategy comes into each."""

from collections.abc import Callable

import numpy as np

from intently.core.kernels import Ints
from intently.core.merchandising import BuiltIn
from intently.core.placements.bought_together import bought_together
from intently.core.placements.new_arrivals import NewArrivals
from intently.core.placements.on_sale import OnSale
from intently.core.placements.page import Page
from intently.core.placements.search import Search
from intently.core.placements.similar import similar
from intently.core.profile import interests
from intently.core.row_sets import among
from intently.core.snapshot.models import REBOUGHT
from intently.core.strategies import STRATEGIES
from intently.core.strategies.eligible import Eligible, Ranking
from intently.core.strategies.matches import Matches
from intently.core.strategies.reasons import Reason
from intently.core.strategies.recent import viewed_items
from intently.core.strategies.scores import RequestContext, Scores, Sparse
from intently.core.strategies.trending import Trending

_SHORTLIST = 3  # times n
_FADING_DAYS = 60


def recently_viewed(request: RequestContext, _: Page) -> Sparse:
    """Like `buy_again`, it lists only the visitor's own items, and is never padded."""
    return Sparse(*viewed_items(request.profile), lambda _: Reason("viewed"))


def buy_again(request: RequestContext, _: Page) -> Sparse:
    """What the visitor buys often and lately, and what other people buy more than once."""
    items, own = request.profile.own
    bought = own[:, interests.PURCHASES] > 0
    items, own, trends = items[bought], own[bought], request.models.trends.table
    rebought = np.ones(len(items))
    rebought[items < len(trends)] = trends[items[items < len(trends)], REBOUGHT]
    fading = 1 + own[:, interests.DAYS_SINCE_PURCHASE] / _FADING_DAYS
    scores = own[:, interests.PURCHASES] * rebought / fading
    return Sparse(items, scores, lambda _: Reason("bought"))


_RANKINGS: dict[BuiltIn, Callable[[RequestContext, Page], Scores]] = {
    "similar": similar,
    "bought_together": bought_together,
    "cart": bought_together,
    "trending": lambda request, _: Trending(request),
    "recently_viewed": recently_viewed,
    "buy_again": buy_again,
    "search": Search,
    "new_arrivals": NewArrivals,
    "on_sale": OnSale,
}


def rankings(
    base: BuiltIn, strategy: str, request: RequestContext, page: Page, *, fill: bool
) -> list[Scores]:
    """The scores that a list is taken from, and then those that fill it."""
    if base == "for_you":
        names = dict.fromkeys([strategy, "auto"] if fill else [strategy])
        return [STRATEGIES[name](request) for name in names]
    own = _RANKINGS[base](request, page)
    if strategy == "auto":
        return [own]
    shortlist = own.best(request.eligible, _SHORTLIST * request.n).rows
    scores = STRATEGIES[strategy](request)
    ranked = scores.best_of(shortlist, request.eligible, len(shortlist))
    return [_InOrder(ranked.rows, ranked.scores, scores.reason), own]


class _InOrder(Sparse):
    """Keeps the order that it was given, which equal scores alone would lose."""

    def best(self, eligible: Eligible, n: int) -> Ranking:
        return self.best_of(self.rows, eligible, n)

    def best_of(self, rows: Ints, eligible: Eligible, n: int) -> Ranking:
        places = np.flatnonzero(among(self.rows, rows))
        best = eligible.top(self.rows[places], -places.astype(np.float64), n)
        return Ranking(best.rows, self.scores[(-best.scores).astype(np.int64)])

    def best_among(self, matches: Matches, eligible: Eligible, by_trend: Ints) -> Ranking:
        return self.best_of(self.rows[matches.of(self.rows)], eligible, len(by_trend))
