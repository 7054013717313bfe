"""A long list pauses for other requests, and is right whatever they do meanwhile."""

import asyncio
import threading

import pytest

from intently.app.pacing import ITEMS_AT_ONCE, paced_list
from intently.core.answer import answer
from intently.core.listing import listing
from intently.core.merchandising import Merchandising
from intently.core.placements import bought_together
from intently.core.placements.kinds import kind_of
from intently.core.plan import Plans
from intently.core.query import Query
from intently.core.shop import Shop as ShopSettings
from tests.support.shop import NOW, Shop
from tests.support.small_shop import EVENTS, ITEMS

pytestmark = pytest.mark.quick

QUERY = Query(visitor_id="customer-9", n=200, explain=True, fields=["title", "price"])
PLAN = Plans(Merchandising()).plan(QUERY)
SHOP = ShopSettings()


@pytest.fixture
def shop():
    return Shop(EVENTS, ITEMS + [{"item_id": f"x{n}", "price": n} for n in range(300)])


def profile_of(shop):
    return shop.engine.profile(QUERY, [b""], NOW)


def at_once(shop):
    filters, profile = shop.engine.state.filters, profile_of(shop)
    found = answer(shop.models, filters, profile, QUERY, PLAN)
    return listing(found, QUERY, PLAN, profile, filters, SHOP)


def paced(shop, meanwhile):
    async def run():
        listed = paced_list(shop.engine.state, profile_of(shop), QUERY, PLAN, SHOP)
        task = asyncio.create_task(listed)
        while not task.done():
            await asyncio.sleep(0)
            meanwhile()
        return task.result()[1]

    return asyncio.run(run())


def test_others_get_turns_and_the_list_is_the_same(shop):
    turns = []
    assert paced(shop, lambda: turns.append(1)) == at_once(shop)
    assert len(turns) >= 200 // ITEMS_AT_ONCE


def test_a_list_comes_from_one_state_even_if_the_catalog_changes_at_every_turn(shop):
    def change():
        sold_out.append(listed[len(sold_out)])
        shop.put({"item_id": sold_out[-1], "available": False}, {"item_id": f"n{len(sold_out)}"})
        shop.catch_up()

    before = at_once(shop)
    listed, sold_out = [item["item_id"] for item in before], []
    assert paced(shop, change) == before
    assert {item["item_id"] for item in at_once(shop)}.isdisjoint(sold_out)


@pytest.mark.parametrize("asked", [{"n": 50}, {"item_ids": [f"x{n}" for n in range(10)]}])
def test_others_are_answered_while_many_complements_are_told_from_substitutes(
    shop, monkeypatch, asked
):
    query = Query(**{"placement": "bought_together", "item_ids": ["mug-0"]} | asked)
    answered = threading.Event()

    def slow_kind_of(catalog, row):
        assert answered.wait(60)
        return kind_of(catalog, row)

    async def both():
        long = asyncio.create_task(shop.engine.recommend(query, NOW))
        await asyncio.sleep(0.05)
        await shop.engine.recommend(Query(), NOW)
        answered.set()
        return await long

    monkeypatch.setattr(bought_together, "kind_of", slow_kind_of)
    assert len(asyncio.run(both())["items"]) == (query.n or 10)


def test_each_of_many_variants_has_to_pass_a_filter_by_itself(shop):
    sizes = {f"x{n}-{size}": size for n in range(150) for size in "SM"}
    shop.put(*({"item_id": one, "group_id": one[:-2], "size": sizes[one]} for one in sizes))
    found = shop.ids(candidates=list(sizes), filter={"size": "M"})
    assert sorted(found) == sorted(one for one in sizes if sizes[one] == "M")
