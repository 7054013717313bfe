"""A preview says which rule moved what, and why an item is not in the list."""

import asyncio

import pytest

from intently.core.query import Query
from tests.placements.ruled import at_most, boost, exclude, pin, plans_of, reserve, ruled
from tests.support.shop import NOW, Shop, event
from tests.support.small_shop import EVENTS, ITEMS

pytestmark = pytest.mark.quick

POPULAR = {"strategy": "poprank", "n": 4}  # mug-0, mug-1, mug-2, mug-3


@pytest.fixture(scope="module")
def shop():
    more = [{"item_id": "out", "available": False}, {"item_id": "fee", "recommendable": False}]
    made = Shop(EVENTS, ITEMS + more, ranker=False)
    made.send(event("buyer", "purchase", "hat-1"), time=NOW - 3 * 3600 * 10**6)
    return made


def preview(shop, query, why=None, **rules):
    return asyncio.run(shop.engine.preview(Query(**query), NOW, plans_of(**rules), why))


def did(kind, *items):
    return {"visitor_id": "me", "events": [{"type": kind, "item_id": one} for one in items]}


def test_it_shows_what_would_be_served_and_which_rule_moved_what(shop):
    rules = {
        "no": exclude({"item_id": "mug-1"}),
        "first": pin("hat-5"),
        "up": boost({"item_id": "bag-2"}, 4),
        "own": reserve({"item_id": "hat-0"}, 1),
    }
    found = preview(shop, POPULAR | {"fields": ["title"]}, **rules)
    assert [(one["item_id"], one["rules"]) for one in found["items"]] == [
        ("hat-5", [{"name": "first", "action": "pin", "from": 18, "to": 1}]),
        ("mug-0", []),
        ("bag-2", [{"name": "up", "action": "boost", "from": 9, "to": 3}]),
        ("hat-0", [{"name": "own", "action": "reserve", "from": 13, "to": 4}]),
    ]
    removed = [(one["title"], one["code"]) for one in found["removed"]]
    assert removed == [("Mug 1", "excluded"), ("Mug 2", "displaced"), ("Mug 3", "displaced")]
    assert (found["removed"][0]["rule"], found["conflicts"], found["skipped"]) == ("no", [], [])
    assert shop.ids(**POPULAR)[0] == "mug-0"
    assert ruled(shop, **rules).ids(**POPULAR) == [one["item_id"] for one in found["items"]]
    ruled(shop)


def test_made_up_clicks_shape_the_list_and_are_not_stored(shop):
    ask = {"placement": "recently_viewed"}
    assert preview(shop, ask | did("view", "hat-2"))["items"][0]["item_id"] == "hat-2"
    assert shop.ids(**ask, visitor_id="me") == []


def test_rules_that_could_not_act_are_named_with_their_rivals(shop):
    found = preview(
        shop,
        POPULAR,
        a=pin("hat-0"),
        b=pin("mug-5"),
        c=pin("bag-1", 3),
        d=pin("hat-2", 4),
        e=pin("out", 2),
        f=pin("bag-2", 9),
        g=exclude({"supplier": "X"}),
        h=boost({"brand": {"same": True}}, 2),
        i=reserve({"item_id": "bag-4"}, 2),
        no=exclude({"item_id": "bag-1"}),
        one=at_most("category", 1),
    )
    assert {one["rule"]: one["with"] for one in found["conflicts"]} == {
        "b": "a",
        "c": "no",
        "d": "one",
    }
    assert sorted(one["rule"] for one in found["skipped"]) == [*"efghi"]


@pytest.mark.parametrize(
    ("item", "query", "rules", "expected"),
    [
        ("mug-1", POPULAR, {}, {"code": "listed", "place": 2}),
        ("?", {}, {}, {"code": "unknown"}),
        ("out", {}, {}, {"code": "sold_out"}),
        ("fee", {}, {}, {"code": "not_recommendable"}),
        ("mug-0", {"filter": {"brand": "Acme"}}, {}, {"code": "filtered"}),
        ("mug-0", {}, {"r": exclude({"brand": "Borg"})}, {"code": "excluded", "rule": "r"}),
        ("mug-0", {"exclude": ["mug-0"]}, {}, {"code": "excluded"}),
        ("mug-0", did("cart", "mug-0"), {}, {"code": "in_cart"}),
        ("mug-0", {"item_ids": ["mug-0"]}, {}, {"code": "page_item"}),
        ("hat-1", {"visitor_id": "buyer"}, {}, {"code": "not_due"}),
        ("mug-0", did("view", "mug-0") | {"max_seen": 0}, {}, {"code": "seen"}),
        ("mug-1", did("view", "mug-0", "mug-1") | POPULAR | {"max_seen": 1}, {}, {"code": "seen"}),
        ("hat-0", did("view", "hat-0", "hat-1", "hat-2") | {"n": 3}, {}, {"code": "seen"}),
        ("mug-2", POPULAR, {"r": at_most("category", 2)}, {"code": "at_most", "rule": "r"}),
        ("hat-0", {"placement": "search", "query": "mug"}, {}, {"code": "no_match"}),
        ("hat-0", {"placement": "on_sale"}, {}, {"code": "no_match"}),
        (
            "mug-1",
            {"placement": "bought_together", "item_ids": ["mug-0"]},
            {},
            {"code": "no_match"},
        ),
        ("mug-1", {"candidates": ["mug-0", "?"]}, {}, {"code": "no_candidate"}),
        ("?", {"candidates": ["mug-0", "?"], "n": 1}, {}, {"code": "ranked", "place": 2}),
        ("hat-0", POPULAR, {}, {"code": "ranked", "place": 13}),
        (
            "mug-0",
            POPULAR,
            {"r": boost({"item_id": "mug-0"}, 0.1)},
            {"code": "ranked", "place": 10, "rule": "r"},
        ),
    ],
)
def test_why_an_item_is_not_here(shop, item, query, rules, expected):
    why = preview(shop, query, item, **rules)["why"]
    assert why.pop("text")
    assert why == expected


def test_it_says_why_a_pin_is_skipped_in_a_search_that_finds_nothing(shop):
    found = preview(shop, {"placement": "search", "query": "zzzz"}, first=pin("hat-5"))
    assert found["items"] == []
    assert [one["text"] for one in found["skipped"]] == [
        "first: This list has nothing of its own, so it stays empty."
    ]
