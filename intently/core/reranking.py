"""Putting given candidates in order. They come back under the ids given, so that the caller can
match them up, and two variants of one product both stay."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from intently.core.applying.in_force import InForce
from intently.core.applying.pick import Pick
from intently.core.applying.pins import placed
from intently.core.applying.taking import NO_RESERVE, reserved_among
from intently.core.catalog.filters import Filters
from intently.core.catalog.index import Stock
from intently.core.catalog.live import LiveCatalog
from intently.core.kernels import NO_ROWS, Bytes, Ints, Mask, kernel
from intently.core.plan import Plan
from intently.core.profile.profile import Profile
from intently.core.query import Query
from intently.core.row_sets import ABSENT, among, places_in, union
from intently.core.rules import MAX_N
from intently.core.strategies.eligible import Eligible
from intently.core.strategies.scores import RequestContext, Scores
from intently.core.vocabulary import UNKNOWN


def order_candidates(
    scores: Scores,
    request: RequestContext,
    filters: Filters,
    query: Query,
    plan: Plan,
    rules: InForce,
    failing: set[str] | None,
) -> tuple[list[str], list[Pick]]:
    """Exclusions drop candidates, and other rules move them. `at_most` does not apply.

    `failing` is the candidates' `failing_variants`, if the caller has found them already.
    """
    catalog, profile = request.catalog, request.profile
    names, rows = _listable(filters, profile, query, plan, rules, failing)
    known = union(rows, NO_ROWS)
    anything = Eligible.of(catalog, profile, catalog.anything, unknown_items=True)
    ranking = scores.best_of(known, anything, len(known))
    places = places_in(rows, ranking.rows)
    places[places == ABSENT] = len(ranking.rows)
    order = np.argsort(places, kind="stable")
    if plan.max_seen is not None:
        seen = among(rows[order], profile.touched)
        order = order[~seen | (seen.cumsum() <= plan.max_seen)]
    found, size = ranking.scores.tolist(), len(order) if rules.moves_items else plan.n
    picks = [
        Pick(row, found[place], scores) if place < len(found) else Pick(row, None, None)
        for row, place in zip(
            rows[order[:size]].tolist(), places[order[:size]].tolist(), strict=True
        )
    ]
    names = [names[at] for at in order[:size].tolist()]
    if not (rules.moves_items and picks):
        return names, picks
    moved = _moved(picks, rules, catalog, min(plan.n or len(picks), len(picks)))
    return [names[at] for at in moved], [picks[at] for at in moved]


def as_given(
    filters: Filters,
    profile: Profile,
    query: Query,
    plan: Plan,
    rules: InForce,
    failing: set[str] | None,
) -> tuple[list[str], list[Pick]]:
    """For a list that is held out or turned off: the candidates in their own order, unscored."""
    names, rows = _listable(filters, profile, query, plan, rules, failing)
    return names[: plan.n], [Pick(row, None, None) for row in rows[: plan.n].tolist()]


def _listable(
    filters: Filters,
    profile: Profile,
    query: Query,
    plan: Plan,
    rules: InForce,
    failing: set[str] | None,
) -> tuple[list[str], Ints]:
    names, rows = _kept(filters, profile, query, plan, failing)
    if rules.exclusions:
        return _not_excluded(names, rows, rules, len(filters.catalog))
    return names, rows


def _moved(picks: list[Pick], rules: InForce, catalog: LiveCatalog, n: int) -> list[int]:
    """Which of the picks are listed, in their new order. Each is told which rules moved it."""
    rows = np.array([pick.row if pick.row >= 0 else len(catalog) for pick in picks], np.int32)
    order = list(range(len(picks)))
    if rules.boosts:
        found = rules.boosted(rows, catalog.index.popular)
        order = found.order.tolist()
        for boost in rules.boosts:
            for at in np.flatnonzero(boost.matches.of(rows) & (found.factors != 1)).tolist():
                picks[at].rules = *picks[at].rules, boost.entry
    # Of a product's variants, the first is pinned. A position past the end means the last.
    first = {picks[at].row: at for at in reversed(order) if picks[at].row != UNKNOWN}
    last = n if n == len(picks) else MAX_N
    wanted = [pin._replace(position=min(pin.position, last)) for pin in rules.pins]
    pins = placed(wanted, first, n)
    pinned = [first[pin.row] for pin in pins.values()]
    for at, pin in zip(pinned, pins.values(), strict=True):
        picks[at] = Pick(pin.row, None, None, pinned=True, rules=(pin.entry,))
        order.remove(at)
    listed = order[: n - len(pins)]
    if rules.reserves and n < len(picks):
        offered, listed = [*pinned, *order], []
        taken = reserved_among(rows[offered], len(pins), rules, n)
        for index, reserve in taken[len(pins) :]:
            listed.append(at := offered[index])
            if reserve != NO_RESERVE:
                picks[at].rules = *picks[at].rules, rules.reserves[reserve].entry
    for place, at in zip(pins, pinned, strict=True):
        listed.insert(place - 1, at)
    return listed


def _not_excluded(
    names: list[str], rows: Ints, rules: InForce, size: int
) -> tuple[list[str], Ints]:
    known = (rows != UNKNOWN) & (rows < size)
    kept = ~(known & rules.excluded(rows))
    if not known.all():
        dropped = rules.excluded_unknown(list(compress(names, (~known).tolist())))
        kept &= np.array([name not in dropped for name in names], np.bool_)
    return list(compress(names, kept.tolist())), rows[kept]


def failing_variants(filters: Filters, plan: Plan, names: Sequence[str], time: int) -> set[str]:
    """Those of the names that are variants, and do not pass the filters by themselves."""
    catalog = filters.catalog
    if not (plan.filters and len(catalog.aliases)):
        return set()
    rows = zip(names, catalog.rows(names).tolist(), strict=True)
    others = [name for name, row in rows if row != UNKNOWN and catalog.ids[row] != name]
    offers = zip(others, catalog.describe(others, time), strict=True)
    variants = {name: offer for name, offer in offers if "group_id" in offer}
    products = catalog.rows(list(variants))
    passing = filters.passing_offers(plan.filters, list(variants.values()), products)
    return set(compress(variants, ~passing))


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
        kept &= (rows == UNKNOWN) | ~among(rows, profile.rows(exclude))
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
