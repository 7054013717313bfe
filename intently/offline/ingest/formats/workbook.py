"""Excel workbooks. The library holds a whole sheet in memory, hence the limits."""

import re
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import fastexcel
import polars as pl

from intently.core.errors import UserError
from intently.offline.ingest.columns import HEADER_WITHIN, Header, Layout, find_header
from intently.offline.ingest.formats.text_file import BLOCK, not_a_table
from intently.offline.ingest.sheet import BATCH_CELLS, LINE, RowBatch, Sheet

MAGIC = b"PK\x03\x04"
MAX_UNPACKED = 500_000_000
MAX_CELLS = 15_000_000
# A row's number on the second sheet is this much more, so that the two can be told apart.
_SHEET = 10_000_000
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})(\d{1,7})"[^>/]*>')


def open_workbook(path: Path, layout: Layout) -> Sheet:
    """The sheet that fits the layout best, and any others with the same header."""
    try:
        _check_size(path)
        book = fastexcel.read_excel(path.read_bytes())
        titles = book.sheet_names
        tables = [_table(book, title) for title in titles]
    except (BadZipFile, zlib.error, RuntimeError, fastexcel.FastExcelError):
        raise UserError(f"{path} is not a whole xlsx workbook. Save it again.") from None
    headers = [find_header(_top(table), layout) for table in tables]
    header = min(headers, key=lambda one: one.fit(layout))
    layout.check(header.cells, f"{path}, sheet {titles[headers.index(header)]!r}")
    places = layout.columns(header.cells)
    same = [n for n, one in enumerate(headers) if layout.columns(one.cells) == places]
    rows = pl.concat(_rows(tables[n], headers[n], places, n * _SHEET) for n in same)

    def batches(columns: Sequence[str]) -> Iterator[RowBatch]:
        done = 0
        for part in rows.select(*columns, LINE).iter_slices(BATCH_CELLS // (len(columns) + 1) + 1):
            done += len(part)
            yield RowBatch(part, done, len(rows))

    def place(line: int) -> str:
        return f"sheet {titles[line // _SHEET]!r}, row {line % _SHEET}"

    return Sheet(path, layout, header.cells, batches, place=place)


def _table(book: fastexcel.ExcelReader, title: str) -> pl.DataFrame:
    return book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string").to_polars()


def _top(table: pl.DataFrame) -> list[Header]:
    rows = table.head(HEADER_WITHIN).fill_null("").rows()
    return [Header(number, list(row)) for number, row in enumerate(rows, 1)]


def _rows(table: pl.DataFrame, header: Header, places: dict[str, int], start: int) -> pl.DataFrame:
    cells = {name: pl.nth(at).fill_null("") for name, at in places.items()}
    filled = pl.any_horizontal(cell.str.strip_chars() != "" for cell in cells.values())
    repeated = pl.all_horizontal(cells[name] == header.cells[at] for name, at in places.items())
    return (
        table.with_columns((pl.int_range(1, pl.len() + 1) + start).alias(LINE))
        .slice(header.line)
        .filter(filled & ~repeated)
        .select(LINE, **cells)
    )


def _check_size(path: Path) -> None:
    with ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise not_a_table(path)
        if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED:
            raise _too_large(path, f"unpacks to more than {MAX_UNPACKED // 10**6} MB")
        cells = 0
        # A stray cell far from the table costs the memory of all the empty ones between.
        for name in archive.namelist():
            height = width = 0
            with archive.open(name) as part:
                rest = b""
                while block := part.read(BLOCK):
                    if found := _FILLED_CELL.findall(rest + block):
                        height = max(height, int(found[-1][1]))
                        width = max(width, *map(_column_number, {column for column, _ in found}))
                    rest = block[-200:]
                    if cells + height * width > MAX_CELLS:
                        raise _too_large(path, f"spans more than {MAX_CELLS:,} cells")
            cells += height * width


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(letters[::-1]))


def _too_large(path: Path, problem: str) -> UserError:
    return UserError(f"{path} {problem}, which is the limit for a workbook. Save it as CSV.")
