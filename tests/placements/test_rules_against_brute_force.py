"""Random rules give the list that the manual's steps give, done by hand on the whole ranking."""

from collections import Counter
from importlib import import_module
from math import prod
from random import Random

import pytest

from tests.placements.ruled import at_most, boost, exclude, pin, reserve, ruled
from tests.support.shop import Shop, event

pytestmark = pytest.mark.quick

VALUES = {"category": "abcd", "brand": "uvwxyz", "price": range(1, 9)}
_draw = Random(0).choice
ITEMS = {
    f"i{n}": {"item_id": f"i{n}"} | {name: _draw(values) for name, values in VALUES.items()}
    for n in range(200)
}
AS_IF_LARGE = {
    ("matches", "_FEW"): 3,
    ("feature_matching", "_FEW_A_PLACE"): 0,
    ("feature_matching", "_MOST_AT_ONCE"): 15,
    ("contentpop", "_FIRST_READ"): 1,
    ("contentpop", "_READ_A_PLACE"): 0,
}


@pytest.fixture(scope="module")
def shop():
    """No item is new, or so far down that a boost would lift it."""
    events = [event(f"v{v}", "view", f"i{n}") for n in range(39) for v in range(40 - n)]
    return Shop(events, list(ITEMS.values())[:39], ranker=False)


@pytest.fixture(scope="module")
def deep():
    """Its best items are alike, so that limits and reserves reach far below them. Some items have
    no events, some came after the training, and some had another brand then."""
    alike = sorted(ITEMS, key=lambda name: (ITEMS[name]["category"], ITEMS[name]["brand"]))
    events = [
        event(f"v{v}", "view", name)
        for place, name in enumerate(alike[:160])
        for v in Random(place).sample(range(40), 20 - place // 8)
    ]
    trained = [
        ITEMS[name] | {"brand": "u"} if at % 9 == 0 else ITEMS[name]
        for at, name in enumerate(alike[:190])
    ]
    made = Shop(events, trained, ranker=False)
    made.put(*ITEMS.values())
    return made


def some_filter(random, same=True, either=True):
    def condition(name):
        values = random.sample(list(VALUES[name]), 2)
        ranged = [{"min": min(values)}, {"max": max(values)}] if name == "price" else []
        compared = [{"same": True}, {"same": False}] if same else []
        return random.choice(
            [{"in": values[:1]}, {"in": values}, {"not": values}, *ranged, *compared]
        )

    found = {name: condition(name) for name in random.sample(list(VALUES), random.randint(1, 2))}
    if either and random.random() < 0.3:
        found["$or"] = [some_filter(random, same, either=False) for _ in range(2)]
    return found


def some_rule(random):
    more = {"when": some_filter(random, same=False)} if random.random() < 0.3 else {}
    return random.choice(
        [
            exclude(some_filter(random), **more),
            boost(some_filter(random), random.choice([0.1, 0.5, 1.5, 2, 4, 10]), **more),
            pin(random.choice(list(ITEMS)[:39]), random.randint(1, 6), **more),
            reserve(some_filter(random), random.randint(1, 4), **more),
            at_most(random.choice(["category", "brand"]), random.randint(1, 4), **more),
        ]
    )


def passes(name, conditions, page):
    def meets(key, condition):
        if key == "$or":
            return any(passes(name, one, page) for one in condition)
        value = ITEMS[name][key]
        is_same = any(ITEMS[one][key] == value for one in page)
        return (
            value in condition.get("in", [value])
            and value not in condition.get("not", [])
            and condition.get("min", value) <= value <= condition.get("max", value)
            and condition.get("same", is_same) == is_same
        )

    return all(meets(*one) for one in conditions.items())


def expected(ranking, rules, page, n):
    held = [
        rules[name]
        for name in sorted(rules, key=lambda name: ("when" not in rules[name], name))
        if "when" not in rules[name] or any(passes(one, rules[name]["when"], page) for one in page)
    ]

    def of(action, name=None):
        found = [one for one in held if one["action"] == action]
        return [one for one in found if not name or passes(name, one["filter"], page)]

    ranking = [name for name in ranking if not of("exclude", name)]
    asked = {}
    for one in sorted(of("pin"), key=lambda one: one["position"]):
        if one["item_id"] in ranking and one["position"] <= n:
            asked.setdefault(one["item_id"], one["position"])
    places = {}
    for name in [name for name, at in asked.items() if places.setdefault(at, name) != name]:
        free = [at for at in range(1, n + 1) if at not in places]
        if free:
            places[next((at for at in free if at > asked[name]), free[-1])] = name
    rest = [name for name in ranking if name not in places.values()]
    factors = {name: prod(one["factor"] for one in of("boost", name)) for name in rest}
    order = sorted(rest, key=lambda name: ((rest.index(name) + 1) / factors[name], -factors[name]))
    listed = []

    def take(name):
        counts = Counter((key, ITEMS[one][key]) for one in listed for key in VALUES)
        limits = ((one["attribute"], one["places"]) for one in of("at_most"))
        fits = all(counts[key, ITEMS[name][key]] < most for key, most in limits)
        if fits and len(listed) < n and name not in listed:
            listed.append(name)

    for _, name in sorted(places.items()):
        take(name)
    for one in of("reserve"):
        for name in order:
            has = sum(passes(other, one["filter"], page) for other in listed)
            if has < one["places"] and passes(name, one["filter"], page):
                take(name)
    for name in order:
        take(name)
    result = [name for name in order if name in listed]
    for place, name in sorted(places.items()):
        if name in listed:
            result.insert(place - 1, name)
    return result


@pytest.mark.parametrize("placement", ["trending", "for_you", "similar", "bought_together"])
def test_random_rules(shop, placement):
    random, changed = Random(placement), 0
    for _ in range(60):
        page, n = random.sample(list(ITEMS)[:39], random.randint(0, 2)), random.randint(1, 12)
        ask = {"placement": placement, "item_ids": page}
        ranking = ruled(shop).ids(**ask, n=100)
        rules = {f"r{at}": some_rule(random) for at in range(random.randint(1, 7))}
        listed = ruled(shop, **rules).ids(**ask, n=n)
        assert listed == expected(ranking, rules, page, n), (rules, page, n)
        changed += listed != ranking[:n]
    assert changed > 30


@pytest.mark.parametrize("strategy", ["poprank", "contentpop", "bpr", "sknn", "trending"])
@pytest.mark.parametrize("matching", ["", "+fm"])
@pytest.mark.parametrize("as_if_large", [False, True])
def test_limits_and_reserves_take_the_best_from_any_depth(
    deep, monkeypatch, strategy, matching, as_if_large
):
    if as_if_large:
        for (module, name), value in AS_IF_LARGE.items():
            monkeypatch.setattr(import_module(f"intently.core.strategies.{module}"), name, value)
    random, from_below = Random(f"{strategy}{matching}"), 0
    for turn in range(40):
        visitor, page, n = f"v{turn}", random.sample(list(ITEMS), 1), random.randint(1, 12)
        deep.serve(deep.models).send(event(visitor, "view", page[0]))
        ask = {"strategy": strategy + matching, "visitor_id": visitor, "item_ids": page}
        ranking = deep.ids(**ask, candidates=list(ITEMS))
        drawn = (some_rule(random) for _ in range(random.randint(3, 9)))
        rules = {f"r{at}": one for at, one in enumerate(drawn) if one["action"] != "boost"}
        listed, best = ruled(deep, **rules).ids(**ask, n=n), expected(ranking, rules, page, n)
        # Items that reserves fetched stand in the order of the reserves.
        has_reserve = any(one["action"] == "reserve" for one in rules.values())
        assert sorted(listed) == sorted(best) if has_reserve else listed == best, (rules, page, n)
        from_below += any(ranking.index(name) > 100 for name in listed)
    assert from_below > 3
