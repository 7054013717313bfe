"""Examples small enough to work out on paper."""

import pytest

from tests.support.shop import Shop, event

pytestmark = pytest.mark.quick

ZANKER = {
    "strategy": "fch*",
    "options": {
        "weights": dict.fromkeys(["nav", "view", "ctx", "buy"], 0.25),
        "priority": [["buy"], ["ctx"], ["view", "nav"]],
        "d_rec": "buy",
    },
}


def visit(visitor, **things):
    return [event(visitor, type_, one) for type_, many in things.items() for one in many.split()]


def scores(reply):
    return [(item["item_id"], round(item["score"], 4)) for item in reply["items"]]


@pytest.fixture(scope="module")
def zanker():
    return Shop(
        visit("Alice", navigate="n1 n2 n5", view="i1 i3 i5", context="k1 k3", purchase="i1")
        + visit("Bob", navigate="n3 n4", view="i3 i5 i7", purchase="i3")
        + visit("Carol", navigate="n2 n3 n4", view="i2 i4 i5", context="k2 k4", purchase="i4")
    )


def test_doreen_finds_no_peer_by_context_so_the_threshold_relaxes(zanker):
    zanker.send(*visit("Doreen", navigate="n3 n4", view="i5", context="k5"))
    reply = zanker.ask(visitor_id="Doreen", **ZANKER)
    assert scores(reply) == [("i3", 0.1314), ("i4", 0.1162), ("i1", 0.0481)]
    assert reply["threshold"] == ["view", "nav"]
    # Each of the three peers bought one item, so its score is a third of that peer's similarity.
    assert [round(3 * item["score"], 4) for item in reply["items"]] == [0.3943, 0.3485, 0.1443]


def test_doreen_with_a_shared_context_stops_there(zanker):
    zanker.send(*visit("Doreen 2", navigate="n3 n4", view="i5", context="k1 k2"))
    reply = zanker.ask(visitor_id="Doreen 2", n=2, **ZANKER)
    assert scores(reply) == [("i1", 0.0625), ("i4", 0.0625)]
    assert reply["threshold"] == ["ctx"]


def test_contentpop_takes_the_mean_of_the_shares():
    log = visit("fan", view="blue " * 61 + "nike " * 34 + "plain " * 5)
    items = [
        {"item_id": "blue", "colour": "blue", "brand": "Acme"},
        {"item_id": "nike", "colour": "red", "brand": "Nike"},
        {"item_id": "plain"},
        {"item_id": "blue-nike", "colour": "blue", "brand": "Nike"},
    ]
    shop = Shop(log + visit("other", view="blue-nike " * 3), items)
    options = {"features": ["colour", "brand"]}
    reply = shop.ask(visitor_id="fan", strategy="contentpop", options=options)
    assert dict(scores(reply))["blue-nike"] == round(3 * (0.61 + 0.34) / 2, 4)


def test_feature_matching_lifts_the_last_item_of_a_long_base_order():
    items = [{"item_id": f"hat{n}", "category": "hats", "brand": "Bolt"} for n in range(1500)]
    items += [{"item_id": name, "category": "hats", "brand": "Acme"} for name in ("y", "z")]
    shop = Shop(visit("other", view="hat7 hat7 hat3"), items)
    shop.send(event("me", "view", "y"))
    reply = shop.ask(visitor_id="me", strategy="poprank+fm", n=4)
    assert scores(reply) == [("y", 2), ("z", 2), ("hat7", 1), ("hat3", 1)]


def test_fch_star_fills_max_seen_from_the_level_at_which_it_stops():
    shop = Shop(
        visit("one", context="gift", view="a a a b", purchase="x")
        + visit("two", navigate="Hats", view="b c", purchase="x")
    )
    shop.send(*visit("me", context="gift", navigate="Hats", wishlist="a b"))
    reply = shop.ask(visitor_id="me", strategy="fch*", n=2, max_seen=1)
    assert scores(reply) == [("b", 0.325), ("c", 0.11)]
    assert reply["threshold"] == ["nav"]


def test_the_index_keeps_the_latest_peers_of_a_rating():
    log = [one for name in "abc" for one in visit(name, view="x", purchase=name)]
    shop = Shop(log, peers_per_rating=2)
    shop.send(event("me", "view", "x"))
    reply = shop.ask(visitor_id="me", strategy="knn", options={"d_rec": "buy"})
    assert scores(reply) == [("b", 0.5), ("c", 0.5)]


def test_cooccur_keeps_the_strongest_partners_and_leaves_out_crawlers():
    crawl = " ".join(["x", *map(str, range(1000))])
    log = visit("one", view="x a b") + visit("two", view="x b c") + visit("bot", view=crawl)
    shop = Shop(log + visit("three", view="c"), partners=2)
    shop.send(event("me", "view", "x"))
    assert scores(shop.ask(visitor_id="me", strategy="cooccur")) == [("b", 1), ("c", 0.5)]


def test_a_history_longer_than_the_kept_events_is_not_forgotten():
    items = [{"item_id": name, "brand": name[0]} for name in ("a1", "a2", "b1", "c1")]
    log = visit("me", view="a1 " + "b1 " * 600) + visit("other", view="c1 c1 c1")
    shop = Shop(log, items)
    assert shop.ids(visitor_id="me", strategy="recent") == ["b1", "a1", "c1", "a2"]
    history = {"strategy": "poprank+fm", "options": {"profile": "history"}}
    assert shop.ids(visitor_id="me", **history) == ["b1", "a1", "a2", "c1"]
    assert shop.ids(visitor_id="me", strategy="poprank", max_seen=0) == ["c1", "a2"]
