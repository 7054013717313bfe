"""The placement `search`, on a made-up catalog: before any training, and after one."""

import pytest

from intently.core.errors import FieldError
from intently.core.shop import Shop as ShopSettings
from intently.core.snapshot.models import Models
from tests.support.shop import Shop, event

pytestmark = pytest.mark.quick


def item(item_id, title, category, **more):
    return {"item_id": item_id, "title": title, "category": category, "price": 20, **more}


ITEMS = [
    item("mug-red", "Red Mug", "Kitchen", brand="Acme", price=8),
    item("mug-blue", "Blue Mug", "Kitchen", brand="Borg", price=12),
    item("mug-green", "Green Mug", "Kitchen", brand="Borg", price=30),
    item("plate", "Dinner Plate", "Kitchen", brand="Borg", supplier="Zebulon", cost="quagga"),
    item("scarf", "Red Scarf", "Clothing", material="cashmere", note="overstock"),
    item("jacket", "Rain Jacket", "Clothing", description="Waterproof, with a hood."),
    item("socks", "Wool Socks", "Clothing"),
    item("pack-day", "Day Backpack", "Luggage", brand="Acme"),
    item("pack-trek", "Trekking Backpack", "Luggage"),
    item("battery", "Spare Battery", "Electronics"),
    item("cable", "Cable XK-42", "Electronics"),
    item("kaffeetasse", "Kaffeetasse", "Geschirr"),
    item("teetasse", "Teetasse", "Geschirr"),
    item("regenjacke", "Regenjacke Damen", "Kleidung"),
    item("parfum", "Parfum Damen", "Pflege"),
    item("creme", "Crème brûlée", "Épicerie"),
    item("eclair", "Eclair", "Épicerie"),
    item("magukappu", "白いマグカップ", "食器"),
    item("kyusu", "常滑焼の急須", "食器"),
    item("finjan", "فنجان قهوة", "مطبخ"),
]
MUGS, PACKS = {"mug-red", "mug-blue", "mug-green"}, {"pack-day", "pack-trek"}
EVENTS = [
    event(f"visitor-{n}", "view", one["item_id"]) for n in range(3) for one in ITEMS[n :: n + 1]
]
CHEAP = {"base": "search", "filter": {"price": {"max": 10}}}
SETTINGS = ShopSettings(placements={"cheap_search": CHEAP})


def opened(stage):
    shop = Shop(EVENTS, ITEMS, SETTINGS)
    return shop.serve(Models.untrained()) if stage == "untrained" else shop


@pytest.fixture(scope="module", params=["untrained", "trained"])
def stage(request):
    return request.param


@pytest.fixture(scope="module")
def shop(stage):
    return opened(stage)


def search(shop, query, **more):
    return shop.ids(placement="search", query=query, **more)


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        ("mug", MUGS),
        ("  MUG! ", MUGS),
        ("mugs", MUGS),
        ("backpacks", PACKS),
        ("batteries", {"battery"}),
        ("sock", {"socks"}),
        ("backpak", PACKS),
        ("backpck", PACKS),
        ("jackte", {"jacket"}),
        ("bakcpack", PACKS),
        ("scraf", {"scarf"}),
        ("kitchn", MUGS | {"plate"}),
        ("backp", PACKS),
        ("tasse", {"kaffeetasse", "teetasse"}),
        ("マグカップ", {"magukappu"}),
        ("ﾏｸﾞｶｯﾌﾟ", {"magukappu"}),
        ("まぐかっぷ", {"magukappu"}),
        ("急須", {"kyusu"}),
        ("قهوة", {"finjan"}),
        ("creme brulee", {"creme"}),
        ("éclair", {"eclair"}),
        ("xk-42", {"cable"}),
        ("luggage", PACKS),
        ("acme", {"mug-red", "pack-day"}),
        ("cashmere", {"scarf"}),
        ("waterproof", {"jacket"}),
        ("mug ☕", MUGS),
    ],
)
def test_a_query_finds_its_items_and_no_others(shop, query, wanted):
    assert set(search(shop, query)) == wanted


@pytest.mark.parametrize(
    ("query", "first", "also"),
    [
        ("Kaffeetasse", "kaffeetasse", {"teetasse"}),
        ("Teetasse", "teetasse", {"kaffeetasse"}),
        ("red mug", "mug-red", set()),
        ("mug red", "mug-red", set()),
        ("acme backpack", "pack-day", set()),
        ("Regenjacke Damen", "regenjacke", set()),
    ],
)
def test_the_whole_match_comes_first(shop, query, first, also):
    found = search(shop, query)
    assert found[0] == first
    assert also <= set(found)


@pytest.mark.parametrize("typo", ["jaket", "jakcet"])
def test_a_typo_finds_what_the_word_does(shop, typo):
    assert search(shop, typo) == search(shop, "jacket")
    assert search(shop, typo)[0] == "jacket"


def test_a_word_that_no_item_has_does_not_hide_the_rest(shop):
    assert set(search(shop, "purple mug")) == MUGS


@pytest.mark.parametrize("query", ["xylophone", "", "   ", "?!", "🦄", "靴下", "q" * 1000])
def test_no_match_gives_an_empty_list(shop, query):
    assert search(shop, query) == []


@pytest.mark.parametrize("query", ["Zebulon", "quagga"])
def test_internal_fields_never_match(shop, query):
    assert search(shop, query) == []


@pytest.mark.parametrize("query", ["overstock", "overstokc", "overs"])
def test_a_field_that_is_neither_searched_nor_public_never_matches(shop, query):
    assert search(shop, query) == []
    assert search(shop, f"{query} red") == search(shop, "red")
    looked = [event(query, "search", query)]
    assert shop.ids(visitor_id=query, events=looked) == shop.ids()


@pytest.mark.parametrize("setting", ["search_fields", "public_fields"])
def test_a_field_matches_once_the_shop_names_it(setting):
    shop = Shop(items=ITEMS, shop=ShopSettings(**{setting: ["note"]}))
    assert search(shop, "overstock") == ["scarf"]


def test_filters_and_exclusions_narrow_the_matches_and_nothing_pads_them(shop):
    assert set(search(shop, "mug", filter={"brand": "Borg"})) == MUGS - {"mug-red"}
    assert search(shop, "mug", exclude=["mug-red", "mug-blue"]) == ["mug-green"]
    assert shop.ids(placement="cheap_search", query="mug") == ["mug-red"]
    assert len(search(shop, "mug", n=2)) == 2


def test_rules_apply(shop):
    last = search(shop, "mug")[-1]
    boost = {"boost": [{"filter": {"item_id": last}, "factor": 10}]}
    assert search(shop, "mug", rules=boost)[0] == last
    pinned = search(shop, "mug", rules={"pin": [{"item_id": "plate", "position": 2}]})
    assert (pinned[1], set(pinned)) == ("plate", MUGS | {"plate"})
    assert len(search(shop, "mug", rules={"at_most": {"brand": 1}}, n=2)) == 2


def test_candidates_that_do_not_match_come_last_with_no_score(shop):
    asked = {"placement": "search", "query": "mug", "candidates": ["socks", "mug-blue", "other"]}
    found = [(one["item_id"], one["score"] is None) for one in shop.ask(**asked)["items"]]
    assert found == [("mug-blue", False), ("socks", True), ("other", True)]


def test_the_reason_quotes_the_query_as_typed(shop):
    query = "{item} <b>mug</b>"
    reason = shop.ask(placement="search", query=query, explain=True)["items"][0]["reason"]
    assert (reason["code"], reason["details"]) == ("matches", (query,))
    assert query in reason["text"]


def test_a_search_needs_a_query_and_nothing_else_takes_one(shop):
    for asked in ({"placement": "search"}, {"placement": "cheap_search"}, {"query": "mug"}):
        with pytest.raises(FieldError, match="query"):
            shop.ask(**asked)


def test_equal_matches_are_in_each_visitors_own_order(shop):
    shop.send(event("ann", "view", "mug-red"), event("bo", "view", "mug-green"))
    ann, bo = (search(shop, "mug", visitor_id=one) for one in ("ann", "bo"))
    assert set(ann) == set(bo) == MUGS
    assert (ann[0], bo[0]) == ("mug-red", "mug-green")
    assert search(shop, "blue mug", visitor_id="ann")[0] == "mug-blue"


def test_what_the_visitor_has_seen_carted_or_bought_is_still_found(shop):
    shop.send(*(event("cy", "view", one) for one in MUGS))
    assert set(search(shop, "mug", visitor_id="cy", n=3)) == MUGS
    shop.send(event("cy", "cart", "mug-red"), event("cy", "purchase", "mug-blue"))
    assert set(search(shop, "mug", visitor_id="cy")) == MUGS


def test_it_follows_the_live_catalog(stage):
    shop = opened(stage)
    assert search(shop, "teapot") == []
    shop.put(item("teapot", "Glass Teapot", "Kitchen"), item("mug-new", "Travel Mug", "Kitchen"))
    shop.put(item("mug-red", "Red Beaker", "Kitchen"))
    shop.put(item("mug-blue", "Blue Mug", "Kitchen", available=False))
    assert search(shop, "teapot") == ["teapot"]
    assert search(shop, "beaker") == ["mug-red"]
    assert set(search(shop, "mug")) == {"mug-green", "mug-new"}
