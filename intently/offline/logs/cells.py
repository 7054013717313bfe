"""Cells as text, ids and amounts, a batch at a time, by the rules of `app/fields.py`."""

from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from intently.app.errors import UserError
from intently.app.fields import MAX_ID_LENGTH
from intently.offline.logs.sheet import LINE, Sheet

# How databases and data frames write an empty cell. Taken as a user_id, one of these would make
# a single customer of everyone who is not logged in.
NULLS = ["NULL", "\\N"]
PLACEHOLDERS = [*NULLS, "null", "NaN", "nan", "NA", "N/A", "n/a", "#N/A", "None"]


@dataclass(frozen=True, slots=True)
class Rule:
    column: str
    broken: pl.Series
    problem: str


class Cells:
    """Reads one file's batches, in order. Each method notes its rules for `check`."""

    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet
        self._rules: list[Rule] = []
        self._numeric_ids: dict[str, bool] = {}

    def refuse(self, column: str, broken: pl.Series, problem: str) -> None:
        self._rules.append(Rule(column, broken, problem))

    def check(self, rows: pl.DataFrame) -> None:
        """Raise for the first row of this batch that breaks a rule."""
        rules, self._rules = self._rules, []
        broken = [(rule.broken.arg_true()[0], rule) for rule in rules if rule.broken.any()]
        if broken:
            row, rule = min(broken, key=lambda found: found[0])
            cell = rows[row, rule.column] if rule.column in rows else None
            raise self.sheet.error(rows[row, LINE], rule.column, rule.problem, cell)

    def text(self, cells: pl.Series, empty: Iterable[str] = ()) -> pl.Series:
        """Without padding, and null where empty."""
        if cells.dtype.is_nested():
            raise UserError(
                f"{self.sheet.path}, column {cells.name}: it holds {cells.dtype}. "
                "Give it one text or number in each row."
            )
        if cells.dtype.is_float():
            cells = cells.fill_nan(None)
        try:
            text = cells.cast(pl.String).str.strip_chars()
        except pl.exceptions.PolarsError:
            raise UserError(
                f"{self.sheet.path}, column {cells.name}: its {cells.dtype} values are not text. "
                "Export the column as text."
            ) from None
        return text.set(text.is_in(["", *empty]).fill_null(False), None)

    def ids(self, cells: pl.Series) -> pl.Series:
        name, ids = cells.name, self.text(cells, PLACEHOLDERS)
        if ids.null_count() == len(ids):
            return ids
        rounded = ids.str.contains(r"^\d(\.\d+)?[eE]\+\d+$")
        if cells.dtype.is_float():
            exact_below = 2**24 if cells.dtype == pl.Float32 else 2**53
            rounded |= cells.fill_nan(None).abs() >= exact_below
        self.refuse(name, rounded, "this id was rounded as a number: export the column as text")
        # A data frame writes 17850.0 for 17850 once a column has a gap. The first batch decides
        # for the file, so that an id is read the same way in every row.
        if name not in self._numeric_ids:
            self._numeric_ids[name] = ids.str.contains(r"^\d+\.0+$").all()
        if self._numeric_ids[name] or cells.dtype.is_float():
            ids = ids.str.replace(r"^(\d+)\.0+$", "${1}")
        too_long = ids.str.len_chars() > MAX_ID_LENGTH
        self.refuse(name, too_long, f"an id has 1 to {MAX_ID_LENGTH} characters")
        self.refuse(name, ids.str.contains(r"[\x00-\x1f]"), "an id holds no control characters")
        return ids

    def amounts(self, cells: pl.Series) -> pl.Series:
        name, text = cells.name, self.text(cells, PLACEHOLDERS)
        marks = "[.,]" if self.sheet.semicolons else ","
        self.refuse(
            name,
            text.str.contains(rf"^[1-9]\d{{0,2}}{marks}\d{{3}}$"),
            "the mark could stand for thousands or for decimals: write 1234 or 1.2340",
        )
        amounts = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        usable = (amounts.is_finite() & (amounts >= 0)).fill_null(False)
        self.refuse(
            name, text.is_not_null() & ~usable, "write a plain number of 0 or more, such as 1234.5"
        )
        return amounts
