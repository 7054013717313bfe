"""Each platform's layout, read into the products that lists show."""

from contextlib import closing

import pytest

from intently.app.reading import Reading
from intently.clock import now
from intently.core.catalog.prices import priced
from intently.core.errors import UserError
from intently.offline.ingest.catalog.reading import read_catalog
from intently.storage.database.catalog import CatalogDatabase


def stored(*paths, **flags):
    with closing(CatalogDatabase()) as catalog:
        for path in paths:
            catalog.put(read_catalog(path, reading=Reading(**flags)))
        return catalog.products(catalog.product_ids())


def overview(products):
    """For each product: whether it is on sale, what it costs now, and its variants."""
    return {
        name: (
            one.fields["available"],
            priced(one.fields, now()).get("price"),
            sorted(variant["item_id"] for variant in one.variants),
        )
        for name, one in products.items()
    }


@pytest.fixture
def case(real_data):
    return lambda name, **flags: stored(real_data.parent / "cases" / name, **flags)


@pytest.fixture
def load(write):
    return lambda *lines, **flags: stored(write("\n".join(lines), "products.csv"), **flags)


CASES = {
    "woo-short-rows.csv": {"11": (True, 8.5, []), "12": (True, 20, []), "13": (True, 15, [])},
    "woo-german.csv": {"11": (False, 8.5, []), "12": (False, 19, []), "13": (True, 25, ["14"])},
    "woo-british.csv": {"11": (True, 9, []), "12": (False, 50, [])},
    "magento-products.csv": {
        "MUG": (True, 8.5, []),
        "OLD": (False, 20, []),
        "PAN": (True, 40, []),
        "TEE": (True, 15, ["TEE-M", "TEE-S"]),
    },
    "prestashop-products.csv": {"1": (True, 8.5, []), "2": (False, 20, []), "3": (False, 6, [])},
    "bigcommerce-products.csv": {
        "101": (True, 8.5, []),
        "102": (False, 20, []),
        "103": (True, 12, ["TEE-S"]),
    },
    "shopware-products.csv": {"0a01": (True, 8.5, []), "0b01": (True, 25, ["0b02"])},
    "merchant-group-is-id.tsv": {"A1": (True, 10, ["A1", "A2"]), "B": (True, 5, ["B"])},
}


@pytest.mark.parametrize("name", CASES)
def test_sample_exports_give_their_stock_prices_and_variants(name, case):
    assert overview(case(name)) == CASES[name]


@pytest.mark.parametrize(
    ("name", "product", "field", "value"),
    [
        ("woo-german.csv", "11", "category", "Küche > Becher"),
        ("woo-german.csv", "11", "image_url", "https://shop.example/b.jpg"),
        ("magento-products.csv", "MUG", "category", ["Home > Mugs", "Gifts"]),
        ("magento-products.csv", "MUG", "title", "Mug"),
        ("magento-products.csv", "MUG", "material", "Tin"),
        ("bigcommerce-products.csv", "101", "category", ["Home > Mugs", "Gifts"]),
        ("shopware-products.csv", "0b01", "brand", "Borg"),
        ("merchant-group-is-id.tsv", "A1", "size", "M"),
        ("merchant-repeated-columns.tsv", "A", "category", ["Men > Shirts", "Sale > Summer"]),
    ],
)
def test_sample_exports_keep_their_descriptions(name, product, field, value, case):
    assert case(name)[product].fields[field] == value


def test_a_group_that_has_a_sold_out_variants_id_is_shown_as_available(real_data):
    with closing(CatalogDatabase()) as catalog:
        catalog.put(read_catalog(real_data.parent / "cases" / "merchant-group-is-id.tsv"))
        shirt = catalog.products(["A1"])["A1"].fields
    assert (shirt["available"], shirt["size"]) == (True, "M")


def test_a_code_page_can_be_named(case):
    assert case("catalog-cp1250.csv", encoding="cp1250")["1"].fields["title"] == "Łyżka stołowa"


def test_an_empty_parent_is_named_as_the_cause(case):
    with pytest.raises(UserError, match=r"line 3.*Parent is empty"):
        case("woo-empty-parent.csv")


WOO_ROWS = (
    "1,simple,a,Cup,1,visible,0,,8,,,",
    "2,simple,b,Jug,-1,visible,1,,9,,,",
    "3,simple,c,Fee,1,hidden,1,,5,,,",
    "4,variable,d,Cap,1,visible,1,,,,Fit,wide",
    "5,variation,e,Cap - wide,1,visible,1,6,7,d,Fit,wide",
)
WOO_READ = {"1": (False, 8, []), "2": (False, 9, []), "3": (False, 5, []), "4": (True, 6, ["5"])}
GREEK = "ID,Τύπος,Κωδικός,Όνομα,Δημοσιευμένο,Ορατότητα,Διαθέσιμο;,Προσφορά,Τιμή,Γονέας,Χ,Ψ"  # noqa: RUF001


@pytest.mark.parametrize(
    "header",
    [
        "ID,Type,UGS,Nom,Publié,Visibilité dans le catalogue,En stock\xa0?,Tarif promo,"
        "Tarif régulier,Parent,Nom de l\u2019attribut 1,Valeur(s) de l\u2019attribut 1 ",
        "ID,Tipo,SKU,Nombre,Publicado,Visibilidad en el catálogo,¿Existencias?,Precio rebajado,"
        "Precio normal,Superior,Nombre del atributo 1,Valor(es) del atributo 1",
        "ID,Tipo,SKU,Nome,Pubblicato,Visibilità nel catalogo,In stock?,Prezzo in offerta,"
        "Prezzo di listino,Genitore,Nome dell'attributo 1,Valore dell'attributo 1",
        "ID,Type,SKU,Naam,Gepubliceerd,Zichtbaarheid in catalogus,Op voorraad?,Actieprijs,"
        "Reguliere prijs,Hoofd,Attribuut 1 naam,Attribuut 1 waarde(n)",
        "ID,Tipo,REF,Nome,Publicado,Visibilidade no catálogo,Em stock?,Preço promocional,"
        "Preço normal,Pai,Atributo 1 nome,Atributo 1 valor(es)",
        "Identyfikator,Rodzaj,SKU,Nazwa,Opublikowano,Widoczność w katalogu,W magazynie?,"
        "Cena promocyjna,Cena,Nadrzędny,Nazwa atrybutu 1,Wartości atrybutu 1",
    ],
    ids=["fr", "es", "it", "nl", "pt", "pl"],
)
def test_woocommerce_is_read_in_its_translations(header, load):
    products = load(header, *WOO_ROWS)
    assert overview(products) == WOO_READ
    assert products["4"].variants[0]["fit"] == "wide"


def test_flags_make_any_language_readable(load):
    fields = "item_id type sku title published visibility available sale_price price group_id"
    columns = dict(zip(fields.split(), GREEK.split(","), strict=False))
    assert overview(load(GREEK, *WOO_ROWS, columns=columns)) == WOO_READ


def test_english_tables_with_woocommerce_words_are_not_refused(load):
    products = load("id,type,catalog_visibility,price", "1,simple,hidden,8", "2,simple,visible,9")
    assert overview(products) == {"1": (False, 8, []), "2": (True, 9, [])}


PRESTASHOP_LIST = "Product ID;Name;Reference;Price (tax excl.);Price (tax incl.);Quantity;Status"
BIGCOMMERCE = "Item,ID,Name,Type,SKU,Options,Inventory Tracking,Current Stock,Price,Is Visible"
LAYOUTS = {
    "bigcommerce": (
        [
            BIGCOMMERCE,
            "Product,1,Cap,physical,cap,,none,0,8,TRUE",
            "Variant,2,,,cap-s,Type=Rectangle|Name=Size|Value=S,,0,,",
            "Image,7,,,,,,,,",
            "Product,2,Cup,physical,cup,,product,0,5,TRUE",
            "Variant,1,,,cup-s,Type=Rectangle|Name=Size|Value=S,,9,,",
            "Product,3,Jug,physical,jug,,none,0,6,FALSE",
        ],
        {"1": (True, 8, ["cap-s"]), "2": (False, 5, ["cup-s"]), "3": (False, 6, [])},
    ),
    "ecwid": (
        [
            "type,product_internal_id,product_name,product_price,product_is_inventory_tracked,"
            "product_quantity,product_is_available,product_variation_option_Size",
            "category,,,,,,,",
            "product,1,Cap,8,true,0,true,",
            "product_option,1,,,,,,",
            "product_variation,1,,9,true,2,,S",
            "product,2,Cup,5,false,0,true,",
            "product,3,Jug,6,true,0,true,",
            "product,4,Pot,7,false,,false,",
        ],
        {"1": (True, 8, ["1:S"]), "2": (True, 5, []), "3": (False, 6, []), "4": (False, 7, [])},
    ),
    "opencart": (
        [
            "product_id,name(en-gb),quantity,model,image_name,price,status",
            "1,Cap,3,m1,a.jpg,8,true",
            "2,Cup,0,m2,,5,true",
            "3,Jug,3,m3,,6,false",
        ],
        {"1": (True, 8, []), "2": (False, 5, []), "3": (False, 6, [])},
    ),
    "prestashop": (
        [
            "Product ID;Active (0/1);Name *;Price tax excluded;Discount amount;Discount percent;"
            "Discount to (yyyy-mm-dd);Quantity;Out of stock action",
            "1;1;Cap;10;;25;0000-00-00;0;1",
            "2;1;Cup;10;3;;2999-01-01;0;2",
            "3;1;Jug;10;3;;2001-01-01;4;2",
        ],
        {"1": (True, 7.5, []), "2": (False, 7, []), "3": (True, 10, [])},
    ),
    "prestashop's list": (
        [PRESTASHOP_LIST, "1;Cap;a;10;12;3;1", "2;Cup;b;5;6;3;0"],
        {"1": (True, 12, []), "2": (False, 6, [])},
    ),
    "shopware 5": (
        [
            "ordernumber;mainnumber;name;price_EK;active;instock;laststock",
            "a;a;Cap;8;1;0;1",
            "a.1;a;Cap;9;1;2;1",
            "b;b;Cup;5;0;2;1",
        ],
        {"a": (True, 9, ["a", "a.1"]), "b": (False, 5, ["b"])},
    ),
    "squarespace": (
        [
            "Product ID [Non Editable],Variant ID [Non Editable],Title,SKU,Option Name 1,"
            "Option Value 1,Price,Sale Price,On Sale,Stock,Visible",
            "p,v1,Cap,s,Size,S,8,0.00,No,0,Yes",
            ",v2,,m,Size,M,9,7,Yes,Unlimited,",
            "q,v3,Cup,c,,,5,4,No,3,No",
        ],
        {"p": (True, 7, ["m", "s"]), "q": (False, 5, [])},
    ),
    "wix": (
        [
            "handleId,fieldType,name,price,surcharge,visible,discountMode,discountValue,inventory,"
            "productOptionName1,productOptionDescription1",
            "p,Product,Cap,10,,true,PERCENT,10,InStock,Color,#ff0000:Red;#0000ff:Blue",
            "p,Variant,,,-2,true,,,0,,Red",
            "p,Variant,,,,false,,,4,,Blue",
            "q,Product,Cup,5,,true,AMOUNT,1,InStock,,",
            "r,Product,Jug,6,,false,PERCENT,0.0,InStock,,",
        ],
        {"p": (False, 9, ["p:Blue", "p:Red"]), "q": (True, 4, []), "r": (False, 6, [])},
    ),
    "a German table": (
        [
            "sku;Bezeichnung;Preis;Bestand;Aktiv",
            "a;Hut;8,50;3;ja",
            "b;Topf;5;3;nein",
            "c;Tee;6;0;ja",
        ],
        {"a": (True, 8.5, []), "b": (False, 5, []), "c": (False, 6, [])},
    ),
    "a table of quantities": (
        ["sku,price,quantity", "a,8,0", "b,5,250 g"],
        {"a": (False, 8, []), "b": (True, 5, [])},
    ),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_drafts_and_sold_out_items_stay_off_sale(name, load):
    lines, expected = LAYOUTS[name]
    assert overview(load(*lines)) == expected


def test_a_surcharge_is_added_before_the_discount(load):
    red = next(one for one in load(*LAYOUTS["wix"][0])["p"].offers if one["color"] == "Red")
    assert (red["price"], red["sale_price"]) == (8, 7.2)


def test_the_variants_of_an_unreadable_product_do_not_pass_to_the_one_above(load):
    good = [f"Product,{n},Cap {n},physical,,,none,0,8,TRUE" for n in range(1, 300)]
    products = load(BIGCOMMERCE, *good, "Product,300,Cup,a,b", "Variant,1,,,cup-s,,,9,,")
    assert (len(products), products["299"].variants) == (299, [])


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([GREEK, *WOO_ROWS], "WooCommerce.*in a language"),
        (
            [
                "ID,Typ,Name,Veröffentlicht,Sichtbarkeit im Katalog,Lieferbar?,Regulärer Preis",
                "1,simple,Hut,1,visible,0,8",
            ],
            "WooCommerce.*--column available=NAME",
        ),
        (["sku,product_online,visibility", "a,1,Einzeln nicht sichtbar"], "export it in English"),
        (["sku,_store,_attribute_set,_type", "a,,Default,simple"], "Magento 1.*Merchant feed"),
        (["Product ID;Nom;Quantité;État;Position", "1;Bol;0;1;1"], "PrestaShop.*not English"),
        ([PRESTASHOP_LIST, "1;Cap;a;10;12;3;0", "2;Cup;b;5;6;0;1"], "Status is 1 for what is sold"),
    ],
    ids=range(6),
)
def test_an_export_that_would_be_misread_is_refused_with_the_cause(lines, cause, load):
    with pytest.raises(UserError, match=cause):
        load(*lines)


SALE = "item_id,price,sale_price,sale_starts,sale_ends,regular_price,currency"


def test_a_sale_is_stored_with_its_dates_in_the_shops_zone(load):
    fields = load(SALE, "a,10,8,25.03.2024,31.03.2024,12,eur", timezone="Europe/Berlin")["a"].own
    assert fields == {
        "item_id": "a",
        "price": 10,
        "sale_price": 8,
        "sale_starts": "2024-03-25T00:00:00+01:00",
        "sale_ends": "2024-03-31T23:59:59.999999+02:00",
        "regular_price": 12,
        "currency": "EUR",
    }


@pytest.mark.parametrize("cell", ["", "0", "10"])
def test_a_later_file_without_the_sale_ends_it(cell, write):
    first = write(f"{SALE}\na,10,8,,2999-01-01,,\n", "first.csv")
    later = write(f"item_id,price,sale_price\na,10,{cell}\n", "later.csv")
    assert stored(first, later)["a"].own == {"item_id": "a", "price": 10}


def test_a_regular_price_with_no_other_is_the_price(load):
    assert overview(load("sku,Regular Price,Sale Price", "a,10,", "b,10,8")) == {
        "a": (True, 10, []),
        "b": (True, 8, []),
    }


@pytest.mark.parametrize(
    ("price", "currency"), [("15.00 USD", "USD"), ("€15", "EUR"), ("$15", None), ("15", None)]
)
def test_a_price_gives_its_currency_where_there_is_no_doubt(price, currency, load):
    assert load("sku,price", f"a,{price}")["a"].own.get("currency") == currency
