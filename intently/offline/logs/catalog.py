"""Catalog files, as the items that `CatalogDatabase.put` takes."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl
from pydantic import ValidationError

from intently.app.catalog.item import Item
from intently.app.errors import field_errors
from intently.app.reading import AS_IS, Reading
from intently.offline.logs.account import Account
from intently.offline.logs.cells import NULLS, PLACEHOLDERS, Cells
from intently.offline.logs.columns import Layout
from intently.offline.logs.formats import open_sheet
from intently.offline.logs.sheet import LINE, Sheet
from intently.offline.progress import Report, silent

LAYOUT = Layout("A catalog", tuple(Item.model_fields), ("item_id",))
LIST_SEPARATOR = "|"
_SINGLE_TEXTS = ("title", "url", "image_url")


def read_catalog(
    path: Path, report: Report = silent, reading: Reading = AS_IS, account: Account | None = None
) -> Iterator[Item]:
    """Each item sets the fields that the file has columns for; an empty cell sets None."""
    sheet = open_sheet(path, LAYOUT)
    cells = Cells(sheet)
    for batch in sheet.batches(sheet.columns):
        rows = pl.DataFrame({name: _column(cells, batch.rows[name]) for name in sheet.columns})
        cells.refuse("item_id", rows["item_id"].is_null(), "every item needs it")
        if "title" in rows:
            total = rows["item_id"].str.contains("(?i)^(grand )?totals?$") & rows["title"].is_null()
            cells.refuse("item_id", total, "delete this row of totals, or give the item a title")
        cells.check(batch.rows)
        if account is not None:
            account.rows += len(rows)
        for line, fields in zip(batch.rows[LINE], rows.iter_rows(named=True), strict=True):
            yield _item(sheet, line, fields)
        report(f"Reading {path.name}", batch.done, batch.total)


def _column(cells: Cells, column: pl.Series) -> pl.Series:
    name, dtype = column.name, column.dtype
    if name in ("item_id", "group_id"):
        return cells.ids(column)
    if name == "price":
        return cells.amounts(column)
    if name == "available":
        return cells.text(column, PLACEHOLDERS).str.strip_suffix(".0")
    if name in _SINGLE_TEXTS:
        return cells.text(column, NULLS)
    if isinstance(dtype, pl.List | pl.Array):
        return column
    if name == "aliases":
        return cells.text(column, PLACEHOLDERS)
    if dtype.is_float() or dtype.is_decimal():
        return column.cast(pl.Float64).fill_nan(None)
    return column if dtype.is_integer() or dtype == pl.Boolean else cells.text(column, NULLS)


def _item(sheet: Sheet, line: int, fields: dict[str, Any]) -> Item:
    # A feed with gaps in its stock column must not bring back what is sold out.
    if fields.get("available") is None:
        fields.pop("available", None)
    for name, cell in fields.items():
        if isinstance(cell, list):
            fields[name] = [one for one in cell if one is not None] or None
        elif isinstance(cell, str) and _may_be_list(sheet, name):
            values = [one for part in cell.split(LIST_SEPARATOR) if (one := part.strip())]
            fields[name] = values[0] if len(values) == 1 and name != "aliases" else values or None
    try:
        return Item.model_validate(fields)
    except ValidationError as error:
        found = field_errors(error)[0]
        column = found.field if found.field in fields else found.field.partition("[")[0]
        problem = "write true or false" if column == "available" else found.message
        raise sheet.error(line, column, problem, fields.get(column)) from None


def _may_be_list(sheet: Sheet, name: str) -> bool:
    attribute = name in ("category", "brand") or name not in LAYOUT.fields
    return name == "aliases" or (attribute and not sheet.typed)
