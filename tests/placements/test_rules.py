"""Named rules: where and when they hold, and how their conflicts are settled."""

import asyncio
import json
from datetime import datetime
from typing import get_args

import pytest
from pydantic import ValidationError

from intently.core.auto.candidates import Sources
from intently.core.errors import FieldError, field_errors
from intently.core.fields import to_micros
from intently.core.merchandising import BuiltIn, Placement, Rule
from intently.core.placements.split import Split
from intently.core.query import Query
from intently.core.strategies import STRATEGIES, matches
from intently.storage.database.merchandising import MAX_RULES
from tests.placements.ruled import at_most, boost, exclude, pin, plans_of, reserve, ruled
from tests.support.shop import NOW, Shop, event
from tests.support.small_shop import EVENTS, ITEMS

pytestmark = pytest.mark.quick

ALL = [item["item_id"] for item in ITEMS]
ACME = {item["item_id"] for item in ITEMS if item["brand"] == "Acme"}
POPULAR = {"strategy": "poprank", "n": 4}  # mug-0, mug-1, mug-2, mug-3


@pytest.fixture(scope="module")
def shop():
    return Shop(EVENTS, [item | {"regular_price": 99} for item in ITEMS], ranker=False)


@pytest.fixture(scope="module")
def large():
    """400 items with events, and three new ones with nothing in common with those."""
    items = [
        {"item_id": f"i{n}", "title": f"Thing{n % 7}", "category": f"c{n % 7}", "regular_price": 9}
        | {"price": 5}
        for n in range(400)
    ]
    events = [
        event(f"v{visitor}", "view", f"i{n}")
        for visitor in range(8)
        for n in range(400 - 50 * visitor)
    ]
    made = Shop(events, items, ranker=False)
    new = {"title": "Zebra", "category": "zoo", "brand": "New", "price": 1, "regular_price": 2}
    made.put(*({"item_id": f"new-{n}", **new} for n in range(3)))
    return made


def every_list(shop):
    ask = {"visitor_id": "customer-9", "n": 200, "max_seen": 200}
    for name in STRATEGIES:
        yield shop.ids(**ask, strategy=name)
    for name in get_args(BuiltIn):
        words = "mug" if name == "search" else None
        yield shop.ids(**ask, placement=name, query=words, item_ids=["hat-0"])
    yield shop.ids(candidates=ALL)
    yield shop.ids(rules={"pin": [{"item_id": "mug-1"}]})
    yield shop.ids(rules={"reserve": [{"filter": {"brand": "Acme"}, "places": 3}]})


def test_an_exclusion_holds_in_every_list_and_beats_every_other_rule(shop):
    assert all(ACME & set(listed) for listed in every_list(ruled(shop)))
    acme = {"brand": "Acme"}
    ruled(shop, no=exclude(acme), a=pin("bag-1"), b=boost(acme, 10), c=reserve(acme, 2))
    assert not any(ACME & set(listed) for listed in every_list(shop))


def test_an_exclusion_holds_for_items_that_no_catalog_has():
    shop = ruled(Shop(EVENTS, ranker=False), no=exclude({"item_id": ["mug-0", "odd"]}))
    views = [{"type": "view", "item_id": one} for one in ("odd", "even", "mug-0")]
    assert shop.ids(visitor_id="v", events=views, placement="recently_viewed") == ["even"]
    assert shop.ids(candidates=["odd", "other", "mug-0"]) == ["other"]


def test_a_rule_holds_only_for_its_placements_and_while_it_is_enabled(shop):
    ruled(shop, a=pin("hat-5", placements=["trending"]), b=pin("hat-4", enabled=False))
    assert shop.ids(placement="trending")[0] == "hat-5"
    assert shop.ids(**POPULAR)[0] == "mug-0"


@pytest.mark.parametrize(
    ("at", "holds"),
    [
        ("2024-03-29T22:59:59Z", False),
        ("2024-03-29T23:00:00Z", True),
        ("2024-03-31T21:59:59Z", True),  # the clocks have gone forward
        ("2024-03-31T22:00:00Z", False),
    ],
)
def test_dates_are_the_shops_and_follow_the_requests_time(shop, at, holds):
    ruled(shop, zone="Europe/Berlin", a=pin("hat-5", starts="2024-03-30", ends="2024-04-01T00:00"))
    assert (shop.ids(**POPULAR, at=at)[0] == "hat-5") == holds
    assert (shop.ids(**POPULAR, time=to_micros(datetime.fromisoformat(at)))[0] == "hat-5") == holds


def test_when_is_about_the_pages_items_even_sold_out_ones_or_the_carts():
    shop = ruled(Shop(EVENTS, ITEMS, ranker=False), a=pin("hat-5", when={"category": "bag"}))
    shop.put({"item_id": "bag-2", "category": "bag", "available": False})

    def pinned(**query):
        return shop.ids(**{"placement": "similar"} | query)[0] == "hat-5"

    assert pinned(item_ids=["bag-1"])
    assert pinned(item_ids=["mug-1", "bag-2"])
    assert not any((pinned(item_ids=["mug-1"]), pinned(item_ids=["?"]), pinned()))
    assert pinned(placement="cart", visitor_id="c", events=[{"type": "cart", "item_id": "bag-0"}])


def test_same_is_as_the_pages_item_and_with_none_nothing_is_the_same(shop):
    same = {"brand": {"same": True}}
    ruled(shop, placements={"own": {"filter": same}})
    assert set(shop.ids(placement="own", item_ids=["mug-1"])) == ACME - {"mug-1"}
    assert set(shop.ids(filter={"price": {"same": True}}, item_ids=["mug-1"])) == {"bag-1", "hat-1"}
    assert not ACME & set(shop.ids(filter={"brand": {"same": False}}, item_ids=["mug-1"]))
    assert shop.ids(placement="own") == shop.ids(placement="own", item_ids=["?"]) == []
    with pytest.raises(FieldError, match=r"filter\.brand: `same` needs"):
        shop.ids(filter=same)
    ruled(shop, no=exclude(same))
    assert set(shop.ids(n=50, item_ids=["mug-0"])) == ACME
    assert not ACME & set(shop.ids(n=50, item_ids=["mug-1"]))
    assert len(shop.ids(n=50)) == len(ALL)


def test_or_holds_with_the_other_conditions_on_one_variant():
    sizes = [("a-s", "S", 5), ("a-m", "M", 50), ("b-m", "M", 5), ("b-l", "L", 50)]
    variants = [{"item_id": i, "group_id": i[0], "size": s, "price": p} for i, s, p in sizes]
    shop = Shop([], variants, ranker=False)
    either = {"price": {"max": 9}, "$or": [{"size": "M"}, {"size": "L"}]}
    (item,) = shop.ask(filter=either, fields=["size"])["items"]
    assert (item["item_id"], item["size"]) == ("b", "M")
    assert shop.ids(filter=either, candidates=[one[0] for one in sizes]) == ["b-m"]
    by_id = {"$or": [{"item_id": "a"}, {"size": "L"}]}
    assert sorted(shop.ids(filter=by_id, candidates=["a-s", "b-m", "b-l"])) == ["a-s", "b-l"]
    with pytest.raises(FieldError, match=r"filter\.\$or\[1\]\.colour"):
        shop.ids(filter={"$or": [{"size": "M"}, {"colour": "red"}]})


@pytest.mark.parametrize(
    ("rule", "error"),
    [
        (exclude({}), "filter: give a condition"),
        (exclude({"$or": []}), "filter.$or: List should have at least 1"),
        (exclude({"$or": [{}]}), "filter.$or[0]: Dictionary should have at least 1"),
        (exclude({"$or": [{"$or": [{"a": 1}]}]}), "filter.$or[0]: an alternative holds no $or"),
        (exclude({"$or": [{"a": 1}] * 11}), "filter.$or: List should have at most 10"),
        (exclude({"$or": [{"a": 1, "b": 1, "c": 1}] * 7}), "filter: this holds at most 20"),
        (exclude({"item_id": {"same": True}}), "filter: item_id cannot be compared"),
        ({"action": "boost", "filter": {"a": 1}}, "factor: boost needs this"),
        (pin("a", factor=2), "factor: pin takes only"),
        (pin("a", when={"a": {"same": True}}), "when: this is about the page's item"),
        (pin("a", starts="2027-03-02", ends="2027-03-01"), "ends: the end must be after"),
    ],
)
def test_a_wrong_rule_is_refused_by_its_field(rule, error):
    with pytest.raises(ValidationError) as raised:
        Rule.model_validate(rule)
    assert str(field_errors(raised.value)[0]).startswith(error)


def test_of_two_pins_on_one_place_the_narrower_keeps_it(shop):
    ruled(shop, a=pin("hat-0"), b=pin("hat-1", placements=["for_you"]), c=pin("hat-2", 2))
    assert shop.ids(**POPULAR) == ["hat-1", "hat-2", "hat-0", "mug-0"]
    assert shop.ids(**POPULAR, rules={"pin": [{"item_id": "hat-3"}]})[:3] == [
        "hat-3",
        "hat-2",
        "hat-1",
    ]


def test_a_reserve_moves_candidates_but_brings_in_nothing_that_a_filter_refuses(shop):
    ruled(shop, a=reserve({"category": "hat"}, 2))
    expected = ["mug-0", "mug-1", "hat-0", "hat-1"]
    assert shop.ids(**POPULAR) == shop.ids(**POPULAR, candidates=ALL) == expected
    assert shop.ids(**POPULAR, filter={"category": "mug"}) == ALL[:4]


@pytest.mark.parametrize(
    "placement", ["for_you", "similar", "bought_together", "trending", "on_sale", "filled"]
)
def test_boosts_and_reserves_reach_items_that_no_source_suggested(large, placement):
    ask = {"placement": placement, "item_ids": ["i1"], "visitor_id": "v7", "explain": True}
    filled = {"filled": {"strategy": "cooccur"}}
    assert "new-2" not in ruled(large, filled).ids(**ask)
    assert "new-2" in ruled(large, filled, a=boost({"item_id": "new-2"}, 10)).ids(**ask, n=6)
    assert "i399" in ruled(large, filled, a=boost({"item_id": "i399"}, 10)).ids(**ask, n=6)
    listed = ruled(large, filled, a=reserve({"brand": "New"}, 2)).ids(**ask)
    assert [one[:3] for one in listed[7:]].count("new") == 2


@pytest.mark.parametrize(
    "strategy", ["bpr", "bpr+fm", "contentpop", "cooccur", "cooccur+fm", "knn", "recent"]
)
@pytest.mark.parametrize("wanted", [range(250, 260), range(250, 400)])
def test_a_reserve_takes_a_named_strategys_best_from_any_depth(
    large, monkeypatch, strategy, wanted
):
    monkeypatch.setattr(matches, "_FEW", 20)
    large.send(event("v7", "view", "i1"))
    ask, ids = {"visitor_id": "v7", "strategy": strategy}, [f"i{n}" for n in wanted]
    best = ruled(large).ids(**ask, filter={"item_id": ids}, n=2)
    listed = ruled(large, a=reserve({"item_id": ids}, 2)).ids(**ask)
    large.serve(large.models)
    assert [one for one in listed if one in ids][:2] == best != []


@pytest.mark.parametrize("placement", ["trending", "bought_together", "for_you"])
@pytest.mark.parametrize(("place", "factor"), [(10, 2), (20, 4), (70, 10)])
def test_a_boost_divides_a_ranked_items_place(large, placement, place, factor):
    ask = {"placement": placement, "item_ids": ["i1"], "max_seen": 0}
    item = ruled(large).ids(**ask, n=100)[place - 1]
    listed = ruled(large, a=boost({"item_id": item}, factor)).ids(**ask)
    assert listed.index(item) + 1 == place // factor


def test_weak_boosts_multiply_far_down_beside_a_strong_one_on_a_new_item(large):
    ask = {"placement": "trending", "max_seen": 0}
    one = {"item_id": ruled(large).ids(**ask, n=100)[71]}
    new = boost({"item_id": "new-2"}, 10)
    listed = ruled(large, a=boost(one, 3), b=boost(one, 3), c=new).ids(**ask)
    assert (listed[3], listed[8]) == ("new-2", one["item_id"])


@pytest.mark.parametrize(("factor", "place"), [(10, 1), (0.1, None)])
@pytest.mark.parametrize("candidates", [None, [f"i{n}" for n in range(20)]])
def test_as_many_boosts_as_the_limits_allow_may_meet_on_one_item(large, factor, place, candidates):
    ask = {"placement": "trending", "max_seen": 0, "candidates": candidates, "n": 10}
    item = ruled(large).ids(**ask)[4]
    written = {"rules": {"boost": [{"filter": {"item_id": item}, "factor": factor}] * 10}}
    named = {f"r{n}": boost({"item_id": item}, factor) for n in range(MAX_RULES)}
    items = ruled(large, {"trending": written}, **named).ask(**ask, **written, explain=True)[
        "items"
    ]
    listed = [one["item_id"] for one in json.loads(json.dumps(items, allow_nan=False))]
    assert len(listed) == 10
    assert (listed.index(item) + 1 if item in listed else None) == place


def test_a_boost_divides_a_far_place_where_a_limit_passes_over_the_first_items():
    items = [{"item_id": f"i{n}", "brand": "A" if n < 35 else f"b{n}"} for n in range(70)]
    events = [event(f"v{v}", "view", f"i{n}") for n in range(70) for v in range(71 - n)]
    shop = Shop(events, items, ranker=False)
    ruled(shop, a=at_most("brand", 3), b=boost({"item_id": "i59"}, 2))
    assert shop.ids(strategy="poprank")[:5] == ["i0", "i1", "i2", "i59", "i35"]


def test_auto_gathers_nothing_for_a_list_that_its_strategy_fills(large, monkeypatch):
    gathered, gather = [], Sources.gather
    monkeypatch.setattr(Sources, "gather", lambda *given: gathered.append(1) or gather(*given))
    ruled(large, {"full": {"strategy": "bpr+fm"}, "short": {"strategy": "cooccur"}})
    assert len(large.ids(placement="full", visitor_id="v7")) == 10
    assert not gathered
    assert len(large.ids(placement="short")) == 10
    assert gathered


def test_no_rule_puts_a_full_price_into_on_sale_and_no_boost_a_stranger_into_a_search():
    shop = Shop(EVENTS, [*ITEMS, {"item_id": "s", "price": 1, "regular_price": 2}], ranker=False)
    hats = {"category": "hat"}
    assert ruled(shop, a=pin("hat-0"), b=boost(hats, 10)).ids(placement="on_sale") == ["s"]
    ruled(shop, b=boost(hats, 10), c=reserve(hats, 2))
    assert sorted(shop.ids(placement="search", query="mug")) == ALL[:6]


def test_a_rule_that_the_catalog_has_left_is_reported_and_lists_go_on():
    shop = Shop(EVENTS, ITEMS, ranker=False)
    ruled(
        shop,
        a=exclude({"supplier": "X"}),
        b=pin("gone"),
        c={"action": "at_most", "attribute": "colour", "places": 1},
        d=exclude({"$or": [{"supplier": "X"}, {"item_id": "mug-0"}]}),
        e=exclude({"brand": "Gone"}),
        f=pin("mug-1", placements=["nowhere"]),
        fine=boost({"brand": "Acme"}, 1),
    )
    assert shop.ids(**POPULAR) == ALL[1:5]
    assert list(shop.engine.state.rule_problems()) == [*"abcdef"]
    shop.put({"item_id": "mug-1", "supplier": "X"})
    assert shop.ids(**POPULAR) == ALL[2:6]
    with pytest.raises(FieldError, match=r"rules\.exclude\[0\]\.filter\.size"):
        shop.ids(rules={"exclude": [{"filter": {"size": "M"}}]})


def test_arms_differ_in_anything_and_the_served_list_names_its_rules(shop):
    arms = {
        "control": {},
        "other": {"base": "trending", "n": 2, "with_rules": ["off"], "without_rules": ["on"]},
        "none": {"holdout": True},
    }
    rules = {"on": pin("hat-0"), "off": pin("hat-1", enabled=False)}
    plans = plans_of(experiments={"for_you": ("id", arms)}, **rules)
    served = [
        asyncio.run(shop.engine.serve(Query(visitor_id=f"v{n}"), NOW, plans=plans))
        for n in range(20)
    ]
    found = {one.reply["arm"]: (len(one.reply["items"]), one.rules, one.test) for one in served}
    assert found == {
        "control": (10, {"hat-0": ("on",)}, "id"),
        "other": (2, {"hat-1": ("off",)}, "id"),
        "none": (0, {}, "id"),
    }
    assert ruled(shop, {"for_you": {"enabled": False}}).ids() == []


def test_a_files_test_keeps_its_id_until_an_arm_changes():
    def split(**more):
        return Split("home", Placement(arms={"a": {}, "b": {"strategy": "bpr+fm", **more}}))

    assert split().id == "eb5b37d933bd5959"
    assert len({split().id, split(n=3).id, split(with_rules=["x"]).id}) == 3


@pytest.mark.parametrize(
    "asked",
    [
        {"placement": "search", "query": "zzzz"},
        {"placement": "search", "query": ""},
        {"placement": "search", "query": "zzzz", "strategy": "poprank"},
        {"placement": "recently_viewed"},
        {"placement": "buy_again"},
    ],
)
def test_a_pin_does_not_hide_that_nothing_was_found_viewed_or_bought(shop, asked):
    assert ruled(shop, everywhere=pin("hat-0")).ids(visitor_id="a-stranger", **asked) == []


def test_a_pin_may_be_all_that_a_search_with_matches_shows(shop):
    ruled(shop, everywhere=pin("hat-0"))
    assert shop.ids(placement="search", query="mug", n=1) == ["hat-0"]
    assert shop.ids(placement="search", query="hat", filter={"item_id": "hat-0"}) == ["hat-0"]


@pytest.mark.parametrize(
    "conditions",
    [
        {},
        {"brand": {}},
        {"brand": {"not": []}},
        {"price": {"min": None, "max": None}},
        {"$or": [{"brand": "Acme"}, {"category": {}}]},
    ],
)
def test_an_exclusion_with_a_blank_condition_is_refused_since_it_would_empty_every_list(conditions):
    with pytest.raises(ValidationError, match="matches every item"):
        Rule(**exclude(conditions))


@pytest.mark.parametrize(
    "silenced",
    [
        {"placements": {"for_you": {"enabled": False}}},
        {"experiments": {"for_you": ("id", {"on": {}, "off": {"holdout": True, "weight": 99}})}},
    ],
)
def test_a_holdout_or_a_placement_that_is_off_leaves_candidates_as_given(shop, silenced):
    rules = {
        "out": exclude({"item_id": "mug-1"}),
        "first": pin("mug-0"),
        "up": boost({"item_id": "mug-2"}, 10),
    }
    plans = plans_of(**silenced, **rules)

    def listed(**more):
        given = ["hat-1", "mug-3", "mug-1", "hat-0", "mug-2", "mug-0"]
        query = Query(visitor_id="v", candidates=given, **more)
        served = asyncio.run(shop.engine.serve(query, NOW, plans=plans))
        assert not served.rules
        assert all(item["score"] is None for item in served.reply["items"])
        return [item["item_id"] for item in served.reply["items"]]

    assert listed() == ["hat-1", "mug-3", "hat-0", "mug-2", "mug-0"]
    assert listed(n=2, exclude=["mug-3"], explain=True) == ["hat-1", "hat-0"]
    assert listed(filter={"item_id": ["mug-0", "mug-1", "mug-3"]}) == ["mug-3", "mug-0"]
