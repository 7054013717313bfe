"""A shop's rules: named ones, and those that are written into a placement or a request."""

from datetime import UTC, datetime
from typing import Annotated, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field, ValidationInfo, field_validator

from intently.core.errors import FieldError
from intently.core.fields import Id, to_micros
from intently.core.filter import Filter, Strict, alternatives, compared_with_page, few_entries

MAX_N = 200
MAX_LIMITS = 5

Action = Literal["exclude", "boost", "pin", "reserve", "at_most"]
Status = Literal["active", "scheduled", "ended", "off"]
Factor = Annotated[
    float,
    Field(ge=0.1, le=10, description="Divides an item's place in the list: 2 moves 10th to 5th."),
]
Place = Annotated[int, Field(ge=1, le=MAX_N)]

_KEYS: dict[Action, tuple[str, ...]] = {
    "exclude": ("filter",),
    "boost": ("filter", "factor"),
    "pin": ("item_id", "position"),
    "reserve": ("filter", "places"),
    "at_most": ("attribute", "places"),
}


def _plausible(moment: datetime) -> datetime:
    if not 1970 < moment.year < 3000:
        raise ValueError("a time is in the years 1971 to 2999")
    return moment


def _selective(given: Filter) -> Filter:
    if any(all(condition.passes_all for _, condition in one) for one in alternatives(given)):
        raise ValueError("give a condition with a value: this filter matches every item")
    return given


Moment = Annotated[datetime, AfterValidator(_plausible)]
Selective = Annotated[Filter, AfterValidator(_selective)]


class Rule(Strict):
    """One named rule. Each action takes its own keys, and no other's."""

    action: Action
    filter: Selective | None = Field(None, validate_default=True)
    factor: Factor | None = Field(None, validate_default=True)
    item_id: Id | None = Field(None, validate_default=True)
    position: Place | None = Field(None, validate_default=True, description="By default 1.")
    places: Place | None = Field(None, validate_default=True)
    attribute: Id | None = Field(None, validate_default=True)
    placements: list[Id] | None = Field(
        None, min_length=1, max_length=100, description="Without them it holds everywhere."
    )
    when: Filter | None = Field(None, description="One of the page's items must pass this.")
    starts: Moment | None = Field(None, description="Without a zone, in the shop's.")
    ends: Moment | None = Field(None, description="The first moment at which it no longer holds.")
    enabled: bool = True

    @field_validator("filter", "factor", "item_id", "position", "places", "attribute")
    @classmethod
    def _fits_action(cls, value: object, info: ValidationInfo) -> object:
        if (action := info.data.get("action")) is None:
            return value
        if info.field_name not in _KEYS[action]:
            if value is not None:
                raise ValueError(f"{action} takes only {' and '.join(_KEYS[action])}")
        elif value is None:
            if info.field_name == "position":
                return 1
            raise ValueError(f"{action} needs this")
        return value

    @field_validator("when")
    @classmethod
    def _about_the_page(cls, when: Filter | None) -> Filter | None:
        if when and compared_with_page(when):
            raise ValueError("this is about the page's item, so `same` has no meaning in it")
        return when or None

    @field_validator("ends")
    @classmethod
    def _after_start(cls, ends: datetime | None, info: ValidationInfo) -> datetime | None:
        starts = info.data.get("starts")
        if starts and ends and bool(starts.tzinfo) == bool(ends.tzinfo) and ends <= starts:
            raise ValueError("the end must be after the start")
        return ends

    def zoned(self, timezone: str) -> Self:
        """The rule with absolute times: those without a zone are read in this one.

        A time that the clocks repeat is its first occurrence; one that they skip is an hour later.
        """
        zone = ZoneInfo(timezone)
        starts, ends = (
            one.replace(tzinfo=zone).astimezone(UTC) if one and not one.tzinfo else one
            for one in (self.starts, self.ends)
        )
        if starts and ends and ends <= starts:
            raise FieldError("ends", "the end must be after the start")
        return self.model_copy(update={"starts": starts, "ends": ends})

    @property
    def period(self) -> tuple[int | None, int | None]:
        """Its start and its end, in microseconds. Times that were never `zoned` count as UTC."""
        starts, ends = (
            to_micros(one if one.tzinfo else one.replace(tzinfo=UTC)) if one else None
            for one in (self.starts, self.ends)
        )
        return starts, ends

    def is_in_date(self, time: int) -> bool:
        starts, ends = self.period
        return (starts is None or starts <= time) and (ends is None or time < ends)

    def status(self, time: int) -> Status:
        if not self.enabled:
            return "off"
        if self.is_in_date(time):
            return "active"
        return "scheduled" if time < (self.period[0] or 0) else "ended"


class Exclusion(Strict):
    filter: Selective


class Boost(Strict):
    filter: Filter
    factor: Factor


class Pin(Strict):
    item_id: Id
    position: Place = 1


class Reserve(Strict):
    filter: Selective
    places: Place = Field(description="At least so many of the list's items pass the filter.")


class Rules(Strict):
    """The rules of one placement or request."""

    exclude: list[Exclusion] = Field([], max_length=10, fail_fast=True)
    boost: list[Boost] = Field([], max_length=10, fail_fast=True)
    pin: list[Pin] = Field([], max_length=50)
    reserve: list[Reserve] = Field([], max_length=MAX_LIMITS, fail_fast=True)
    at_most: Annotated[
        dict[Id, Annotated[int, Field(ge=1)]],
        Field(max_length=MAX_LIMITS),
        few_entries(MAX_LIMITS, "attributes"),
    ] = Field({}, description="The most items that share a value of an attribute.")
