"""A large request is answered in steps, so that other requests get turns between them."""

import asyncio
from collections.abc import Callable

from intently.core.answer import Answer, answer
from intently.core.catalog.filters import Filters
from intently.core.listing import Listed, listing
from intently.core.plan import Plan
from intently.core.profile.profile import Profile
from intently.core.query import Query
from intently.core.reranking import failing_variants
from intently.core.shop import Shop
from intently.core.snapshot.models import Models

ITEMS_AT_ONCE = 20
_FEW = 100


async def pause_if_many(count: int) -> None:
    """Between two steps of a request that has so many events or ids: let other requests run."""
    if count > _FEW:
        await asyncio.sleep(0)


async def paced_list(
    models: Models,
    filters: Filters,
    profile_now: Callable[[], Profile],
    query: Query,
    plan: Plan,
    shop: Shop,
    time: int,
) -> tuple[Answer, list[Listed]]:
    """The answer at this time, and its items as the reply shows them.

    Rows hold only for one state of the shelf. If another request moves it on meanwhile, the list
    is ranked again, and the items that are described already are not described twice.
    """
    shelf = filters.catalog
    described: dict[str, Listed] = {}
    failing = None
    if plan.filters and _filtering_size(query, plan) > _FEW:
        failing = await _filter_ahead(filters, plan, query.candidates or [], time)
    while True:
        shelf.catch_up(time)
        version, profile = shelf.version, profile_now()
        found = answer(models, filters, profile, query, plan, failing)
        if len(found.ids) <= ITEMS_AT_ONCE or not (query.fields or query.explain):
            return found, listing(found, query, plan, profile, filters, shop)
        picks = dict(zip(found.ids, found.picks, strict=True))
        missing = [name for name in picks if name not in described]
        for start in range(0, len(missing), ITEMS_AT_ONCE):
            # Every ranking describes some items before it pauses, so that the work always ends.
            ids = missing[start : start + ITEMS_AT_ONCE]
            part = found._replace(ids=ids, picks=[picks[name] for name in ids])
            items = listing(part, query, plan, profile, filters, shop)
            described.update(zip(ids, items, strict=True))
            await asyncio.sleep(0)
            if shelf.version != version:
                break
        if all(name in described for name in picks):
            for name, pick in picks.items():
                described[name]["score"] = pick.score
            return found, [described[name] for name in picks]


def _filtering_size(query: Query, plan: Plan) -> int:
    conditions = (condition for one in plan.filters for condition in one.values())
    values = sum(len(one.any_of or ()) + len(one.none_of or ()) for one in conditions)
    return values + len(query.candidates or ())


async def _filter_ahead(filters: Filters, plan: Plan, candidates: list[str], time: int) -> set[str]:
    """Have the filters remembered for the ranking, and return the variants that fail them."""
    await asyncio.sleep(0)
    filters.catalog.catch_up(time)
    for conditions in plan.filters:
        filters.recommendable(conditions, "filter")
        await asyncio.sleep(0)
    failing: set[str] = set()
    for start in range(0, len(candidates), _FEW):
        failing |= failing_variants(filters, plan, candidates[start : start + _FEW])
        await asyncio.sleep(0)
    return failing
