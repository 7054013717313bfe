"""Large work goes in steps, so that other requests get turns between them."""

import asyncio
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from intently.core.answer import Answer, answer, page_items
from intently.core.applying.book import book_of
from intently.core.batched import batched
from intently.core.catalog.filters import Filters
from intently.core.catalog.item import Product
from intently.core.filter import Filter, conditions_in
from intently.core.listing import Listed, listing
from intently.core.plan import Plan
from intently.core.profile.profile import Profile
from intently.core.query import Query
from intently.core.reranking import failing_variants
from intently.core.serving import ServingState
from intently.core.shop import Shop

# Fields may need a filter on each item's variants. Reasons cost less when worked out together.
ITEMS_AT_ONCE, _EXPLAINED_AT_ONCE = 50, 200
_FEW = 100
_FEW_COMPLEMENTS, _SMALL_CART = 20, 3
_BESIDE_THE_LOOP = ThreadPoolExecutor(1, "lists")  # more would only take the interpreter from it
_INTERRUPTED_SECONDS, _PAUSE_SECONDS = 0.0001, 0.001


async def pause_if_many(count: int) -> None:
    """Between two steps of a request that has so many events or ids: let other requests run."""
    if count > _FEW:
        await asyncio.sleep(0)


async def paced_list(
    state: ServingState, profile: Profile, query: Query, plan: Plan, shop: Shop
) -> tuple[Answer, list[Listed]]:
    """The answer, and its items as the reply shows them."""
    filters, failing = state.filters, None
    if plan.filters and plan.needs_page:
        plan = plan.on_page(state.catalog, page_items(profile, query, plan).tolist())
    if len(plan.rules.asked) > 1:
        await _match_ahead(state, plan)
    if plan.filters and _values_in(plan.filters) + len(query.candidates or ()) > _FEW:
        failing = await _filter_ahead(filters, plan, query.candidates or [], profile.time)
    make = partial(answer, state.models, filters, profile, query, plan, failing)
    if _compares_many_kinds(profile, query, plan):

        def whole() -> tuple[Answer, list[Listed]]:
            found = make(with_sources=query.explain)
            return found, listing(found, query, plan, profile, filters, shop)

        return await asyncio.wrap_future(_BESIDE_THE_LOOP.submit(whole))
    found = make(with_sources=query.explain)
    at_once = ITEMS_AT_ONCE if query.fields else _EXPLAINED_AT_ONCE
    if len(found.ids) <= at_once or not (query.fields or query.explain):
        return found, listing(found, query, plan, profile, filters, shop)
    items = []
    for start in range(0, len(found.ids), at_once):
        some = slice(start, start + at_once)
        part = found._replace(ids=found.ids[some], picks=found.picks[some])
        items += listing(part, query, plan, profile, filters, shop)
        await asyncio.sleep(0)
    return found, items


def _compares_many_kinds(profile: Profile, query: Query, plan: Plan) -> bool:
    """Complements leave out substitutes. A process takes milliseconds to learn what kind of thing
    a category holds, and no step can tell ahead which ones a list will meet."""
    if plan.base not in ("bought_together", "cart"):
        return False
    listed = len(query.candidates or ()) or plan.n or 0
    return listed > _FEW_COMPLEMENTS or len(page_items(profile, query, plan)) > _SMALL_CART


def _values_in(filters: Iterable[Filter]) -> int:
    conditions = (condition for one in filters for _, _, condition in conditions_in(one))
    return sum(len(one.any_of or ()) + len(one.none_of or ()) for one in conditions)


async def _match_ahead(state: ServingState, plan: Plan) -> None:
    """Have the filters of the request's own rules remembered. Each may look at every item."""
    for one in plan.rules.asked:
        if one.rule.filter and not one.compared:
            book_of(state.filters, state.models).bound(one, ())
            await asyncio.sleep(0)


async def _filter_ahead(filters: Filters, plan: Plan, candidates: list[str], time: int) -> set[str]:
    """Have the filters remembered for the ranking, and return the variants that fail them."""
    await asyncio.sleep(0)
    for conditions in plan.filters:
        filters.recommendable(conditions, "filter")
        await asyncio.sleep(0)
    failing: set[str] = set()
    for some in batched(candidates, _FEW):
        failing |= failing_variants(filters, plan, some, time)
        await asyncio.sleep(0)
    return failing


def giving_way(products: Iterable[Product]) -> Iterator[Product]:
    """For a thread beside the event loop. It pauses whenever it was kept waiting, since a
    request then wants the interpreter.

    Left to itself, the interpreter would halve the requests' speed for as long as a feed lasts.
    """
    waited = time.perf_counter() - time.thread_time()
    for product in products:
        yield product
        if time.perf_counter() - time.thread_time() > waited + _INTERRUPTED_SECONDS:
            time.sleep(_PAUSE_SECONDS)
        waited = time.perf_counter() - time.thread_time()
