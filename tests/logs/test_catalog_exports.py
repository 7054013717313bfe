from contextlib import closing

import pytest

from intently.clock import now
from intently.core.catalog.prices import priced
from intently.core.errors import UserError
from intently.offline.ingest.catalog.reading import read_catalog
from intently.offline.ingest.events.reading import read_logs
from intently.offline.ingest.sheet import Account
from intently.storage.database.catalog import CatalogDatabase

OLD = (
    "Handle,Title,Body (HTML),Vendor,Product Category,Type,Tags,Published,Status,"
    "Option1 Name,Option1 Value,Option2 Name,Option2 Value,Variant SKU,Variant Inventory Tracker,"
    "Variant Inventory Qty,Variant Inventory Policy,Variant Price,Variant Compare At Price,"
    "Image Src"
)
NEW = (
    "URL handle,Title,Description,Vendor,Product category,Type,Tags,Published on online store,"
    "Status,Option1 name,Option1 value,Option2 name,Option2 value,SKU,Inventory tracker,"
    "Inventory quantity,Continue selling when out of stock,Price,Compare-at price,Product image URL"
)
SHIRT = [
    'tee,Tee,<p>Soft</p>,Acme,Apparel > Tops,Shirt,"men, sale",TRUE,active,'
    "Size,S,Color,Red,'007,shopify,0,deny,20,25,a.jpg",
    "tee,,,,,,,,,,M,,Blue,,shopify,4,deny,22,,b.jpg",
    "tee,,,,,,,,,,,,,,,,,,,c.jpg",
]
WOO = (
    "ID,Type,SKU,Name,Published,Visibility in catalog,In stock?,Date sale price starts,"
    "Date sale price ends,Sale price,Regular price,Categories,Parent,"
    "Attribute 1 name,Attribute 1 value(s)"
)


def load(path):
    """The products, the product for each other name, and the account."""
    account = Account()
    with closing(CatalogDatabase()) as catalog:
        catalog.put(read_catalog(path, account=account))
        return catalog.products(catalog.product_ids()), dict(catalog.changed_names(0)), account


@pytest.fixture
def loaded(write):
    return lambda *lines: load(write("\n".join(lines), "products.csv"))


def mug(handle="mug", published="true", status="active", stock="shopify,1,deny", sku=""):
    return f"{handle},Mug,,,,Cups,,{published},{status},Title,Default Title,,,{sku},{stock},8,,"


@pytest.mark.parametrize("header", [OLD, NEW])
@pytest.mark.parametrize("rows", [SHIRT, SHIRT[::-1]])
def test_shopify_variants_go_under_their_product_in_any_order(header, rows, loaded):
    products, names, account = loaded(header, *rows)
    assert list(products) == ["tee"]
    assert products["tee"].fields == {
        "item_id": "tee",
        "group_id": "tee",
        "aliases": ["Tee"],
        "title": "Tee",
        "description": "Soft",
        "brand": "Acme",
        "category": "Apparel > Tops",
        "product_type": "Shirt",
        "tags": ["men", "sale"],
        "url": "/products/tee",
        "image_url": "a.jpg",
        "available": True,
        "price": 22,
        "size": "M",
        "color": "Blue",
    }
    assert {"007", "Tee - S / Red", "Tee - M / Blue"} <= set(names)
    assert (account.rows, account.left_out) == (3, {"a further image of a product": 1})


@pytest.mark.parametrize(
    ("row", "available"),
    [
        (mug(), True),
        (mug(stock="shopify,0,deny"), False),
        (mug(stock="shopify,-2,deny"), False),
        (mug(stock="shopify,0,continue"), True),
        (mug(stock=",0,deny"), True),
        (mug(stock="shopify,,deny"), True),
        (mug(published="false"), False),
        (mug(status="draft"), False),
        (mug(status="archived"), False),
    ],
)
def test_shopify_stock_and_publication_decide_what_is_available(row, available, loaded):
    assert loaded(OLD, row)[0]["mug"].fields["available"] is available


def test_a_name_that_two_products_share_stands_for_neither(loaded):
    products, names, _ = loaded(OLD, mug("a", sku="x"), mug("b", sku="x"), mug("c", sku="y"))
    assert (len(products), names) == (3, {"y": "c"})


def test_a_broken_first_row_does_not_put_a_drafts_other_variants_on_sale(loaded):
    first = SHIRT[0].replace("active", "draft").replace(",20,", ",free,")
    products, _, account = loaded(OLD, first, SHIRT[1], *(mug(f"m{n}") for n in range(100)))
    shown = products["tee"].fields
    assert (account.broken, shown["title"], shown["available"]) == (1, "Tee", False)


def test_shopify_numeric_ids_and_standard_attributes_are_kept(loaded):
    header = f"{OLD},ID,Variant ID,Color (product.metafields.shopify.color-pattern)"
    products, names, _ = loaded(header, f"{mug()},81,42,red; white")
    assert names == {"Mug": "mug", "81": "mug", "42": "mug"}
    assert products["mug"].fields["color"] == ["red", "white"]


def test_woocommerce_variations_find_their_parent_by_sku_or_id(loaded):
    products, names, _ = loaded(
        WOO,
        "2,variation,p-s,Pot - S,1,visible,0,,,,10,,pot,Size,S",
        '1,variable,pot,Pot,1,visible,1,,,,,"Home > Pots\\, Pans, Tea &amp; Co",,Size,"S, L"',
        "3,variation,,Pot - any,1,visible,1,,,,12,,id:1,Size,",
    )
    assert names == dict.fromkeys(["2", "3", "pot", "p-s", "Pot", "Pot - S", "Pot - any"], "1")
    assert [(one["size"], one["price"]) for one in products["1"].offers] == [
        ("S", 10),
        (["S", "L"], 12),
    ]
    assert products["1"].fields["category"] == ["Home > Pots, Pans", "Tea & Co"]


def test_a_woocommerce_variation_without_its_parent_is_broken(loaded):
    with pytest.raises(UserError, match=r"line 2.*no product has this SKU.*'pot'"):
        loaded(WOO, "2,variation,,Pot - S,1,visible,1,,,,10,,pot,,")


@pytest.mark.parametrize(
    ("state", "available"),
    [
        ("1,visible,1", True),
        ("1,catalog,backorder", True),
        ("1,visible,0", False),
        ("1,hidden,1", False),
        ("0,visible,1", False),
        ("'-1,visible,1", False),
    ],
)
def test_woocommerce_stock_and_publication_decide_what_is_available(state, available, loaded):
    products, _, _ = loaded(WOO, f"1,simple,,Pot,{state},,,,10,,,,")
    assert products["1"].fields["available"] is available


@pytest.mark.parametrize(
    ("period", "price"),
    [(",", 8), ("2001-03-05 0:00:00,2999-01-01", 8), (",2001-03-05", 10), ("2999-01-01,", 10)],
)
def test_a_sale_price_holds_within_its_dates(period, price, loaded):
    products, _, _ = loaded(WOO, f"1,simple,,Pot,1,visible,1,{period},8,10,,,,")
    assert priced(products["1"].fields, now())["price"] == price


@pytest.mark.parametrize(
    ("name", "rows", "products", "variants"),
    [("shopify-products.csv", 22, 20, 3), ("woocommerce-products.csv", 24, 15, 9)],
)
def test_the_makers_samples_give_their_known_counts(name, rows, products, variants, real_data):
    found, _, account = load(real_data / "exports" / name)
    assert (account.rows, account.broken, account.left_out) == (rows, 0, {})
    assert (len(found), sum(len(one.variants) for one in found.values())) == (products, variants)
    assert name.partition("-")[0] in account.shape.lower()


def test_the_lines_of_a_shopify_order_find_their_product(write, loaded, tmp_path):
    orders = write(
        "Name,Email,Created at,Lineitem quantity,Lineitem name,Lineitem price,Lineitem sku\n"
        "#1,a@example.com,2024-03-05 14:30:00 +0100,1,Tee - S / Red,20,007\n"
        "#1,,,1,Tee - M / Blue,22,\n"
        "#1,,,1,Mug,8,\n"
    )
    _, names, _ = loaded(OLD, *SHIRT, mug())
    bought = read_logs([orders], tmp_path)[0].collect()["item_id"]
    assert sorted(names[one] for one in bought) == ["mug", "tee", "tee"]
