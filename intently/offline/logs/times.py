"""A column of times as microseconds since 1970."""

from datetime import UTC, datetime

import polars as pl
from pydantic import TypeAdapter, ValidationError

from intently.app.fields import LARGEST_UNIX_SECONDS, SECOND, Time, to_micros
from intently.offline.logs.cells import Cells

_ADVICE = "write ISO 8601, such as 2024-03-05T14:30:00Z, or Unix time, from 1970 on"
_TIME: TypeAdapter[Time] = TypeAdapter(Time)
_LATEST = to_micros(datetime.max.replace(tzinfo=UTC))
_USUAL_ISO = r"^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:[0-5]\d(\.\d{1,9})?(Z|[+-]\d\d:\d\d)?$"

# Numbers that spell dates in other ways: a spreadsheet's count of days, 20240305, 202403051430 and
# 20240305143000. As Unix time, each range lies in the 1970s or five centuries ahead.
_OTHER_DATES = [(30_000, 60_000), (1.97e7, 2.1e7), (1.97e11, 2.1e11), (1.97e13, 2.1e13)]


def read_times(cells: Cells, column: pl.Series, *, first_batch: bool) -> pl.Series:
    if column.dtype in (pl.Datetime, pl.Date):
        micros = column.dt.epoch("us")
    else:
        text = cells.text(column)
        if column.dtype.is_float():
            text = text.str.strip_suffix(".0")
        micros = _parse(text)
        if first_batch:
            numbers = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
            if any(numbers.is_between(*span).all(ignore_nulls=False) for span in _OTHER_DATES):
                problem = f"these numbers look like dates, not like Unix time: {_ADVICE}"
                cells.refuse(column.name, numbers.is_not_null(), problem)
    cells.refuse(column.name, ~micros.is_between(0, _LATEST).fill_null(False), _ADVICE)
    return micros


def _parse(text: pl.Series) -> pl.Series:
    """Null where it is no time. The usual spellings are read in bulk, the rest as the API does."""
    cell = pl.col(text.name)
    iso = (
        pl.when(cell.str.contains(_USUAL_ISO))
        .then(cell.str.replace(" ", "T", literal=True).str.strip_suffix("Z"))
        .pipe(lambda t: pl.when(t.str.contains(r"[+-]\d\d:\d\d$")).then(t).otherwise(t + "+00:00"))
        .str.to_datetime("%Y-%m-%dT%H:%M:%S%.f%:z", time_unit="us", strict=False)
        .dt.epoch("us")
    )
    number, largest = cell.cast(pl.Int64, strict=False), int(LARGEST_UNIX_SECONDS)
    unix = pl.coalesce(
        pl.when(number.is_between(0, largest * SECOND // unit - 1)).then(number * unit)
        for unit in (SECOND, 1000, 1)
    )
    micros = text.to_frame().lazy().select(pl.coalesce(iso, unix)).collect().to_series()
    rest = (micros.is_null() & text.is_not_null()).arg_true()
    return micros.scatter(rest, pl.Series(map(_one, text.gather(rest)), dtype=pl.Int64))


def _one(text: str) -> int | None:
    try:
        return to_micros(_TIME.validate_python(text))
    except ValidationError:
        return None
