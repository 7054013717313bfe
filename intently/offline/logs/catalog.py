"""Catalog files, as the items that `CatalogDatabase.put` takes."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path

import polars as pl
from pydantic import ValidationError

from intently.app.catalog.item import Fields, Item
from intently.app.errors import field_errors
from intently.app.reading import AS_IS, Reading
from intently.offline.logs.account import Account
from intently.offline.logs.catalog_cells import is_readable, rows_of
from intently.offline.logs.catalog_names import (
    EXPORTS,
    MERCHANT,
    SHOPIFY,
    TABLE,
    WOOCOMMERCE,
    Export,
)
from intently.offline.logs.catalog_rows import BrokenRow, LeftOut, Products, Row, letters
from intently.offline.logs.catalog_table import MerchantProducts, TableProducts
from intently.offline.logs.cells import Cells
from intently.offline.logs.columns import Layout
from intently.offline.logs.formats import open_sheet
from intently.offline.logs.sheet import Sheet
from intently.offline.logs.shopify_products import ShopifyProducts
from intently.offline.logs.woocommerce_products import WooCommerceProducts
from intently.offline.logs.xml_feed import is_xml, open_feed
from intently.offline.progress import Report, silent


def _layout(export: Export) -> Layout:
    return Layout("A catalog", tuple(export.names), ("item_id",), export.names)


LAYOUT = _layout(TABLE)


def read_catalog(
    path: Path, report: Report = silent, reading: Reading = AS_IS, account: Account | None = None
) -> Iterator[Item]:
    """Each item sets the fields that the file has columns for; an empty cell sets None.

    `account` is filled once the last item is taken. Too many broken rows may raise only then.
    """
    sheet, export = _open(path, reading)
    products = _products(export, sheet)
    wanted = [name for name in sheet.columns if name in export.names or products.wants(name)]
    columns = _survey(sheet, export, products, wanted)
    sheet.account.shape = export.name
    sheet.account.ignored_columns += [
        sheet.theirs.get(name, name) for name in sheet.columns if name not in columns
    ]
    cells = Cells(sheet)
    given: set[str] = set()
    for batch in sheet.batches(columns):
        made = _make(cells, products, list(rows_of(cells, batch.rows, columns, export)))
        for items, good in zip(made, cells.check(batch.rows), strict=True):
            if good:
                *product, item = items
                yield from (one for one in product if one.item_id not in given)
                if item.item_id in given:
                    sheet.account.left_out["replaced by a later row for the same item"] += 1
                yield item
                given.update(one.item_id for one in items)
        report(f"Reading {path.name}", batch.done, batch.total)
    for field in fields(Account) if account is not None else ():
        setattr(account, field.name, getattr(sheet.account, field.name))


def _open(path: Path, reading: Reading) -> tuple[Sheet, Export]:
    if is_xml(path):
        return open_feed(path, _layout(MERCHANT), reading), MERCHANT
    sheet = open_sheet(path, LAYOUT, reading)
    header = {letters(sheet.theirs.get(name, name)) for name in sheet.columns}
    for export in EXPORTS:
        if all(header.intersection(map(letters, group)) for group in export.marks):
            return open_sheet(path, _layout(export), reading), export
    return sheet, TABLE


def _products(export: Export, sheet: Sheet) -> Products:
    zone = sheet.reading.timezone
    if export is SHOPIFY:
        return ShopifyProducts()
    if export is WOOCOMMERCE:
        return WooCommerceProducts(zone)
    return (MerchantProducts if export is MERCHANT else TableProducts)(zone, sheet.typed)


def _survey(sheet: Sheet, export: Export, products: Products, columns: list[str]) -> list[str]:
    """Show every row to `products`. Returns those of the columns that can be read."""
    cells = Cells(sheet)
    for batch in sheet.scan(columns):
        types = batch.rows.schema
        columns = [name for name in columns if name == "item_id" or is_readable(types[name])]
        for row in rows_of(cells, batch.rows, columns, export):
            if row["item_id"]:
                products.note(row)
    return columns


def _make(cells: Cells, products: Products, rows: list[Row]) -> list[list[Item]]:
    """Each row's items. Where it has none, `cells` is told why."""
    made: list[list[Item]] = [[] for _ in rows]
    broken: defaultdict[tuple[str, str], list[int]] = defaultdict(list)
    left_out: defaultdict[str, list[int]] = defaultdict(list)
    for at, row in enumerate(rows):
        try:
            made[at] = [_item(one) for one in products.items(row)] if row["item_id"] else []
        except BrokenRow as error:
            broken[error.column, error.problem].append(at)
        except LeftOut as reason:
            left_out[str(reason)].append(at)
    places = pl.int_range(len(rows), eager=True)
    for (column, problem), found in broken.items():
        cells.refuse(column, places.is_in(found), problem)
    for why, found in left_out.items():
        cells.leave_out(places.is_in(found), why)
    return made


def _item(given: Fields) -> Item:
    try:
        return Item.model_validate(given)
    except ValidationError as error:
        found = field_errors(error)[0]
        column = found.field if found.field in given else found.field.partition("[")[0]
        raise BrokenRow(column, found.message) from None
