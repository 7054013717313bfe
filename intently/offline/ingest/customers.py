"""A file of customers: a table with an id column, or one id a line."""

import csv
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from intently.core.errors import UserError
from intently.offline.ingest.cells import Cells
from intently.offline.ingest.columns import Layout
from intently.offline.ingest.events.people import without_placeholders
from intently.offline.ingest.formats.opening import open_sheet
from intently.offline.ingest.formats.text_file import encoding_of, open_text
from intently.offline.ingest.sheet import LINE, RowBatch, Sheet

# Of several, the first is taken: in an export of orders, `id` is the order's.
ID_COLUMNS = ("user_id", "customer_id", "visitor_id", "customer", "user", "id")
_SEPARATORS = ",;\t"
_ADVICE = f"Name the id column one of {', '.join(ID_COLUMNS)}, or give one id a line."


class _NoHeader(UserError):
    pass


class _AnyIdColumn(Layout):
    def missing(self, header: Sequence[str]) -> list[str]:
        # A cell that still holds a separator was split by the wrong one.
        whole = [cell for cell in header if set(cell).isdisjoint(_SEPARATORS)]
        return [] if self.places(whole) else ["id"]

    def check(self, header: Sequence[str], place: str) -> None:
        if self.missing(header):
            raise _NoHeader(f"{place}: there is no id column. {_ADVICE}")
        super().check(header, place)


def read_customers(path: Path) -> list[str]:
    """The ids in the file's order. Rows with none, or with a placeholder, are left out."""
    layout = _AnyIdColumn("A file of customers", ID_COLUMNS, ())
    try:
        sheet = open_sheet(path, layout)
    except _NoHeader:
        if path.suffix == ".parquet":
            raise
        sheet = _plain_list(path, layout)
    column = next(name for name in ID_COLUMNS if name in sheet.columns)
    cells, ids = Cells(sheet), []
    for batch in sheet.batches([column]):
        found = without_placeholders(cells.ids(batch.rows[column]))
        ids += found.filter(cells.check(batch.rows)).drop_nulls().to_list()
    if sheet.account.broken:
        # There is no summary here in which to list a customer who was skipped.
        raise UserError(f"{path}, {sheet.account.broken_examples[0]}")
    return ids


def _plain_list(path: Path, layout: Layout) -> Sheet:
    with open_text(path, encoding_of(path)) as text:
        lines = [line.strip().rstrip(_SEPARATORS) for line in text]
    ids = []
    for number, line in enumerate(lines, 1):
        try:
            rows = [next(csv.reader([line], delimiter=one, strict=True)) for one in _SEPARATORS]
        except csv.Error:
            rows = []
        if not rows or any(len(row) > 1 for row in rows):
            raise UserError(f"{path}, line {number}: this is not a single id. {_ADVICE}")
        ids.append("".join(rows[0]))
    table = pl.DataFrame({"id": pl.Series(ids, dtype=pl.String)}).with_row_index(LINE, 1)
    return Sheet(path, layout, ["id"], lambda _: iter([RowBatch(table, 1, 1)]))
