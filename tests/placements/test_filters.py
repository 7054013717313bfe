from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from intently.core.catalog.conditions import Conditions
from intently.core.catalog.filters import KEPT_BYTES, Filters
from intently.core.errors import FieldError
from intently.core.query import Query
from intently.core.strategies import STRATEGIES
from tests.support.shop import Shop, event
from tests.support.small_shop import EVENTS, ITEMS

pytestmark = pytest.mark.quick

CATEGORIES = ["Wear", "Wear > Hats", "Wear>Hats>Caps", "Wearables", "Home > Mugs"]


def random_item(rng, item_id):
    return {
        "item_id": item_id,
        "category": rng.choice([*CATEGORIES, None]),
        "size": rng.choice(["M", "L", ["M", "L"], 42, None]),
        "price": rng.choice([5, 10.0, 12.5, None]),
        "available": rng.choice([True, None, None, False]),
    }


def random_filter(rng):
    choices = {
        "category": [["Wear"], "Wear > Hats", {"not": ["Wear"]}, ["Home", "Wearables"], []],
        "size": ["M", ["L", 42], {"not": "M"}, {"in": ["M", "L"], "not": ["L"]}, {"min": 40}],
        "price": [{"max": 10}, {"min": 10, "max": 12}, 10, {"not": [5], "max": 11}],
    }
    return {
        name: rng.choice(choices[name]) for name in rng.sample(list(choices), rng.randint(1, 3))
    }


def holds(offer, name, condition):
    def listed(given):
        return given if isinstance(given, list) else [] if given is None else [given]

    condition = condition if isinstance(condition, dict) else {"in": condition}
    values = listed(offer.get(name))
    if name == "category" and values:
        levels = [level.strip() for level in values[0].split(">")]
        values = [" > ".join(levels[: depth + 1]) for depth in range(len(levels))]
    low, high = condition.get("min", -1), condition.get("max", 99)
    return (
        ("in" not in condition or set(values) & set(listed(condition["in"])))
        and not set(values) & set(listed(condition.get("not")))
        and (
            not {"min", "max"} & set(condition)
            or any(low <= one <= high for one in values if not isinstance(one, str))
        )
    )


@settings(max_examples=8)
@given(st.integers(0, 10**6))
def test_a_filter_keeps_the_products_that_pass_on_one_variant_as_the_catalog_changes(seed):
    def some_items(count):
        for name in rng.sample([f"p{p}{v}" for p in range(12) for v in ("", "-a", "-b")], count):
            group = {"group_id": name[:-2]} if "-" in name else {}
            catalog[name] = random_item(rng, name) | group
            yield catalog[name]

    def passing(conditions):
        for product in {name.split("-")[0] for name in catalog}:
            own, *variants = (
                {key: value for key, value in catalog[name].items() if value is not None}
                if name in catalog
                else {}
                for name in (product, product + "-a", product + "-b")
            )
            offers = [own | variant for variant in variants if variant] or [own]
            if own.get("available", True) and any(
                offer.get("available", True)
                and all(holds(offer, *one) for one in conditions.items())
                for offer in offers
            ):
                yield product

    rng, catalog = Random(seed), {}
    shop = Shop([event("v", "view", "p1")], list(some_items(20)))
    filters = [random_filter(rng) for _ in range(12)]
    for _ in range(4):
        for conditions in filters:
            expected = set(passing(conditions))
            assert set(shop.ids(filter=conditions, n=200)) == expected, conditions
            products = sorted({name.split("-")[0] for name in catalog})
            assert set(shop.ids(filter=conditions, candidates=products)) == expected, conditions
        shop.put(*some_items(6))


@pytest.fixture(scope="module")
def shop():
    unsold = [{"item_id": f"x{n}", "category": "other", "price": 100 + n} for n in range(400)]
    return Shop(EVENTS, ITEMS + unsold)


@pytest.mark.parametrize("strategy", ["auto", "poprank", "bpr+fm", "sknn", "trending", "recent"])
def test_a_filter_that_only_the_least_popular_pass_still_returns_them(shop, strategy):
    listed = shop.ids(visitor_id="customer-9", strategy=strategy, filter={"price": {"min": 497}})
    assert listed == ["x397", "x398", "x399"]


def test_no_strategy_lists_what_a_filter_rules_out(shop):
    for strategy in STRATEGIES:
        listed = shop.ids(
            visitor_id="customer-9", strategy=strategy, filter={"category": {"not": "mug"}}
        )
        assert listed
        assert not [item for item in listed if item.startswith("mug")]


def test_ids_stock_and_title_words_can_be_filtered_by(shop):
    assert shop.ids(filter={"item_id": ["hat-1", "none"], "available": True}) == ["hat-1"]
    assert shop.ids(filter={"title_word": "hat", "price": 12}) == ["hat-2"]


def test_an_unknown_candidate_passes_only_a_negation(shop):
    assert shop.ids(candidates=["?"], filter={"brand": "Acme"}) == []
    assert shop.ids(candidates=["?"], filter={"brand": {"not": "Acme"}}) == ["?"]


def test_an_unknown_attribute_is_named(shop):
    with pytest.raises(FieldError, match=r"filter\.color"):
        shop.ask(filter={"color": "red"})


@pytest.mark.parametrize("name", ["brand", "category", "title_word"])
def test_a_value_with_combining_accents_matches(name):
    item = {"item_id": "a", "title": "café", "brand": "café", "category": "café > Cups"}
    shop = Shop(EVENTS, [*ITEMS, item])
    assert shop.ids(filter={name: "cafe\u0301"}) == ["a"]
    assert "a" not in shop.ids(filter={name: {"not": "cafe\u0301"}}, n=200)


def test_a_repeated_value_checks_each_product_once(shop, monkeypatch):
    def counted(self, rows, *lists):
        checked.extend(rows.tolist())
        return by_terms(self, rows, *lists)

    checked, by_terms = [], Conditions.by_terms
    monkeypatch.setattr(Conditions, "by_terms", counted)
    assert len(shop.ids(filter={"category": ["hat", " hat", "hat "] * 300})) == 6
    assert len(checked) == 6


def test_remembered_filters_are_bounded_in_bytes_and_come_back_whole(shop):
    filters = Filters(shop.engine.catalog)
    for number in range(200):
        given = {"brand": {"not": [f"{number:01000}"] * 240}, "price": {"in": [1, 2.5], "max": 9}}
        conditions = Query(filter=given).filter
        filters.recommendable(conditions, "filter")
    assert len(filters.latest(200)) == KEPT_BYTES // 241_000
    assert filters.latest(1) == [conditions]
