"""The kinds of value that events, items and queries share: ids, texts and times."""

import re
from datetime import UTC, datetime, timedelta
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, WithJsonSchema

from intently.core.placeholders import is_placeholder

MAX_ID_LENGTH = 256
MAX_VALUE_LENGTH = 1000

# Inside Intently a time is a count of microseconds since 1970, UTC.
SECOND = 1_000_000
MINUTE = 60 * SECOND
DAY = 24 * 60 * MINUTE
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

# Unix time below this is in seconds (up to the year 5138); below a thousand times this, in
# milliseconds; above that, in microseconds.
LARGEST_UNIX_SECONDS = 1e11

_CONTROL = re.compile(r"[\x00-\x1f]")


def to_micros(moment: datetime) -> int:
    return (moment - EPOCH) // timedelta(microseconds=1)


def to_datetime(micros: int) -> datetime:
    return EPOCH + timedelta(microseconds=micros)


def _id(value: object) -> str:
    if type(value) is int:
        value = str(value)
    if not isinstance(value, str):
        raise ValueError("an id is text or a whole number")
    value = value.strip()
    if not 0 < len(value) <= MAX_ID_LENGTH:
        raise ValueError(f"an id has 1 to {MAX_ID_LENGTH} characters")
    if _CONTROL.search(value):
        raise ValueError("an id holds no control characters")
    return value


def _id_or_none(value: object) -> str | None:
    if value is None or (isinstance(value, str | int) and is_placeholder(str(value))):
        return None
    return _id(value)


def _currency(value: object) -> object:
    return (value.strip().upper() or None) if isinstance(value, str) else value


def _from_unix(value: object) -> object:
    if isinstance(value, str) and value.isdecimal():
        value = float(value)
    if isinstance(value, bool) or not isinstance(value, int | float):
        return value
    for unit in (SECOND, 1000, 1):
        if abs(value) * unit < LARGEST_UNIX_SECONDS * SECOND:
            return to_datetime(round(max(value, -1) * unit))
    raise ValueError("Unix time is in seconds, milliseconds or microseconds")


def _zoned(moment: datetime) -> datetime:
    moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    if moment < EPOCH:
        raise ValueError("a time is in 1970 or later")
    return moment


Id = Annotated[
    str,
    BeforeValidator(_id),
    WithJsonSchema({"type": ["string", "integer"], "minLength": 1, "maxLength": MAX_ID_LENGTH}),
]
# Of a person, an order or an event: a placeholder such as 0 or "undefined" counts as no id.
IdOrNone = Annotated[
    str | None,
    BeforeValidator(_id_or_none),
    WithJsonSchema({"type": ["string", "integer", "null"], "maxLength": MAX_ID_LENGTH}),
]
Currency = Annotated[Annotated[str, Field(pattern="^[A-Z]{3}$")] | None, BeforeValidator(_currency)]
Time = Annotated[
    datetime,
    BeforeValidator(_from_unix),
    AfterValidator(_zoned),
    WithJsonSchema({"anyOf": [{"type": "string", "format": "date-time"}, {"type": "number"}]}),
]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
