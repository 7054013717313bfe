"""What a buyer pays at a given time. Times are microseconds since 1970."""

import re
from datetime import datetime
from functools import lru_cache
from typing import Annotated, Any, NamedTuple

from pydantic import BeforeValidator, PlainSerializer, TypeAdapter, ValidationError

from intently.core.fields import Amount, Time, to_micros

SALE_FIELDS = ("sale_price", "sale_starts", "sale_ends")
PRICE_FIELDS = ("price", "regular_price", *SALE_FIELDS)
FOREVER = 2**62


def _end_of_day(value: object) -> object:
    is_date = isinstance(value, str) and re.fullmatch(r"\d{4}-\d\d-\d\d", value)
    return f"{value}T23:59:59.999999" if is_date else value


SaleStart = Annotated[Time, PlainSerializer(datetime.isoformat, return_type=str)]
SaleEnd = Annotated[SaleStart, BeforeValidator(_end_of_day)]

# Older catalogs hold any value under these names, so a stored one is checked before it is used.
_AMOUNT: TypeAdapter[float] = TypeAdapter(Amount)
_DATES: dict[str, TypeAdapter[datetime]] = {
    "sale_starts": TypeAdapter(SaleStart),
    "sale_ends": TypeAdapter(SaleEnd),
}


class Period(NamedTuple):
    """From `starts` up to, but not including, `ends`."""

    starts: int
    ends: int


def sale_period(offer: dict[str, Any]) -> Period | None:
    """When the offer's sale fields apply. None if it has none, or a date that cannot be read."""
    if offer.keys().isdisjoint(SALE_FIELDS):
        return None
    starts, ends = offer.get("sale_starts"), offer.get("sale_ends")
    try:
        return Period(
            _time("sale_starts", str(starts)) if starts else 0,
            _time("sale_ends", str(ends)) if ends else FOREVER,
        )
    except ValidationError:
        return None


def priced(offer: dict[str, Any], time: int) -> dict[str, Any]:
    """The offer as a buyer meets it at this time: its `price` is what they pay."""
    if (period := sale_period(offer)) is None:
        return offer
    return during_sale(offer) if period.starts <= time < period.ends else outside_sale(offer)


def is_reduced(offer: dict[str, Any]) -> bool:
    """Whether an offer that has been `priced` costs less than its regular price."""
    price, regular = offer.get("price"), _amount(offer.get("regular_price"))
    return price is not None and regular is not None and price < regular


def during_sale(offer: dict[str, Any]) -> dict[str, Any]:
    """The offer at its sale price, with the written price as its `regular_price`."""
    sale, written = _amount(offer.get("sale_price")), offer.get("price")
    if not sale:  # feeds write 0 for no sale
        return offer
    if written is None:
        return offer | {"price": sale}
    return offer | {"price": sale, "regular_price": written} if sale < written else offer


def outside_sale(offer: dict[str, Any]) -> dict[str, Any]:
    """The offer with no trace of its sale, which is the shop's secret until it begins."""
    return {name: value for name, value in offer.items() if name not in SALE_FIELDS}


def inherited(parent: dict[str, Any], variant: dict[str, Any]) -> dict[str, Any]:
    """A variant's fields over its parent's. The parent's sale price and regular price belong to
    the parent's price, so a variant with a price of its own takes neither."""
    offer = parent | variant
    if "price" in variant:
        for name in ("sale_price", "regular_price"):
            if name not in variant:
                offer.pop(name, None)
    return offer


@lru_cache(maxsize=4096)
def _time(field: str, text: str) -> int:
    return to_micros(_DATES[field].validate_python(text))


def _amount(value: object) -> float | None:
    try:
        return None if isinstance(value, bool) else _AMOUNT.validate_python(value or 0)
    except ValidationError:
        return None
