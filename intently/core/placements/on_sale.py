"""What costs less than its regular price now, in `auto`'s order for the visitor. Never padded."""

from itertools import islice

from intently.core.auto.strategy import Auto
from intently.core.catalog.prices import is_reduced, priced
from intently.core.catalog.reductions import reduced
from intently.core.kernels import Ints
from intently.core.placements.page import Page
from intently.core.row_sets import union
from intently.core.strategies.eligible import Eligible, Ranking
from intently.core.strategies.reasons import Reason
from intently.core.strategies.scores import RequestContext, Scores

_RANKED = 100  # of those that `auto` suggests for the visitor, and as many of the most popular


class OnSale(Scores):
    def __init__(self, request: RequestContext, page: Page) -> None:
        self._request, self._passing = request, page.passing
        self._auto, self._reduced = Auto(request), reduced(request.catalog)

    def best(self, eligible: Eligible, n: int) -> Ranking:
        candidates, wanted = self._auto.candidates, n + _RANKED
        on_sale = self._reduced.among(candidates.rows)
        suggested = eligible.top(candidates.rows[on_sale], candidates.blend[on_sale], wanted).rows
        popular = eligible.first_of(self._reduced.rows, wanted)
        return self.best_of(union(suggested, popular), eligible, n)

    def best_of(self, rows: Ints, eligible: Eligible, n: int) -> Ranking:
        rows = rows[self._reduced.among(rows)]
        if not (self._passing and len(self._request.catalog.aliases)):
            return self._auto.best_of(rows, eligible, n)
        ranking = self._auto.best_of(rows, eligible, len(rows))
        places = (at for at, row in enumerate(ranking.rows.tolist()) if self._passes_reduced(row))
        kept = list(islice(places, n))
        return Ranking(ranking.rows[kept], ranking.scores[kept])

    def pinnable(self, rows: Ints) -> Ints:
        return rows[self._reduced.among(rows)]

    def reason(self, row: int) -> Reason:
        return Reason("on_sale")

    def _passes_reduced(self, row: int) -> bool:
        """Whether a variant is both reduced and wanted: a filter for M gets no sale on S."""
        product = self._request.catalog.product(row)
        if not (self._passing and product and product.variants):
            return True
        offers = (priced(one, self._request.profile.time) for one in product.available_offers)
        return bool(self._passing(list(filter(is_reduced, offers)), row).any())
