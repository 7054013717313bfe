"""The ledger's days: dates on the shop's calendar, counted from 1 January 1970."""

from datetime import date, timedelta
from zoneinfo import ZoneInfo

from intently.core.fields import to_datetime

_FIRST = date(1970, 1, 1)


def day_of(time: int, timezone: str) -> int:
    """The day on which this instant falls in the shop's time zone."""
    return to_day(to_datetime(time).astimezone(ZoneInfo(timezone)).date())


def to_day(given: date) -> int:
    return (given - _FIRST).days


def to_date(day: int) -> date:
    return _FIRST + timedelta(days=day)
