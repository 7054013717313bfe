"""One list for one profile. Synchronous, with no clock and no store."""

from collections.abc import Sequence
from functools import partial, reduce
from operator import and_
from typing import NamedTuple

import numpy as np

from intently.core.auto.strategy import Auto
from intently.core.catalog.filters import Filters
from intently.core.catalog.live import LiveCatalog
from intently.core.kernels import NO_ROWS, Mask
from intently.core.placements.built_in import rankings
from intently.core.placements.page import Page
from intently.core.placements.selection import Pick, SeenLimit, select
from intently.core.plan import Plan
from intently.core.profile.interests import PURCHASES
from intently.core.profile.profile import Profile
from intently.core.query import Query
from intently.core.reranking import order_candidates
from intently.core.snapshot.models import SEEN_IN_TEN, Models
from intently.core.strategies.eligible import Eligible
from intently.core.strategies.scores import DEFAULT_N, RequestContext
from intently.core.vocabulary import UNKNOWN


class Answer(NamedTuple):
    ids: list[str]
    picks: list[Pick]
    threshold: Sequence[str] | None


def answer(
    models: Models,
    filters: Filters,
    profile: Profile,
    query: Query,
    plan: Plan,
    failing: set[str] | None = None,
) -> Answer:
    """`failing` is the `failing_variants` of the query's candidates, if the caller has them."""
    if plan.holdout:
        return Answer([], [], None)
    catalog = filters.catalog
    masks = [filters.recommendable(one, "filter") for one in plan.filters]
    allowed = reduce(and_, masks) if masks else catalog.recommendable
    request = request_context(models, catalog, profile, query, plan, allowed)
    about = NO_ROWS
    if query.item_ids:
        about = profile.rows(query.item_ids)
        about = about[about != UNKNOWN]
    elif plan.base == "cart":
        about = profile.taken(with_bought=False)
    about = np.array(list(dict.fromkeys(about.tolist())), np.int32) if len(about) > 1 else about
    # With given candidates, a named strategy orders those, and not the placement's own shortlist.
    base = "for_you" if query.candidates is not None and plan.strategy != "auto" else plan.base
    passing = partial(filters.passing_offers, plan.filters) if plan.filters else None
    page = Page(about, query.query or "", plan.padded, passing)
    found = rankings(base, plan.strategy, request, page, fill=plan.fill)
    if query.candidates is not None:
        ids, picks = order_candidates(found[0], request, filters, query, plan, failing)
        return Answer(ids, picks, found[0].threshold)

    if isinstance(found[0], Auto):
        picks = _select_by_auto(found[0], request, filters, plan)
    else:
        picks = select(found, request, filters, plan.rules, _given_limit(profile, plan))
    return Answer(profile.ids([pick.row for pick in picks]), picks, found[0].threshold)


def _select_by_auto(
    auto: Auto, request: RequestContext, filters: Filters, plan: Plan
) -> list[Pick]:
    """With its default limits on seen items, and its places for new ones."""
    n, seen = request.n, _given_limit(request.profile, plan)
    if plan.max_seen is None:
        items, own = request.profile.own
        seen = [SeenLimit(items, n * request.models.seen_in_ten // 10)]
        if request.models.seen_in_ten > SEEN_IN_TEN:
            seen.append(SeenLimit(items[own[:, PURCHASES] == 0], n * SEEN_IN_TEN // 10))
    picks = select([auto], request, filters, plan.rules, seen)
    if plan.max_seen is None and (missing := n - len(picks)):
        # Too few unseen items are eligible, so more seen ones are allowed and the list fills.
        seen = [SeenLimit(rows, most + missing) for rows, most in seen]
        picks = select([auto], request, filters, plan.rules, seen)
    if plan.explore and (explored := auto.explored([pick.row for pick in picks], n // 10)):
        # The last place of each ten that no pin holds.
        free = [at for at, pick in enumerate(picks, 1) if not pick.pinned]
        places = {(at - 1) // 10: at for at in free}.values()
        reserved = [(at, Pick(*one, auto)) for at, one in zip(places, explored, strict=False)]
        picks = select([auto], request, filters, plan.rules, seen, reserved)
    return picks


def _given_limit(profile: Profile, plan: Plan) -> list[SeenLimit]:
    """With a limit of 0, seen items are ineligible already."""
    return [SeenLimit(profile.touched, plan.max_seen)] if plan.max_seen else []


def request_context(
    models: Models, catalog: LiveCatalog, profile: Profile, query: Query, plan: Plan, allowed: Mask
) -> RequestContext:
    # An unknown item has no attributes, so only a shop without a catalog lists it.
    unknown_items = not (catalog.has_catalog or plan.filters)
    eligible = Eligible.of(catalog, profile, allowed, unknown_items=unknown_items)
    if plan.base != "search":  # who asks for an item by name expects to find it
        eligible = eligible.without(profile.taken(with_bought=True))
    if query.exclude or query.item_ids:
        eligible = eligible.without(profile.rows([*(query.exclude or ()), *(query.item_ids or ())]))
    if plan.max_seen == 0:
        eligible = eligible.without(profile.touched)
    n = plan.n if plan.n and query.candidates is None else DEFAULT_N
    return RequestContext(models, catalog, profile, plan.options, eligible, n, plan.max_seen)
