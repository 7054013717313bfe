"""Putting given candidates in order. They come back under the ids given, so that the caller can
match them up, and two variants of one product both stay."""

from itertools import compress

import numpy as np

from intently.app.catalog.index import Stock
from intently.app.catalog.shelf import Shelf
from intently.app.engine.query import Query
from intently.app.kernels import Bytes, Ints, Mask, kernel
from intently.app.profile.profile import Profile
from intently.app.strategies.eligible import Eligible
from intently.app.strategies.scores import Scores
from intently.app.vocabulary import UNKNOWN


def order_candidates(
    scores: Scores, shelf: Shelf, profile: Profile, query: Query
) -> tuple[list[str], list[float | None]]:
    names, rows = _kept(shelf, profile, query)
    known = np.array(list(set(rows.tolist()) - {UNKNOWN}), np.int32)
    anything = Eligible.of(shelf, profile, shelf.anything, strangers=True)
    ranking = scores.best_of(known, anything, len(known))
    places = _places(rows, ranking.rows)
    order = np.argsort(places, kind="stable")
    if query.max_seen is not None:
        seen = np.isin(rows[order], profile.touched)
        order = order[~seen | (seen.cumsum() <= query.max_seen)]
    order = order[: query.n]
    values: list[float | None] = [*ranking.scores.tolist(), None]
    return [names[at] for at in order.tolist()], [values[at] for at in places[order].tolist()]


def _kept(shelf: Shelf, profile: Profile, query: Query) -> tuple[list[str], Ints]:
    names = list(dict.fromkeys(query.candidates or ()))
    rows = profile.rows(names)
    kept = _not_unavailable(rows, shelf.stock)
    dropped = set(query.exclude or ())
    if query.exclude:
        kept &= (rows == UNKNOWN) | ~np.isin(rows, profile.rows(query.exclude))
    if len(shelf.aliases):  # a variant may be sold out while its product is not
        dropped |= shelf.database.unavailable(names)
    if dropped:
        kept &= np.array([name not in dropped for name in names], np.bool_)
    return list(compress(names, kept.tolist())), rows[kept]


@kernel
def _not_unavailable(rows: Ints, stock: Bytes) -> Mask:
    kept = np.ones(len(rows), np.bool_)
    for index, row in enumerate(rows):
        if 0 <= row < len(stock):
            kept[index] = stock[row] != Stock.UNAVAILABLE
    return kept


@kernel
def _places(rows: Ints, ranked: Ints) -> Ints:
    """Where each row stands in `ranked`; past its end if it is not there."""
    places = np.empty(len(rows), np.int32)
    for index, row in enumerate(rows):
        place = 0
        while place < len(ranked) and ranked[place] != row:
            place += 1
        places[index] = place
    return places
