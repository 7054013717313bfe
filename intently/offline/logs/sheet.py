"""A shop's file as batches of rows, whatever its format."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from intently.app.errors import UserError

# Every batch has this column: a row's line in a CSV file, or its number in a Parquet file.
# No column of the shop's can take the name, since theirs hold no spaces.
LINE = "line number"
BATCH_CELLS = 300_000
_SHOWN_LENGTH = 60


@dataclass(frozen=True, slots=True)
class Batch:
    rows: pl.DataFrame
    done: int
    total: int


@dataclass(frozen=True, slots=True)
class Sheet:
    path: Path
    columns: list[str]
    # Reads the given columns from the top of the file.
    batches: Callable[[Sequence[str]], Iterator[Batch]]
    # Parquet cells have types; CSV cells are all text.
    typed: bool = False
    # Such files come from places where 1.234 can be a thousand and more.
    semicolons: bool = False

    def error(self, line: int, column: str, problem: str, cell: object = None) -> UserError:
        place = f"{self.path}, {'row' if self.typed else 'line'} {line}, column {column}"
        if cell in (None, ""):
            return UserError(f"{place}: {problem}.")
        shown = str(cell)[:_SHOWN_LENGTH] + "…" * (len(str(cell)) > _SHOWN_LENGTH)
        return UserError(f"{place}: {problem}; found {shown!r}.")
