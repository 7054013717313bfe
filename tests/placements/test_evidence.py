"""A reason that speaks of other people needs several of them."""

from collections import Counter

import numpy as np
import pytest

from intently.app.editor.catalog_page import item_page
from intently.core.snapshot.masking import without
from intently.core.strategies.evidence import bought_after, goes_with, meetings, resemblance
from intently.core.strategies.trending import plain_reason
from tests.support.shop import NOW, Shop, event

pytestmark = pytest.mark.quick


def visits(name, count, *steps):
    return [event(f"{name}-{one}", *step) for one in range(count) for step in steps]


def views(*items):
    return [("view", item) for item in items]


# Every session has the banner. One visitor comes back for the kettle and the ladder.
EVENTS = [
    *visits("drinker", 4, *views("teapot", "tea", "banner"), ("cart", "tea")),
    *visits("walker", 12, *views("torch", "battery", "banner")),
    *visits("writer", 12, *views("pen", "ink", "banner")),
    *visits("once", 1, *views("teapot", "ski", "banner"), ("purchase", "ski")),
    *(
        event("regular", type_, item, session_id=f"s{one}")
        for one in range(6)
        for type_, item in (*views("kettle", "ladder", "banner"), ("cart", "ladder"))
    ),
]


@pytest.fixture(scope="module")
def shop():
    return Shop(EVENTS)


def origin(shop, reason_for, row, *items, models=None):
    catalog = shop.engine.catalog
    interests = catalog.rows(items), np.ones(len(items))
    reason = reason_for(models or shop.models, int(catalog.rows([row])[0]), interests)
    return reason and catalog.ids[reason.item]


@pytest.mark.parametrize("reason_for", [goes_with, bought_after])
def test_one_session_or_one_visitor_is_no_evidence(shop, reason_for):
    assert origin(shop, reason_for, "tea", "pen", "teapot") == "teapot"
    assert origin(shop, reason_for, "ski", "teapot") is None
    assert origin(shop, reason_for, "ladder", "kettle") is None


def test_what_everyone_sees_goes_with_nothing_and_a_view_is_no_choice(shop):
    assert origin(shop, goes_with, "banner", "teapot", "torch", "pen") is None
    assert origin(shop, goes_with, "battery", "torch") == "torch"
    assert origin(shop, bought_after, "battery", "torch") is None


def test_erased_visitors_are_no_evidence(shop):
    erased = shop.models.histories.visitors.rows(["drinker-0", "drinker-1"])
    assert origin(shop, goes_with, "tea", "teapot", models=without(shop.models, erased)) is None


def test_meetings_equal_a_plain_count(shop):
    index = shop.models.sessions
    items = np.arange(len(index.rarity), dtype=np.int32)
    sessions = [index.items[one].tolist() for one in range(len(index.items))]
    for row in items.tolist():
        beside = Counter(one for held in sessions if row in held for one in held if one != row)
        anywhere = Counter(one for held in sessions for one in held if one != row)
        together, by_chance, _ = meetings(shop.models, row, items)
        assert together.tolist() == [beside[one] for one in items.tolist()]
        for one in anywhere:
            expected = beside.total() * anywhere[one] / anywhere.total()
            assert by_chance[one] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("strategy", "code"),
    [("ease", "goes_with"), ("cooccur", "viewed_together"), ("sknn", "similar_visits")],
)
def test_a_strategy_gives_the_plain_reason_without_evidence(shop, strategy, code):
    shop.send(*(event(strategy, "view", item) for item in ("teapot", "kettle")))
    items = shop.ask(visitor_id=strategy, strategy=strategy, explain=True)["items"]
    found = {one["item_id"]: one["reason"]["code"] for one in items}
    assert found["tea"] == code
    assert {found["ski"], found["ladder"]} <= {"trending", "in_catalog"}


def test_an_item_with_one_event_is_not_called_popular():
    shop = Shop([*visits("v", 3, *views("mug")), event("w", "view", "lamp")])
    items = shop.ask(placement="trending", explain=True)["items"]
    assert [one["reason"]["code"] for one in items] == ["trending", "in_catalog"]


@pytest.mark.parametrize("types", [["view"], ["view", "cart"], ["view", "cart", "purchase"]])
def test_a_trend_is_measured_against_an_average_item_whatever_the_log_records(types):
    def steps(item):
        return [(type_, item) for type_ in types]

    shop = Shop([*visits("a", 9, *steps("hit")), *visits("b", 3, *steps("miss"))], ranker=False)
    state, rows = shop.engine.state, shop.engine.catalog.rows(["hit", "miss"]).tolist()
    trends = [item_page(state, row, NOW)["figures"]["trend"] for row in rows]
    assert trends == pytest.approx([1.5, 0.5], abs=0.01)
    assert [plain_reason(state.models, row).code for row in rows] == ["trending", "in_catalog"]


def test_resemblance_is_what_a_shopper_can_see():
    rows = [
        ("Red Teapot", "Kitchen"),
        ("Red Ski Gloves", "Sale"),
        ("Whisk", "Kitchen"),
        ("Glass Teapot", "Sale"),
    ]
    items = [
        {"item_id": one, "title": one, "category": name, "brand": "Acme"} for one, name in rows
    ]
    shop = Shop(items=items)
    catalog = shop.engine.catalog
    teapot, gloves, whisk, glass = catalog.rows([one for one, _ in rows]).tolist()

    def reason(row, *seen):
        return resemblance(catalog, row, np.array(seen, np.int32))

    assert reason(gloves, teapot, whisk, glass) is None
    assert reason(whisk, gloves, teapot) == ("same_features", teapot, ("category",))
    assert reason(teapot, gloves, whisk, glass, teapot) == ("similar_title", glass, ())
    shop.send(event("v", "view", "Whisk"))
    listed = shop.ask(visitor_id="v", strategy="poprank+fm", explain=True)["items"]
    details = {one["item_id"]: one["reason"].get("details") for one in listed}
    assert (details["Red Teapot"], details["Red Ski Gloves"]) == (("category",), None)
