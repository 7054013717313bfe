"""One list for one profile. Synchronous, with no clock and no store."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from operator import and_
from typing import NamedTuple

import numpy as np

from intently.core.applying.book import book_of
from intently.core.applying.in_force import NOTHING_IN_FORCE, InForce
from intently.core.applying.limits import SeenLimit
from intently.core.applying.pick import Pick
from intently.core.applying.selection import Selection
from intently.core.auto.strategy import Auto
from intently.core.catalog.filters import Filters
from intently.core.catalog.live import LiveCatalog
from intently.core.common_lists import Made, common_key, common_lists
from intently.core.kernels import NO_ROWS, Ints, Mask
from intently.core.placements.built_in import rankings
from intently.core.placements.page import Page
from intently.core.plan import Plan
from intently.core.profile.interests import PURCHASES
from intently.core.profile.profile import Profile
from intently.core.query import Query
from intently.core.reranking import as_given, order_candidates
from intently.core.snapshot.models import SEEN_IN_TEN, Models
from intently.core.strategies.eligible import Eligible
from intently.core.strategies.scores import DEFAULT_N, RequestContext, Scores
from intently.core.vocabulary import UNKNOWN

# These tell what was found, viewed or bought. So no item is left out for another list's sake, and
# an empty one is not filled with pins.
COMPLETE = ("search", "recently_viewed", "buy_again")


class Answer(NamedTuple):
    ids: list[str]
    picks: list[Pick]
    threshold: Sequence[str] | None
    # For each item that named rules put forward: its pin, its reserve, or its boosts.
    credited: dict[str, tuple[str, ...]]

    @classmethod
    def of(
        cls, ids: list[str], picks: list[Pick], threshold: Sequence[str] | None = None
    ) -> "Answer":
        credited = {}
        for at, pick in enumerate(picks):
            names: tuple[str, ...] = ()
            for rule in pick.rules:
                names += rule.credited
            if names:
                credited[ids[at]] = names
        return cls(ids, picks, threshold, credited)


def answer(
    models: Models,
    filters: Filters,
    profile: Profile,
    query: Query,
    plan: Plan,
    failing: set[str] | None = None,
    *,
    with_sources: bool = True,
) -> Answer:
    """`failing` is the `failing_variants` of the query's candidates, if the caller has them.

    Only reasons need the picks' sources. Without them, the answer may be shared with other
    requests, and must not be changed.
    """
    if plan.holdout and query.candidates is None:
        return Answer.of([], [])
    catalog, about = filters.catalog, page_items(profile, query, plan)
    if plan.filters and plan.needs_page:
        plan = plan.on_page(catalog, about.tolist())
    rules = rules_in_force(models, filters, plan, about, profile.time)
    if plan.holdout:
        return Answer.of(*as_given(filters, profile, query, plan, rules, failing))
    masks = [filters.recommendable(one, "filter") for one in plan.filters]
    if rules.exclusions or not masks:
        masks.append(rules.allowed(catalog.recommendable))
    request = request_context(models, catalog, profile, query, plan, reduce(and_, masks), about)
    if rules.exclusions and len(request.eligible.unknown_items):
        excluded = rules.excluded_unknown(profile.unknown_items)
        request.eligible = request.eligible.without(profile.rows(list(excluded)))
    passing = partial(filters.passing_offers, plan.filters) if plan.filters else None
    page = Page(about, query.query or "", plan.padded, passing)
    is_common = not with_sources and query.candidates is None
    if is_common and (key := common_key(request, plan, rules, about)):
        make = _common_list(request, plan, rules, page)
        return common_lists(filters, models).answer(key, request.eligible, make)
    # With given candidates, a named strategy orders those, and not the placement's own shortlist.
    base = "for_you" if query.candidates is not None and plan.strategy != "auto" else plan.base
    found = rankings(base, plan.strategy, request, page, fill=plan.fill)
    if query.candidates is not None:
        ids, picks = order_candidates(found[0], request, filters, query, plan, rules, failing)
        return Answer.of(ids, picks, found[0].threshold)

    if isinstance(found[0], Auto):
        picks = _select_by_auto(found[0], request, rules, plan)
    else:
        picks = Selection(found, request, rules).picks(_given_limit(profile, plan))
    only_pins = base in COMPLETE and picks and all(pick.pinned for pick in picks)
    if only_pins and not len(found[-1].best(request.eligible, 1).rows):
        picks = []
    return Answer.of(profile.ids([pick.row for pick in picks]), picks, found[0].threshold)


def _common_list(
    request: RequestContext, plan: Plan, rules: InForce, page: Page
) -> Callable[[Eligible], Made]:
    """Makes the list from some eligible rows. The items are scored at the first call."""
    found: list[Scores] = []

    def make(eligible: Eligible) -> Made:
        request.eligible = eligible
        if not found:
            found.extend(rankings(plan.base, plan.strategy, request, page, fill=plan.fill))
        selection = Selection(found, request, rules)
        picks = selection.picks(())
        ids = request.profile.ids([pick.row for pick in picks])
        return Made(Answer.of(ids, picks), selection.rows_read())

    return make


def page_items(profile: Profile, query: Query, plan: Plan) -> Ints:
    """The distinct rows that the page is about: its `item_ids`, or else for `cart` the cart's."""
    about = NO_ROWS
    if query.item_ids:
        about = profile.rows(query.item_ids)
        about = about[about != UNKNOWN]
    elif plan.base == "cart":
        about = profile.taken(with_bought=False)
    return np.array(list(dict.fromkeys(about.tolist())), np.int32) if len(about) > 1 else about


def rules_in_force(models: Models, filters: Filters, plan: Plan, page: Ints, time: int) -> InForce:
    if not plan.rules.entries:
        return NOTHING_IN_FORCE
    return book_of(filters, models).in_force(plan.rules, page, time)


def _select_by_auto(auto: Auto, request: RequestContext, rules: InForce, plan: Plan) -> list[Pick]:
    """With its default limits on seen items, and its places for new ones."""
    n, seen = request.n, _given_limit(request.profile, plan)
    if plan.max_seen is None:
        items, own = request.profile.own
        seen = [SeenLimit(items, n * request.models.seen_in_ten // 10)]
        if request.models.seen_in_ten > SEEN_IN_TEN:
            seen.append(SeenLimit(items[own[:, PURCHASES] == 0], n * SEEN_IN_TEN // 10))
    selection = Selection([auto], request, rules)
    picks = selection.picks(seen)
    if plan.max_seen is None and (missing := n - len(picks)):
        # Too few unseen items are eligible, so more seen ones are allowed and the list fills.
        seen = [SeenLimit(rows, most + missing) for rows, most in seen]
        picks = selection.picks(seen)
    if plan.explore and (explored := auto.explored([pick.row for pick in picks], n // 10)):
        explored = [(row, score) for row, score in explored if rules.factor_of(row) >= 1]
        # The last place of each ten that no pin holds.
        free = [at for at, pick in enumerate(picks, 1) if not pick.pinned]
        places = {(at - 1) // 10: at for at in free}.values()
        held = [(at, Pick(*one, auto)) for at, one in zip(places, explored, strict=False)]
        picks = selection.picks(seen, held) if held else picks
    return picks


def _given_limit(profile: Profile, plan: Plan) -> list[SeenLimit]:
    """With a limit of 0, seen items are ineligible already."""
    return [SeenLimit(profile.touched, plan.max_seen)] if plan.max_seen else []


def request_context(
    models: Models,
    catalog: LiveCatalog,
    profile: Profile,
    query: Query,
    plan: Plan,
    allowed: Mask,
    page: Ints = NO_ROWS,
) -> RequestContext:
    # An unknown item has no attributes, so only a shop without a catalog lists it.
    unknown_items = not (catalog.has_catalog or plan.filters)
    eligible = Eligible.of(catalog, profile, allowed, unknown_items=unknown_items)
    if plan.base != "search":  # who asks for an item by name expects to find it
        eligible = eligible.without(profile.taken(with_bought=True))
    eligible = eligible.without(page)
    if query.exclude:
        eligible = eligible.without(profile.rows(query.exclude))
    if plan.max_seen == 0:
        eligible = eligible.without(profile.touched)
    n = plan.n if plan.n and query.candidates is None else DEFAULT_N
    return RequestContext(models, catalog, profile, plan.options, eligible, n, plan.max_seen)
