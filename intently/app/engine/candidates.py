"""Putting given candidates in order. They come back under the ids given, so that the caller can
match them up, and two variants of one product both stay."""

from itertools import compress

import numpy as np

from intently.app.catalog.filters import Filters
from intently.app.catalog.index import Stock
from intently.app.engine.plan import Plan
from intently.app.engine.query import Query
from intently.app.kernels import Bytes, Ints, Mask, kernel
from intently.app.placements.selection import Pick, boosted, pinned_rows
from intently.app.profile.profile import Profile
from intently.app.strategies.eligible import Eligible
from intently.app.strategies.scores import Ask, Scores
from intently.app.vocabulary import UNKNOWN


def order_candidates(
    scores: Scores, ask: Ask, filters: Filters, query: Query, plan: Plan
) -> tuple[list[str], list[Pick]]:
    """Boosts and pins move candidates. `at_most` does not apply, since it would drop some."""
    shelf, profile = ask.shelf, ask.profile
    names, rows = _kept(filters, profile, query, plan)
    known = np.array(list(set(rows.tolist()) - {UNKNOWN}), np.int32)
    anything = Eligible.of(shelf, profile, shelf.anything, strangers=True)
    ranking = scores.best_of(known, anything, len(known))
    places = _places(rows, ranking.rows)
    order, factors = np.argsort(places, kind="stable"), np.ones(len(rows))
    if plan.max_seen is not None:
        seen = np.isin(rows[order], profile.touched)
        order = order[~seen | (seen.cumsum() <= plan.max_seen)]
    if plan.rules.boost:
        moved, factors[order] = boosted(rows[order], filters, plan.rules)
        order = order[moved]
    pins = pinned_rows(ask, plan.rules)
    if pins:
        pinned = [(rows[order] == row).nonzero()[0][:1] for row in pins]
        moving, order = [order[at] for at in pinned], np.delete(order, np.concatenate(pinned))
        for position, one in zip(pins.values(), moving, strict=True):
            order = np.insert(order, min(position - 1, len(order)), one)
    order = order[: plan.n]
    found = ranking.scores.tolist()
    picks = [
        Pick(row, found[place], scores, factor)
        if place < len(found) and row not in pins
        else Pick(row, None, None, factor, row in pins)
        for row, place, factor in zip(
            rows[order].tolist(), places[order].tolist(), factors[order].tolist(), strict=True
        )
    ]
    return [names[at] for at in order.tolist()], picks


def _kept(filters: Filters, profile: Profile, query: Query, plan: Plan) -> tuple[list[str], Ints]:
    shelf, names = filters.shelf, list(dict.fromkeys(query.candidates or ()))
    rows = profile.rows(names)
    kept = _not_unavailable(rows, shelf.stock)
    for conditions in plan.filters:
        kept &= filters.passing(conditions, rows, "filter")
    if plan.filters and len(shelf.aliases):  # a variant has to pass by itself
        passed = np.flatnonzero(kept & (rows != UNKNOWN)).tolist()
        products = profile.ids(rows[passed].tolist())
        others = [at for at, product in zip(passed, products, strict=True) if names[at] != product]
        offers = shelf.database.describe([names[at] for at in others])
        variants = {at: one for at, one in zip(others, offers, strict=True) if "group_id" in one}
        kept[list(variants)] = filters.passing_offers(plan.filters, list(variants.values()))
    exclude = [*(query.exclude or ()), *(query.item_ids or ())]
    dropped = set(exclude)
    if exclude:
        kept &= (rows == UNKNOWN) | ~np.isin(rows, profile.rows(exclude))
    # The shelf knows only products, and a variant may be sold out or deleted by itself.
    if shelf.has_catalog and (len(shelf.aliases) or not _are_listed(rows, shelf.stock)):
        dropped |= shelf.database.unavailable(names)
    if dropped:
        kept &= np.array([name not in dropped for name in names], np.bool_)
    return list(compress(names, kept.tolist())), rows[kept]


def _are_listed(rows: Ints, stock: Bytes) -> bool:
    return bool(((rows >= 0) & (rows < len(stock))).all() and stock[rows].all())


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
