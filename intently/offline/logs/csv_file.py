"""CSV files.

The standard library splits the rows, not polars: it streams in any encoding, knows the line of
each row, and lets a row with too few cells be told from one with empty cells.
"""

import csv
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from io import StringIO, TextIOWrapper
from itertools import chain, islice
from pathlib import Path

import polars as pl
from charset_normalizer import from_bytes

from intently.app.errors import UserError
from intently.offline.logs.columns import Layout
from intently.offline.logs.sheet import BATCH_CELLS, LINE, Batch, Sheet

_SEPARATORS = ",;\t|"
# Strictest first: nearly any bytes are valid Windows-1252.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_HEADER_WITHIN = 20
_BLOCK = 1 << 18


@dataclass(frozen=True, slots=True)
class _Header:
    line: int
    separator: str
    cells: list[str]


def open_csv(path: Path, layout: Layout) -> Sheet:
    encoding = encoding_of(path)
    with open_text(path, encoding) as text:
        header = _header(text.read(_BLOCK), layout)
    layout.check(header.cells, f"{path}, line {header.line}")
    names = layout.names(header.cells)
    while not names[-1]:
        names.pop()

    def batches(columns: Sequence[str]) -> Iterator[Batch]:
        size = path.stat().st_size
        with open_text(path, encoding) as text:
            rows = _rows(path, text, header, len(names))
            step = len(names) + 1
            # One flat list: a list for each row would keep the garbage collector busy.
            while flat := list(chain.from_iterable(islice(rows, BATCH_CELLS // step + 1))):
                *cells, lines = (flat[start::step] for start in range(step))
                series = [pl.Series(name, cells[names.index(name)], pl.String) for name in columns]
                frame = pl.DataFrame([*series, pl.Series(LINE, lines, pl.Int64)])
                yield Batch(frame, os.lseek(text.fileno(), 0, os.SEEK_CUR), size)

    return Sheet(path, list(filter(None, names)), batches, semicolons=header.separator == ";")


def encoding_of(path: Path) -> str:
    """Judged by the first block that is not plain ASCII, which may lie deep in a large log."""
    with path.open("rb") as file:
        while (block := file.read(_BLOCK)) and block.isascii() and b"\0" not in block:
            pass
        # A block must not end inside a character.
        while not block[-2:].isascii() and len(block) < 2 * _BLOCK and (more := file.read(2)):
            block += more
    # The library's ranking is for prose: it took UTF-8 with a few Chinese words for Windows-1252.
    found = from_bytes(block, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
    if not found:
        raise _not_text(path)
    best = min((name for one in found for name in one.could_be_from_charset), key=_ENCODINGS.index)
    return "utf_8_sig" if best == "utf_8" else best


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[TextIOWrapper]:
    try:
        with path.open(encoding=encoding, newline="") as text:
            yield text
    except UnicodeError:
        raise _not_text(path) from None


def _not_text(path: Path) -> UserError:
    return UserError(
        f"{path} is neither Parquet nor text in one of UTF-8, UTF-16 and Windows-1252. "
        "Unpack it, or save it as CSV in UTF-8."
    )


def _header(top: str, layout: Layout) -> _Header:
    """The line, and the separator, that name the most needed columns; a title may come first."""
    found = [_Header(1, ",", [])]
    for number, line in enumerate(islice(StringIO(top, newline=""), _HEADER_WITHIN), 1):
        for separator in _SEPARATORS:
            with suppress(csv.Error):
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
                found.append(_Header(number, separator, cells))
    return min(found, key=lambda header: len(layout.missing(header.cells)))


def _rows(path: Path, text: TextIOWrapper, header: _Header, width: int) -> Iterator[list[object]]:
    """Each row that holds anything: its `width` cells, then the line on which it starts."""
    reader = csv.reader(
        islice(text, header.line, None),
        delimiter=header.separator,
        skipinitialspace=True,
        strict=True,
    )
    line = header.line + 1
    try:
        for row in reader:
            # Files that were joined end to end repeat their header.
            if row != header.cells and "".join(row).strip():
                if len(row) != width and (len(row) < width or "".join(row[width:]).strip()):
                    raise UserError(
                        f"{path}, line {line}: the row has {len(row)} cells and the header names "
                        f"{width} columns. Give it one cell for each column, with double quotes "
                        f"around any that holds {header.separator!r}."
                    )
                yield [*row[:width], line]
            line = header.line + reader.line_num + 1
    except csv.Error as error:
        raise UserError(
            f"{path}, line {line}: {error}. Check the row's quotes: a cell that opens with a "
            "double quote must end with one."
        ) from None
