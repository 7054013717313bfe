"""One list for one profile. Synchronous, with no clock and no store."""

from collections.abc import Sequence
from functools import reduce
from operator import and_
from typing import NamedTuple

import numpy as np

from intently.core.catalog.filters import Filters
from intently.core.catalog.live import LiveCatalog
from intently.core.kernels import NO_ROWS, Mask
from intently.core.placements.built_in import rankings
from intently.core.placements.page import Page
from intently.core.placements.selection import Pick, select
from intently.core.plan import Plan
from intently.core.profile.profile import Profile
from intently.core.query import Query
from intently.core.reranking import order_candidates
from intently.core.snapshot.models import Models
from intently.core.strategies.eligible import Eligible
from intently.core.strategies.scores import DEFAULT_N, RequestContext
from intently.core.vocabulary import UNKNOWN

SEEN_IN_TEN = 3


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
    page = Page(about, query.query or "", plan.padded)
    found = rankings(base, plan.strategy, request, page, fill=plan.fill)
    if query.candidates is not None:
        ids, picks = order_candidates(found[0], request, filters, query, plan, failing)
        return Answer(ids, picks, found[0].threshold)

    by_default = plan.max_seen is None and (plan.base, plan.strategy) == ("for_you", "auto")
    max_seen = request.n * SEEN_IN_TEN // 10 if by_default else plan.max_seen
    picks = select(found, request, filters, plan.rules, max_seen)
    if by_default and (missing := request.n - len(picks)):
        # Too few new items are eligible, so more seen ones are allowed and the list fills.
        picks = select(found, request, filters, plan.rules, (max_seen or 0) + missing)
    return Answer(profile.ids([pick.row for pick in picks]), picks, found[0].threshold)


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
