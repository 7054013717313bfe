"""A batch of a catalog's cells, as rows of ids, amounts, text and lists."""

from collections.abc import Iterator, Sequence

import polars as pl

from intently.offline.logs.catalog_names import OTHER_IDS, SHOPIFY, WOOCOMMERCE, Export
from intently.offline.logs.catalog_rows import Row
from intently.offline.logs.cells import NULLS, PLACEHOLDERS, Cells

_CODES = ("available", "published", "stock", "aliases", "variant_id", *OTHER_IDS)


def rows_of(
    cells: Cells, batch: pl.DataFrame, columns: Sequence[str], export: Export
) -> Iterator[Row]:
    """Notes with `cells` the rules that the rows break."""
    shop = export in (SHOPIFY, WOOCOMMERCE)
    given = {name: _shop_text(cells, batch[name]) if shop else batch[name] for name in columns}
    # A file written for WooCommerce's importer has no ids yet.
    if export is WOOCOMMERCE and "sku" in given:
        given["item_id"] = given["item_id"].fill_null(given["sku"])
    rows = pl.DataFrame({name: _column(cells, given[name]) for name in columns})
    cells.refuse("item_id", rows["item_id"].is_null(), "every item needs it")
    if "title" in rows:
        total = rows["item_id"].str.contains("(?i)^(grand )?totals?$") & rows["title"].is_null()
        cells.leave_out(total, "a row of totals")
    return rows.iter_rows(named=True)


def is_readable(dtype: pl.DataType) -> bool:
    """A value or a list of values. Deeper JSON, such as a list of reviews, is no attribute."""
    return not (dtype.inner if isinstance(dtype, pl.List | pl.Array) else dtype).is_nested()


def _shop_text(cells: Cells, column: pl.Series) -> pl.Series:
    """Both shops put an apostrophe before what a spreadsheet would take for a number or formula."""
    if isinstance(column.dtype, pl.List):
        column = column.cast(pl.List(pl.String)).list.join(", ")
    text = cells.text(column)
    if column.name in _CODES:
        return text.str.strip_prefix("'")
    return text.str.replace(r"^'([-+=@])", "${1}")


def _column(cells: Cells, column: pl.Series) -> pl.Series:
    name, dtype = column.name, column.dtype
    if name in ("item_id", "group_id"):
        return cells.ids(column)
    if name in ("price", "sale_price"):
        return cells.amounts(column)
    if isinstance(dtype, pl.List | pl.Array):
        if name not in _CODES or name == "aliases":
            return column
        column = column.cast(pl.List(pl.String)).list.first()
    if name in _CODES:
        return cells.text(column, PLACEHOLDERS).str.replace(r"^(\d+)\.0$", "${1}")
    if name in ("title", "url", "image_url", "sale_period"):
        return cells.text(column, NULLS)
    if dtype.is_float() or dtype.is_decimal():
        return column.cast(pl.Float64).fill_nan(None)
    return column if dtype.is_integer() or dtype == pl.Boolean else cells.text(column, NULLS)
