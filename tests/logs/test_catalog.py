from datetime import date
from decimal import Decimal

import polars as pl
import pytest

from intently.app.errors import UserError
from intently.offline.logs.catalog import read_catalog


def fields(path):
    return [item.model_dump(exclude_unset=True) for item in read_catalog(path)]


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
        ("Total,,99,,", "item_id"),
        ("b,Mug,$8,,", "price"),
        ("b,Mug,,maybe,", "available"),
        (f"b,Mug,,,ok|{'x' * 257}", "aliases"),
    ],
)
def test_a_bad_cell_is_named_by_line_and_column(row, column, write):
    path = write(f"item_id,title,price,available,aliases\na,,,,\n{row}\n", "catalog.csv")
    with pytest.raises(UserError, match=f"catalog.csv, line 3, column {column}: "):
        fields(path)
