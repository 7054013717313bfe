"""One list for one profile. Synchronous, with no clock and no store."""

from collections.abc import Sequence
from functools import reduce
from operator import and_
from typing import NamedTuple

import numpy as np

from intently.app.catalog.filters import Filters
from intently.app.catalog.shelf import Shelf
from intently.app.engine.candidates import order_candidates
from intently.app.engine.plan import Plan
from intently.app.engine.query import Query
from intently.app.kernels import NO_ROWS, Mask
from intently.app.placements.built_in import rankings
from intently.app.placements.selection import Pick, select
from intently.app.profile.profile import Profile
from intently.app.snapshot.models import Models
from intently.app.strategies.eligible import Eligible
from intently.app.strategies.scores import DEFAULT_N, Ask
from intently.app.vocabulary import UNKNOWN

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
    """`failing` is for `order_candidates`."""
    shelf = filters.shelf
    masks = [filters.recommendable(one, "filter") for one in plan.filters]
    allowed = reduce(and_, masks) if masks else shelf.recommendable
    ask = ask_for(models, shelf, profile, query, plan, allowed)
    about = NO_ROWS
    if query.item_ids:
        about = profile.rows(query.item_ids)
        about = about[about != UNKNOWN]
    elif plan.base == "cart":
        about = profile.taken(with_bought=False)
    about = np.array(list(dict.fromkeys(about.tolist())), np.int32) if len(about) > 1 else about
    # Given candidates are the shortlist that a placement's strategy orders.
    base = "for_you" if query.candidates is not None and plan.strategy != "auto" else plan.base
    found = rankings(base, plan.strategy, ask, about, fill=plan.fill)
    if query.candidates is not None:
        ids, picks = order_candidates(found[0], ask, filters, query, plan, failing)
        return Answer(ids, picks, found[0].threshold)

    by_default = plan.max_seen is None and (plan.base, plan.strategy) == ("for_you", "auto")
    max_seen = ask.n * SEEN_IN_TEN // 10 if by_default else plan.max_seen
    picks = select(found, ask, filters, plan.rules, max_seen)
    if by_default and (missing := ask.n - len(picks)):  # it gives way to the promise of a full list
        picks = select(found, ask, filters, plan.rules, (max_seen or 0) + missing)
    return Answer(profile.ids([pick.row for pick in picks]), picks, found[0].threshold)


def ask_for(
    models: Models, shelf: Shelf, profile: Profile, query: Query, plan: Plan, allowed: Mask
) -> Ask:
    # A stranger has no attributes, and only a shop without a catalog lists it.
    strangers = not (shelf.has_catalog or plan.filters)
    eligible = Eligible.of(shelf, profile, allowed, strangers=strangers)
    eligible = eligible.without(profile.taken(with_bought=True))
    if query.exclude or query.item_ids:
        eligible = eligible.without(profile.rows([*(query.exclude or ()), *(query.item_ids or ())]))
    if plan.max_seen == 0:
        eligible = eligible.without(profile.touched)
    n = plan.n if plan.n and query.candidates is None else DEFAULT_N
    return Ask(models, shelf, profile, plan.options, eligible, n, plan.max_seen)
