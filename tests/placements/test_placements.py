from collections import Counter
from typing import get_args

import pytest

from intently.app.engine import Engine
from intently.core.errors import UserError
from intently.core.merchandising import BuiltIn, Merchandising
from intently.core.plan import Plans
from intently.core.serving import Snapshot
from intently.core.strategies import STRATEGIES
from intently.offline.train.training import train
from intently.settings import Training, load_settings
from tests.support.shop import Shop, event, table
from tests.support.small_shop import EVENTS, ITEMS

pytestmark = pytest.mark.quick

OWN = ("recently_viewed", "buy_again")
FILLED = [name for name in get_args(BuiltIn) if name not in (*OWN, "search", "on_sale")]
TOML = """
url_template = "https://shop.example/p/{item_id}?c={category}"
currency = "EUR"

[placements.hats]
strategy = "cooccur"
n = 4
filter = { category = "hat" }
rules.pin = [{ item_id = "hat-5", position = 2 }]

[placements.bare]
strategy = "cooccur"
fill = false

[placements.mine_first]
base = "trending"
strategy = "recent"

[placements.trending]
n = 3
"""


@pytest.fixture(scope="module")
def shop():
    return Shop(EVENTS, ITEMS)


@pytest.fixture(scope="module")
def named(tmp_path_factory):
    data = tmp_path_factory.mktemp("data")
    (data / "intently.toml").write_text(TOML)
    return Shop(EVENTS, [*ITEMS, {"item_id": "a/b?", "category": "x y"}], load_settings(data=data))


@pytest.mark.parametrize("placement", FILLED)
@pytest.mark.parametrize("about", [None, ["mug-0"], ["unknown"], ["hat-5", "mug-1"]])
def test_a_placement_fills_and_never_lists_what_the_page_is_about(shop, placement, about):
    listed = shop.ids(placement=placement, item_ids=about, n=16)
    # Complements leave out the six items of each kind that the page is about.
    kinds = set(about or ()) - {"unknown"} if placement in ("bought_together", "cart") else ()
    assert len(set(listed) - set(about or ())) == min(16, len(ITEMS) - 6 * len(kinds))


def test_the_visitors_own_placements_are_never_padded(shop):
    assert [shop.ids(placement=name, visitor_id="nobody") for name in OWN] == [[], []]
    shop.send(event("customer-2", "view", "hat-1"))
    assert shop.ids(placement=OWN[0], visitor_id="customer-2") == [
        "hat-1",
        "mug-2",
        "mug-1",
        "mug-0",
    ]
    assert shop.ids(placement=OWN[1], visitor_id="customer-2") == ["mug-2"]


def test_the_cart_placement_is_about_the_sessions_cart(shop):
    shop.send(
        *(event("c", *step) for step in (("cart", "hat-1"), ("cart", "mug-1"), ("uncart", "mug-1")))
    )
    assert shop.ids(placement="cart", visitor_id="c") == shop.ids(
        placement="bought_together", item_ids=["hat-1"]
    )


@pytest.mark.parametrize("placement", FILLED)
def test_page_two_never_repeats_page_one(shop, placement):
    ask = {"placement": placement, "visitor_id": f"pager-{placement}", "n": 6}
    first = shop.ids(**ask, rules={"pin": [{"item_id": "bag-3"}]})
    view = {"type": "view", "item_id": first[1]}
    second = shop.ids(**ask, rules={"pin": [{"item_id": "bag-3"}]}, exclude=first, events=[view])
    assert len({*first, *second}) == 12


def test_a_sold_out_best_seller_is_nowhere():
    def everywhere():
        ask = {"visitor_id": "customer-1", "n": 200, "max_seen": 200}  # who only viewed it
        yield from (shop.ids(**ask, strategy=name) for name in STRATEGIES)
        yield from (shop.ids(**ask, placement=name, item_ids=["bag-1"]) for name in FILLED)
        yield from (shop.ids(visitor_id="customer-0", placement=name) for name in OWN)
        yield shop.ids(**ask, placement="search", query="mug")
        yield shop.ids(rules={"pin": [{"item_id": "mug-0"}]})
        yield shop.ids(rules={"boost": [{"filter": {"item_id": "mug-0"}, "factor": 9}]})
        yield shop.ids(filter={"category": "mug"})
        yield shop.ids(candidates=["mug-0"], rules={"pin": [{"item_id": "mug-0"}]})

    shop = Shop(EVENTS, ITEMS)
    shop.send(event("customer-1", "view", "mug-2"))
    assert all("mug-0" in listed for listed in everywhere())
    shop.put({"item_id": "mug-0", "available": False})
    assert not any("mug-0" in listed for listed in everywhere())


@pytest.mark.parametrize("candidates", [None, [item["item_id"] for item in ITEMS]])
def test_boosts_and_pins_move_items(shop, candidates):
    def ids(**rules):
        return shop.ids(strategy="poprank", n=4, candidates=candidates, rules=rules)

    assert ids() == ["mug-0", "mug-1", "mug-2", "mug-3"]
    assert ids(boost=[{"filter": {"item_id": "bag-1"}, "factor": 4}]) == [
        "mug-0",
        "bag-1",
        "mug-1",
        "mug-2",
    ]
    assert ids(boost=[{"filter": {"category": "mug"}, "factor": 0.1}]) == [
        "bag-0",
        "bag-1",
        "bag-2",
        "bag-3",
    ]
    pins = [{"item_id": "mug-0", "position": 3}, {"item_id": "hat-5"}, {"item_id": "unknown"}]
    assert ids(pin=pins) == ["hat-5", "mug-1", "mug-0", "mug-2"]


@pytest.mark.parametrize("strategy", ["auto", "poprank", "bpr+fm"])
def test_a_limit_per_category_reaches_down_the_whole_catalog(strategy):
    rare = [{"item_id": f"z{n}", "category": f"z{n}"} for n in range(4)]
    shop = Shop(
        EVENTS, ITEMS + [{"item_id": f"x{n}", "category": "mug"} for n in range(400)] + rare
    )
    shop.put({"item_id": "mug-2", "category": "hat"})
    items = shop.ask(strategy=strategy, rules={"at_most": {"category": 2}}, fields=["category"])[
        "items"
    ]
    counts = Counter(item["category"] for item in items)
    assert counts == {"mug": 2, "bag": 2, "hat": 2, "z0": 1, "z1": 1, "z2": 1, "z3": 1}


def test_a_named_placement_has_its_strategy_filter_rules_and_a_fallback(named):
    reply = named.ask(placement="hats")
    assert reply["strategy"] == "cooccur"
    assert [item["item_id"][:3] for item in reply["items"]] == ["hat"] * 4
    assert reply["items"][1]["item_id"] == "hat-5"
    assert named.ids(placement="hats", filter={"price": 10}) == ["hat-0"]
    assert named.ids(placement="bare") == []


def test_a_strategy_reorders_a_placements_shortlist(named):
    assert len(named.ids(placement="trending")) == 3
    fifth = named.ids(placement="trending", n=5)[-1]
    view = {"type": "view", "item_id": fifth}
    assert named.ids(placement="mine_first", visitor_id="m", events=[view], n=2)[0] == fifth


def test_settings_supply_a_missing_url_and_currency(named):
    (item,) = named.ask(candidates=["a/b?"], fields=["url", "currency"])["items"]
    assert (item["url"], item["currency"]) == ("https://shop.example/p/a%2Fb%3F?c=x%20y", "EUR")


def test_a_wrong_placement_is_named(shop, tmp_path):
    with pytest.raises(UserError, match="placement: use one of for_you"):
        shop.ask(placement="nowhere")
    (tmp_path / "intently.toml").write_text('[placements.home]\nstrategy = "magic"')
    with pytest.raises(UserError, match=r"placements\.home\.strategy"):
        Plans(Merchandising(load_settings(data=tmp_path).placements))


def test_a_deleted_variant_is_no_candidate_after_a_new_training():
    shop = Shop(EVENTS, [*ITEMS, {"item_id": "mug-0-red", "group_id": "mug-0"}])
    shop.catalog.delete("mug-0-red")
    models, _ = train(table(EVENTS).lazy(), shop.catalog, Training(iterations=1))
    shop.engine = Engine(shop.engine.store, Snapshot("new", models), shop.catalog)
    assert shop.ids(candidates=["mug-0-red", "mug-1", "unknown"]) == ["mug-1", "unknown"]
