from dataclasses import replace
from typing import get_args

import polars as pl
import pytest

from intently.app.engine import Engine
from intently.core.catalog.non_products import is_non_product
from intently.core.merchandising import BuiltIn
from intently.core.serving import Snapshot
from intently.core.strategies import STRATEGIES
from intently.offline.checks.checkup import check_up
from intently.storage.live.sqlite import SqliteStore
from tests.support.shop import START, Shop, event

pytestmark = pytest.mark.quick

LINES = """POSTAGE; CARRIAGE; DOTCOM POSTAGE; Manual; Bank Charges; Next Day Carriage; P&P; Tip;
Postage & Packing; Shipping (4.99); Shipping to New Zealand; Route Package Protection; AMAZON FEE;
Shipping Protection by Route; shipping-protection; Versandkosten; Versandkosten nach Österreich;
Nachnahmegebühr; Frais de port; Frais d'expédition; Gastos de envío; Spese di spedizione;
Verzendkosten; Koszt wysyłki; Доставка; 送料"""
PRODUCTS = """Vintage carriage clock; Postage stamp cushion; Manual coffee grinder; Coffee; Fee;
Mug, free shipping; Tasse inkl. Versandkosten; Kleine Fee; Shipping box; Shipping protection foam;
Kiki's Delivery Service; Special Delivery; French nail tips; Tip 2; Porto 10; Gift card; Post;
Sun protection; Express; Charge cable; Owner's manual; Lait frais; Carriage to the ball; 1234; -"""
ITEMS = [
    {"item_id": "p", "title": "Postage"},
    *({"item_id": name, "title": f"Blue {name}"} for name in ("mug", "tea", "pot")),
]


def orders(line):
    return [
        event(f"v{n}", "purchase", item, order_id=f"o{n}")
        for n in range(30)
        for item in (line, "mug", ("tea", "pot")[n % 2])
    ]


def listed(shop):
    asked = [{"strategy": name} for name in STRATEGIES]
    for name in get_args(BuiltIn):
        more = {"query": "postage"} if name == "search" else {}
        asked.append({"placement": name, "item_ids": ["mug"], **more})
    return {one for query in asked for one in shop.ids(visitor_id="v1", **query)}


@pytest.mark.parametrize(("names", "expected"), [(LINES, True), (PRODUCTS, False)])
def test_a_name_counts_only_if_all_of_it_fits(names, expected):
    assert [name for name in names.split(";") if is_non_product(name) != expected] == []


def test_real_catalogs_lose_no_product(real_data):
    def found(name):
        items = pl.read_csv(real_data / name / "catalog.csv", infer_schema=False)
        rows = items.select("item_id", "title").drop_nulls().iter_rows()
        return {item_id for item_id, title in rows if is_non_product(title)}

    assert found("retail") == {"23444", "23574", "BANK CHARGES", "C2", "DOT", "M", "POST"}
    assert found("merch") == found("splits/beauty") == set()


def test_no_list_has_postage_until_the_shop_says_so():
    shop = Shop(orders("p"), ITEMS)
    assert listed(shop) == {"mug", "tea", "pot"}
    shop.put({"item_id": "p", "recommendable": True}, {"item_id": "tea", "recommendable": False})
    assert listed(shop) == {"mug", "p", "pot"}
    shop.put({"item_id": "p", "recommendable": None}, {"item_id": "new", "title": "Versandkosten"})
    assert listed(shop) == {"mug", "pot"}


def test_a_log_alone_gives_it_away_by_its_id():
    assert listed(Shop(orders("POSTAGE"))) == {"mug", "tea", "pot"}


def test_a_title_outranks_the_id_and_one_variant_withholds_no_product():
    items = [
        {"item_id": "post", "title": "Fence post"},
        {"item_id": "shipping"},
        {"item_id": "a", "group_id": "grinder", "title": "Manual"},
        {"item_id": "b", "group_id": "grinder", "title": "Electric", "recommendable": False},
        {"item_id": "c", "group_id": "sample", "recommendable": False},
    ]
    assert set(Shop(items=items).ids()) == {"post", "grinder"}


@pytest.mark.parametrize("items", [ITEMS, []])
def test_a_snapshot_from_before_the_rule_follows_it(items):
    shop = Shop(orders("p" if items else "POSTAGE"), items)
    older = replace(shop.models, catalog=replace(shop.models.catalog, created=None, withheld=None))
    shop.engine = Engine(SqliteStore(), Snapshot("older", older), shop.catalog)
    assert set(shop.ids()) == {"mug", "tea", "pot"}


def test_among_candidates_it_stays_last():
    shop = Shop(orders("p"), ITEMS)
    assert shop.ids(candidates=["p", "tea", "mug"], placement="trending") == ["mug", "tea", "p"]


def test_check_names_them_from_a_catalog_or_a_log(tmp_path):
    def named(rows, items=None):
        log, catalog = tmp_path / "events.csv", items and tmp_path / "catalog.csv"
        pl.DataFrame(rows).with_columns(timestamp=1_700_000_000).write_csv(log)
        if items:
            pl.DataFrame(items).write_csv(catalog)
        checks = check_up(None, [log], catalog).checks
        return next(one.examples for one in checks if one.name == "non_products")

    settled = {"item_id": "t", "title": "Tip", "recommendable": True}
    assert named(orders("p"), [settled, *ITEMS]) == ["Postage (p)"]
    assert named(orders("SHIPPING")) == ["SHIPPING"]
    titled = [
        one | {"title": "Carriage" if one["item_id"] == "c" else "Cup"} for one in orders("c")
    ]
    assert named(titled) == ["Carriage (c)"]


def test_before_any_training_a_visitors_own_postage_is_not_offered():
    shop = Shop()
    shop.send(event("v1", "purchase", "POSTAGE"), event("v1", "purchase", "tea"), time=START)
    assert listed(shop) == {"tea"}
