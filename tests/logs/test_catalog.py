from datetime import date
from decimal import Decimal

import polars as pl
import pytest

from intently.app.reading import Reading
from intently.core.errors import UserError
from intently.offline.ingest.catalog.reading import read_catalog
from intently.offline.ingest.sheet import Account

pytestmark = pytest.mark.quick


def fields(path, **options):
    return [item.model_dump(exclude_unset=True) for item in read_catalog(path, **options)]


def test_cells_become_fields_lists_and_attributes(write):
    text = (
        "Item ID;Title;Category;Price;Available;Aliases;Shoe Size\r\n"
        "007; Mug | grün ;Home | Mugs;8,50;FALSE;m1;042\r\n"
    )
    assert fields(write(text, encoding="cp1252")) == [
        {
            "item_id": "007",
            "title": "Mug | grün",
            "category": ["Home", "Mugs"],
            "price": 8.5,
            "available": False,
            "aliases": ["m1"],
            "shoe_size": "042",
        }
    ]


def test_an_empty_cell_clears_its_field_but_says_nothing_of_stock(write):
    path = write("item_id,brand,price,available,color\na,NULL,,,\n")
    assert fields(path) == [{"item_id": "a", "brand": None, "price": None, "color": None}]


def test_parquet_keeps_its_lists_and_numbers(tmp_path):
    same = {"available": True, "color": ["red", "blue"], "size": 42, "note": "a|b"}
    typed = {"item_id": 7, "price": Decimal("8.50"), "aliases": [1], "since": date(2024, 3, 5)}
    pl.DataFrame([same | typed | {"weight": float("nan")}]).write_parquet(tmp_path / "items")
    read = {"item_id": "7", "price": 8.5, "aliases": ["1"], "since": "2024-03-05", "weight": None}
    assert fields(tmp_path / "items") == [same | read]


@pytest.mark.parametrize(
    ("row", "column"),
    [
        (",Mug,,,", "item_id"),
        ("b,Mug,cheap,,", "price"),
        ("b,Mug,,maybe,", "available"),
        (f"b,Mug,,,ok|{'x' * 257}", "aliases"),
    ],
)
def test_a_bad_cell_is_named_by_line_and_column(row, column, write):
    path = write(f"item_id,title,price,available,aliases\na,,,,\n{row}\n", "catalog.csv")
    with pytest.raises(UserError, match=f"catalog.csv, line 3, column {column}: "):
        fields(path)


def test_columns_are_known_by_their_usual_names(write):
    path = write(
        "Product ID,SKU,EAN,Product Name,Manufacturer,Unit Price,Stock,Tags\n"
        '1,m-1,4006381333931,Mug,Acme,8,0,"tea, gift"\n'
        "2,m-2,4.00638E+12,Cup,Acme,6,3,\n"
    )
    mug, cup = fields(path)
    assert mug == {
        "item_id": "1",
        "aliases": ["m-1", "4006381333931"],
        "title": "Mug",
        "brand": "Acme",
        "price": 8,
        "available": False,
        "tags": ["tea", "gift"],
    }
    assert (cup["aliases"], cup["available"]) == (["m-2"], True)


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("Artikelnr;Bezeichnung\n007;Mug\n", {"item_id": "Artikelnr", "title": "Bezeichnung"}),
        ("Mug,007\n", {"item_id": "2", "title": "1"}),
        ("item_id,title\n007,Mug\n", {"item_id": "Artikelnr", "visitor_id": "Kunde"}),
    ],
)
def test_flags_name_the_other_columns_and_those_for_a_log_do_no_harm(text, columns, write):
    read = fields(write(text), reading=Reading(columns=columns))
    assert read == [{"item_id": "007", "title": "Mug"}]


@pytest.mark.parametrize(
    "text",
    [
        "product_id,sku\np,a\np,b\n",
        "product_id,variant_id\np,a\np,b\n",
        "id,sku,parent_sku\np,shirt,\na,s,shirt\nb,m,shirt\n",
    ],
)
def test_variants_go_under_their_product(text, write):
    groups = {item.item_id: item.group_id for item in read_catalog(write(text))}
    assert (groups["a"], groups["b"]) == ("p", "p")


def test_prose_and_bookkeeping_are_no_attributes(write):
    account = Account()
    path = write(
        "item_id,SEO Description,Updated At,Cost,care,story,color\n"
        f"a,A mug,2024-03-05,2,<p>Rinse</p>,{'word ' * 50},red\n"
    )
    read = fields(path, account=account)
    assert read == [{"item_id": "a", "care": None, "story": None, "color": "red"}]
    assert account.ignored_columns == ["SEO Description", "Updated At", "Cost"]


def test_every_row_is_taken_or_accounted_for(write):
    rows = [f"i{n},Mug,8,true" for n in range(200)]
    rows[9], rows[19] = "i9,Mug,cheap,true", "i19,Mug,8,maybe"
    path = write("\n".join(["item_id,title,price,available", *rows, "i0,Mug,9,", "Total,,99,"]))
    account = Account()
    assert len({item.item_id for item in read_catalog(path, account=account)}) == 198
    assert (account.rows, account.broken) == (202, 2)
    assert [one.split(":")[0] for one in account.broken_examples] == [
        "line 11, column price",
        "line 21, column available",
    ]
    assert account.left_out == {
        "a row of totals": 1,
        "replaced by a later row for the same item": 1,
    }
