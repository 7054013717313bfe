import pytest
from pydantic import ValidationError

from tests.support.shop import Shop, event
from tests.support.small_shop import EVENTS, ITEMS

pytestmark = pytest.mark.quick

TEE = [
    {"item_id": "tee", "title": "Tee", "category": "Kids>Tops"},
    {"item_id": "tee-m", "group_id": "tee", "size": "M", "price": 80},
    {"item_id": "tee-l", "group_id": "tee", "size": "L", "price": 20},
]
TOPS = {"category": "Kids > Tops"}


@pytest.fixture
def shop():
    return Shop(EVENTS, ITEMS + TEE)


def test_a_change_of_size_leaves_the_product_in_the_cart(shop):
    shop.send(
        event("v", "cart", "tee-m"), event("v", "cart", "tee-l"), event("v", "uncart", "tee-m")
    )
    assert shop.ids(visitor_id="v", filter=TOPS) == []
    shop.send(event("v", "uncart", "tee-l"))
    assert shop.ids(visitor_id="v", filter=TOPS) == ["tee"]


def test_a_filter_chooses_the_variant_that_is_shown_and_the_variants_that_stay(shop):
    cheap = TOPS | {"price": {"max": 30}}
    (item,) = shop.ask(filter=cheap, fields=["title", "size", "price"])["items"]
    assert (item["item_id"], item["title"], item["size"], item["price"]) == ("tee", "Tee", "L", 20)
    assert shop.ids(filter=cheap, candidates=["tee-m", "tee-l", "tee", "mug-0"]) == ["tee-l", "tee"]


def test_a_purchase_of_a_deleted_variant_still_counts_for_its_product(shop):
    shop.send(event("v", "purchase", "tee-m"))
    shop.catalog.delete("tee-m")
    assert (shop.ids(visitor_id="v", filter=TOPS), shop.ids(filter=TOPS)) == ([], ["tee"])


def test_an_item_that_became_a_variant_keeps_its_fields(shop):
    shop.put({"item_id": "hat-1", "group_id": "hat-0"})
    (item,) = shop.ask(candidates=["hat-1"], fields=["title", "available"])["items"]
    assert (item["title"], item["available"]) == ("Hat 1", True)


def test_a_reason_does_not_give_away_the_title_of_a_draft(shop):
    shop.put({"item_id": "draft", "title": "Secret", "category": "hat", "available": False})
    reason = shop.ask(placement="similar", item_ids=["draft"], explain=True)["items"][0]["reason"]
    assert reason["item_id"] == "draft"
    assert "Secret" not in reason["text"]


def test_a_placements_strategy_orders_all_the_candidates(shop):
    ask = {"strategy": "poprank", "candidates": ["hat-5", "tee", "mug-0"]}
    assert shop.ask(**ask, placement="buy_again")["items"] == shop.ask(**ask)["items"]


def test_a_field_in_another_letter_case_is_refused(shop):
    with pytest.raises(ValidationError, match="write Available as available"):
        shop.put({"item_id": "tee", "Available": False})
