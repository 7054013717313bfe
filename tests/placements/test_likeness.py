"""What the catalog alone says about which items are alike."""

import pytest

from tests.support.shop import Shop

pytestmark = pytest.mark.quick

GERMAN = {
    "Kaffeetasse": "Tassen",
    "Teetasse": "Tassen",
    "Kaffeemühle": "Geräte",
    "Regenjacke Damen": "Jacken",
    "Regenjacke Herren": "Jacken",
    "Regenmantel": "Mäntel",
    "Winterjacke Herren": "Jacken",
    "Parfum Damen": "Düfte",
    "Schraubendreher": "Werkzeug",
}
CATEGORIES = {
    "none": lambda title: None,
    "by kind": GERMAN.get,
    "by audience": lambda title: "Damen" if "Damen" in title else "Herren",
}


def titled(*titles, category=lambda title: None, shop=None):
    items = [{"item_id": one, "title": one, "category": category(one)} for one in titles]
    return Shop(items=items, shop=shop)


def similar(shop, item):
    items = shop.ask(placement="similar", item_ids=[item], explain=True)["items"]
    return {one["item_id"]: one["reason"]["code"] for one in items}


@pytest.mark.parametrize("categories", CATEGORIES)
def test_what_a_thing_is_counts_for_more_than_whom_it_is_for(categories):
    shop = titled(*GERMAN, category=CATEGORIES[categories])
    assert next(iter(similar(shop, "Kaffeetasse").items())) == ("Teetasse", "similar_title")
    found = similar(shop, "Regenjacke Damen")
    jackets = ["Regenjacke Herren", "Regenmantel", "Winterjacke Herren"]
    assert sorted(list(found)[:3]) == jackets
    assert {found[one] for one in jackets} == {"similar_title"}
    assert found["Parfum Damen"] == "in_catalog"


@pytest.fixture(scope="module")
def mixed():
    return titled(*{title for pair in (*ALIKE, *UNLIKE) for title in pair})


ALIKE = [
    ("Blue Mug", "Enamel Mugs, Set of 2"),
    ("Tasse à café", "Tasse à thé"),
    ("赤いマグカップ", "コーヒーカップ"),
    ("Mantel", "Regenmantel"),
    ("Case for Tablets", "Slim Case"),
]
UNLIKE = [
    ("Yellow Teapot", "Yellow Ski Gloves"),
    ("Schwarze Teekanne", "Schwarze Handschuhe"),
    ("Set of 3 Ducks", "Set of 3 Tins"),
    ("Speaker", "Sneaker"),
    ("Gift Card", "Card Holder"),
    ("1984", "Red"),
]


@pytest.mark.parametrize(("one", "other"), ALIKE)
def test_a_title_is_like_another_that_names_the_same_thing(mixed, one, other):
    assert next(iter(similar(mixed, one).items())) == (other, "similar_title")


@pytest.mark.parametrize(("one", "other"), UNLIKE)
def test_a_colour_a_number_or_a_rhyme_is_no_likeness(mixed, one, other):
    assert similar(mixed, one).get(other, "in_catalog") == "in_catalog"


def test_what_the_whole_shop_has_is_no_reason():
    rows = [("Teapot", "Kitchen"), ("Whisk", "Kitchen"), ("Gloves", "Ski"), ("Lamp", "Lights")]
    items = [
        {"item_id": title, "title": f"Acme {title}", "category": category, "brand": "Acme"}
        for title, category in rows
    ]
    found = Shop(items=items).ask(placement="similar", item_ids=["Teapot"], explain=True)["items"]
    assert [one["reason"]["text"] for one in found] == [
        "Same category as Acme Teapot",
        "Also in this shop",
        "Also in this shop",
    ]


def test_a_number_that_an_item_gains_later_does_no_harm():
    shop = titled("Mug", "Tall Mug", "Lamp")
    assert similar(shop, "Mug")["Tall Mug"] == "similar_title"
    shop.put({"item_id": "Lamp", "category": 2026}, {"item_id": "Mug", "category": 2027})
    assert similar(shop, "Mug")["Tall Mug"] == "similar_title"
    assert shop.ids(placement="cart", item_ids=["Mug"]) == ["Lamp"]
