"""Putting given candidates in order. They come back under the ids given, so that the caller can
match them up, and two variants of one product both stay."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from intently.core.catalog.filters import Filters
from intently.core.catalog.index import Stock
from intently.core.kernels import Bytes, Ints, Mask, kernel
from intently.core.placements.selection import Pick, boosted, pinned_rows
from intently.core.plan import Plan
from intently.core.profile.profile import Profile
from intently.core.query import Query
from intently.core.strategies.eligible import Eligible
from intently.core.strategies.scores import RequestContext, Scores
from intently.core.vocabulary import UNKNOWN


def order_candidates(
    scores: Scores,
    request: RequestContext,
    filters: Filters,
    query: Query,
    plan: Plan,
    failing: set[str] | None,
) -> tuple[list[str], list[Pick]]:
    """Boosts and pins move candidates. `at_most` does not apply, since it would drop some.

    `failing` is the candidates' `failing_variants`, if the caller has found them already.
    """
    catalog, profile = request.catalog, request.profile
    names, rows = _kept(filters, profile, query, plan, failing)
    known = np.array(list(set(rows.tolist()) - {UNKNOWN}), np.int32)
    anything = Eligible.of(catalog, profile, catalog.anything, unknown_items=True)
    ranking = scores.best_of(known, anything, len(known))
    places = _places(rows, ranking.rows)
    order, factors = np.argsort(places, kind="stable"), np.ones(len(rows))
    if plan.max_seen is not None:
        seen = np.isin(rows[order], profile.touched)
        order = order[~seen | (seen.cumsum() <= plan.max_seen)]
    if plan.rules.boost:
        moved, factors[order] = boosted(rows[order], filters, plan.rules)
        order = order[moved]
    pins = pinned_rows(request, plan.rules)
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


def failing_variants(filters: Filters, plan: Plan, names: Sequence[str], time: int) -> set[str]:
    """Those of the names that are variants, and do not pass the filters by themselves."""
    catalog = filters.catalog
    if not (plan.filters and len(catalog.aliases)):
        return set()
    rows = zip(names, catalog.rows(names).tolist(), strict=True)
    others = [name for name, row in rows if row != UNKNOWN and catalog.ids[row] != name]
    offers = zip(others, catalog.describe(others, time), strict=True)
    variants = {name: offer for name, offer in offers if "group_id" in offer}
    return set(compress(variants, ~filters.passing_offers(plan.filters, list(variants.values()))))


def _kept(
    filters: Filters, profile: Profile, query: Query, plan: Plan, failing: set[str] | None
) -> tuple[list[str], Ints]:
    catalog, names = filters.catalog, list(dict.fromkeys(query.candidates or ()))
    rows = profile.rows(names)
    kept = _not_unavailable(rows, catalog.stock)
    for conditions in plan.filters:
        kept &= filters.passing(conditions, rows, "filter")
    if failing is None and plan.filters:
        left = list(compress(names, kept.tolist()))
        failing = failing_variants(filters, plan, left, profile.time)
    exclude = [*(query.exclude or ()), *(query.item_ids or ())]
    dropped = {*exclude, *(failing or ())}
    if exclude:
        kept &= (rows == UNKNOWN) | ~np.isin(rows, profile.rows(exclude))
    if len(catalog.aliases):
        kept &= ~catalog.sold_out(names, rows)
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
