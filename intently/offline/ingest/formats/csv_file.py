"""CSV and TSV files.

The standard library splits the rows, not polars: it streams in any encoding, knows the line of
each row, and lets a row with too few cells be told from one with empty cells.
"""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from io import StringIO
from itertools import chain, islice
from pathlib import Path
from unicodedata import normalize

import polars as pl

from intently.offline.ingest.columns import HEADER_WITHIN, Header, Layout, find_header
from intently.offline.ingest.formats.text_file import BLOCK, bytes_read, open_text
from intently.offline.ingest.sheet import BATCH_CELLS, LINE, RowBatch, Sheet

_SEPARATORS = ",;\t|"
_OPEN_QUOTE = "check the row's quotes: a cell that opens with a double quote must end with one"
# Product descriptions can hold whole images, which the default of 131,072 characters refuses.
csv.field_size_limit(4_000_000)


def open_csv(path: Path, layout: Layout, encoding: str, short_rows: bool = False) -> Sheet:
    with open_text(path, encoding) as text:
        header = find_header(list(_top(normalize("NFC", text.read(BLOCK)))), layout)
    layout.check(header.cells, f"{path}, line {max(header.line, 1)}")
    places = layout.columns(header.cells)
    width = max(places.values(), default=0) + 1
    least = max(layout.places(header.cells).values(), default=0) + 1 if short_rows else width

    def batches(columns: Sequence[str]) -> Iterator[RowBatch]:
        size, step = path.stat().st_size, width + 1
        with open_text(path, encoding) as text:
            rows = _rows(islice(text, header.line, None), header, least, width)
            while True:
                # One flat list: a list for each row would keep the garbage collector busy.
                flat: list[object] = []
                unreadable = []
                for line, row in islice(rows, BATCH_CELLS // step + 1):
                    if isinstance(row, str):
                        unreadable.append((line, row))
                    else:
                        flat += row
                        flat.append(line)
                if not flat and not unreadable:
                    return
                series = [
                    pl.Series(name, flat[places[name] :: step], pl.String) for name in columns
                ]
                frame = pl.DataFrame([*series, pl.Series(LINE, flat[width::step], pl.Int64)])
                yield RowBatch(frame, bytes_read(text), size, unreadable)

    semicolons = header.separator == ";"
    return Sheet(path, layout, header.cells, batches, semicolons=semicolons, encoding=encoding)


def _top(text: str) -> Iterator[Header]:
    for number, line in enumerate(islice(StringIO(text, newline=""), HEADER_WITHIN), 1):
        for separator in _SEPARATORS:
            with suppress(csv.Error):
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                yield Header(number, cells, separator)


def _rows(
    lines: Iterator[str], header: Header, least: int, width: int
) -> Iterator[tuple[int, list[str] | str]]:
    """Each row that holds anything: its first line, and its `width` cells or its problem."""
    # Files that were joined end to end repeat their header.
    repeated = (header.cells, ["\ufeff" + header.cells[0], *header.cells[1:]])
    for line, row in _split(lines, header):
        if row is None:
            yield line, _OPEN_QUOTE
        elif row in repeated or not "".join(row).strip(" \t\r\n\xa0\x1a"):
            continue
        elif len(row) == width:
            yield line, row
        elif least <= len(row) < width:
            yield line, row + [""] * (width - len(row))
        elif len(row) > width and not "".join(row[len(header.cells) :]).strip():
            yield line, row[:width]
        else:
            yield (
                line,
                f"the row has {len(row)} cells and the table {width} columns: give it one cell "
                f"for each column, with double quotes around any that holds {header.separator!r}",
            )


def _split(lines: Iterator[str], header: Header) -> Iterator[tuple[int, list[str] | None]]:
    """A stray quote costs its own line: the lines that it swallowed are read again."""
    line = header.line + 1
    taken: list[str] = []
    again: Iterator[str] = iter(())

    def remembered() -> Iterator[str]:
        for text in chain(again, lines):
            taken.append(text)
            yield text

    while True:
        try:
            for row in csv.reader(
                remembered(), delimiter=header.separator, skipinitialspace=True, strict=True
            ):
                yield line, row
                line += len(taken)
                taken.clear()
            return
        except csv.Error:
            yield line, _loosely(taken[0], header.separator)
            line += 1
            again = iter([*taken[1:], *again])
            taken.clear()


def _loosely(text: str, separator: str) -> list[str] | None:
    """A line with spaces after a closing quote, or TSV in which a quote is just a character."""
    unpadded = re.sub(rf'" +(?=[{separator}\r\n]|$)', '"', text)
    with suppress(csv.Error):
        return next(csv.reader([unpadded], delimiter=separator, skipinitialspace=True, strict=True))
    return text.rstrip("\r\n").split("\t") if separator == "\t" else None
