"""Every reason is checked against the log and the catalog."""

from collections import defaultdict
from typing import get_args

import pytest

from intently.core.merchandising import BuiltIn
from intently.core.strategies import STRATEGIES
from intently.core.strategies.evidence import SEVERAL
from tests.support.shop import Shop, event
from tests.support.small_shop import EVENTS, ITEMS

pytestmark = pytest.mark.quick


@pytest.mark.usefixtures("few_folds")
def test_reasons_hold_in_the_data(simulated):
    events, items = simulated[0], {item.item_id: dict(item) for item in simulated[1]}
    shop, sessions, did, codes = (
        Shop(events, items.values()),
        *(defaultdict(set) for _ in "ab"),
        set(),
    )
    for row in events.iter_rows(named=True):
        thing = row["item_id"] or row["value"]
        for type_ in (row["type"], "any"):
            sessions[thing, type_].add((row["visitor_id"], row["session_id"]))
            did[row["visitor_id"], type_].add(thing)

    def people(visits):
        return len({visitor for visitor, _ in visits})

    def is_true(visitor, item, reason):
        other = reason.get("item_id")
        match reason["code"]:
            case "viewed" | "bought":
                return item in did[visitor, "view" if reason["code"] == "viewed" else "purchase"]
            case "saved":
                return item in did[visitor, "cart"] | did[visitor, "wishlist"]
            case "same_features":
                return all(items[item][name] == items[other][name] for name in reason["details"])
            case "bought_together":
                return people(sessions[item, "purchase"] & sessions[other, "purchase"]) > 1
            case "bought_after":
                chosen = (
                    sessions[item, "purchase"] | sessions[item, "cart"] | sessions[item, "wishlist"]
                )
                return people(chosen & sessions[other, "any"]) >= SEVERAL
            case "viewed_together":
                return people(sessions[item, "any"] & sessions[other, "any"]) > 1
            case "goes_with":
                return people(sessions[item, "any"] & sessions[other, "any"]) >= SEVERAL
            case "popular" | "trending":
                return sessions[item, "any"]
        return True

    asks = [{"strategy": name} for name in STRATEGIES] + [
        {"placement": name} for name in get_args(BuiltIn) if name != "search"
    ]
    for visitor in events.filter(type="purchase")["visitor_id"].unique(maintain_order=True)[:12]:
        viewed = min(did[visitor, "view"], default=next(iter(items)))
        shop.send(event(visitor, "view", viewed))
        did[visitor, "view"].add(viewed), did[visitor, "any"].add(viewed)
        for ask in asks:
            about = [viewed] if "placement" in ask else None
            for one in shop.ask(visitor_id=visitor, item_ids=about, explain=True, **ask)["items"]:
                reason = one["reason"]
                assert is_true(visitor, one["item_id"], reason), (ask, one)
                if other := reason.get("item_id"):
                    assert other in did[visitor, "any"] - {one["item_id"]}
                    assert items[other]["title"] in reason["text"]
                codes.add(reason["code"])
    assert {"viewed", "bought", "same_features", "viewed_together", "taste", "trending"} <= codes


@pytest.fixture(scope="module")
def shop():
    trails = [(f"w{number}", "Sale", "hat-5") for number in range(SEVERAL)]
    events = [*EVENTS]
    for visitor, menu, item in [*trails, ("lone", "Outlet", "hat-4")]:
        events += [event(visitor, "navigate", menu), event(visitor, "view", item)]
    return Shop(events, ITEMS)


def reasons(shop, **query):
    return {item["item_id"]: item["reason"] for item in shop.ask(explain=True, **query)["items"]}


def test_auto_names_the_signal_that_it_followed(shop):
    assert {one["code"] for one in reasons(shop).values()} == {"trending"}
    shop.send(event("a", "navigate", "Sale"), event("b", "view", "bag-2"))
    assert reasons(shop, visitor_id="a", n=18)["hat-5"]["details"] == ("Sale",)
    shop.send(event("o", "navigate", "Outlet"))
    assert reasons(shop, visitor_id="o", n=18)["hat-4"]["code"] != "browsed"
    assert reasons(shop, visitor_id="b")["bag-2"]["text"] == "You viewed this"


def test_feature_matching_names_the_item_and_the_features(shop):
    shop.send(event("f", "view", "hat-1"))
    found = reasons(shop, visitor_id="f", strategy="poprank+fm", n=18)
    assert found["hat-3"]["text"] == "Same category and brand as Hat 1"
    assert (found["mug-1"]["details"], found["mug-0"]["code"]) == (("brand",), "popular")


def test_the_shops_own_hand_shows(shop):
    rules = {"pin": [{"item_id": "hat-5"}], "boost": [{"filter": {"price": 11}, "factor": 2}]}
    found = reasons(shop, strategy="poprank", rules=rules)
    assert (found["hat-5"]["code"], found["mug-1"]["boost"]) == ("pinned", 2)
