"""A baseline of our own: what the visitor viewed, latest first, and then PopRank."""

import numpy as np

from intently.core.events import Kind
from intently.core.kernels import Doubles, Ints
from intently.core.profile.profile import Profile
from intently.core.row_sets import union
from intently.core.snapshot.models import ITEM, LAST_VIEW, VIEWS
from intently.core.strategies.eligible import Eligible, Ranking
from intently.core.strategies.poprank import PopRank
from intently.core.strategies.reasons import Reason
from intently.core.strategies.scores import Dense, RequestContext, Sparse


def viewed_items(profile: Profile) -> tuple[Ints, Doubles]:
    """The viewed items in row order, and their recency: 1 for the longest ago, then upwards."""
    tallies = profile.tallies[profile.tallies[:, VIEWS] > 0]
    older = tallies[np.argsort(tallies[:, LAST_VIEW], kind="stable"), ITEM]
    latest_first = np.concatenate((older, profile.things(Kind.VIEW)))[::-1]
    items, ago = np.unique(latest_first, return_index=True)
    return items.astype(np.int32), len(items) - np.argsort(np.argsort(ago)).astype(np.float64)


class Recent(Dense):
    """A viewed item scores its recency above the highest popularity."""

    def __init__(self, request: RequestContext) -> None:
        self._popularity = PopRank(request)
        rows, recency = viewed_items(request.profile)
        self._viewed = Sparse(rows, recency + request.models.popularity[:1].sum())

    def of(self, rows: Ints) -> Doubles:
        return self._viewed.over(rows, self._popularity.of(rows))

    def best(self, eligible: Eligible, n: int) -> Ranking:
        return self.best_of(union(self._viewed.rows, eligible.most_popular(n)), eligible, n)

    def reason(self, row: int) -> Reason:
        return Reason("viewed") if row in self._viewed.rows else self._popularity.reason(row)
