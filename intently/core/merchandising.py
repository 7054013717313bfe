"""What a shop can say about its lists, in a request or in its settings: filters, rules, arms."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    field_validator,
    model_validator,
)

from intently.core.fields import MAX_VALUE_LENGTH, Id

MAX_N = 200
MAX_CONDITIONS = 20
MAX_VALUES = 1000
MAX_FILTER_TEXT = 250_000
MAX_LIMITS = 5
MAX_ARMS = 6

BuiltIn = Literal[
    "for_you",
    "similar",
    "bought_together",
    "cart",
    "trending",
    "recently_viewed",
    "buy_again",
    "search",
    "new_arrivals",
]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def _listed(given: object) -> object:
    return given if isinstance(given, list) else [given]


Value = Annotated[str, Field(max_length=MAX_VALUE_LENGTH)] | bool | int | float
Values = Annotated[
    list[Value], Field(max_length=MAX_VALUES, fail_fast=True), BeforeValidator(_listed)
]


class Condition(_Strict):
    """On one attribute. A value, or a list of values, is short for `{"in": [...]}`."""

    any_of: Values | None = Field(None, alias="in")
    none_of: Values | None = Field(None, alias="not")
    min: float | None = None
    max: float | None = None

    model_config = ConfigDict(serialize_by_alias=True)

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("min is above max")
        return self


def _condition(given: object) -> object:
    return given if isinstance(given, dict | Condition) else {"in": _listed(given)}


def few_entries(most: int, what: str) -> BeforeValidator:
    """Refuses a larger dictionary at once, where pydantic would first check every entry."""

    def counted(given: object) -> object:
        if isinstance(given, dict) and len(given) > most:
            raise ValueError(f"this holds at most {most} {what}")
        return given

    return BeforeValidator(counted)


def _little_text(conditions: dict[str, Condition]) -> dict[str, Condition]:
    lists = (
        values for one in conditions.values() for values in (one.any_of, one.none_of) if values
    )
    length = sum(len(value) for values in lists for value in values if isinstance(value, str))
    if length > MAX_FILTER_TEXT:
        raise ValueError(f"a filter's values hold at most {MAX_FILTER_TEXT:,} characters in all")
    return conditions


Filter = Annotated[
    dict[
        Id,
        Annotated[
            Condition,
            BeforeValidator(_condition, json_schema_input_type=Condition | Values | Value),
        ],
    ],
    Field(max_length=MAX_CONDITIONS),
    few_entries(MAX_CONDITIONS, "conditions"),
    AfterValidator(_little_text),
]


class Boost(_Strict):
    filter: Filter
    factor: float = Field(
        ge=0.1, le=10, description="Divides an item's place in the list: 2 moves 10th to 5th."
    )


class Pin(_Strict):
    item_id: Id
    position: int = Field(1, ge=1, le=MAX_N)


class Rules(_Strict):
    boost: list[Boost] = Field([], max_length=10, fail_fast=True)
    pin: list[Pin] = Field([], max_length=50)
    at_most: Annotated[
        dict[Id, Annotated[int, Field(ge=1)]],
        Field(max_length=MAX_LIMITS),
        few_entries(MAX_LIMITS, "attributes"),
    ] = Field({}, description="The most items that share a value of an attribute.")

    def __add__(self, other: "Rules") -> "Rules":
        limits = self.at_most | other.at_most
        return Rules.model_construct(
            boost=self.boost + other.boost,
            pin=self.pin + other.pin,
            at_most={
                name: min(most, self.at_most.get(name, most)) for name, most in limits.items()
            },
        )


class Arm(_Strict):
    """One side of a split test. What it does not set is the placement's."""

    strategy: str | None = None
    options: dict[str, Any] | None = None
    fill: bool | None = None
    weight: int = Field(1, ge=1, le=1000, description="Its part of the visitors.")


class Placement(_Strict):
    """A strip that the operator has named. A request's own fields outrank or add to these."""

    base: BuiltIn = "for_you"
    strategy: str = "auto"
    options: dict[str, Any] | None = None
    fill: bool = Field(True, description="Fill a list that would otherwise be short.")
    explore: bool = Field(True, description="Let `auto` give one place in ten to a new item.")
    n: int | None = Field(None, ge=1, le=MAX_N)
    max_seen: int | None = Field(None, ge=0)
    filter: Filter = {}
    rules: Rules = Rules()
    arms: dict[Id, Arm] = Field({}, description="Splits visitors; the first is the control.")

    @field_validator("arms")
    @classmethod
    def _enough_to_compare(cls, arms: dict[str, Arm]) -> dict[str, Arm]:
        if arms and not 2 <= len(arms) <= MAX_ARMS:
            raise ValueError(f"a split test has 2 to {MAX_ARMS} arms")
        return arms

    def for_arm(self, arm: Arm) -> "Placement":
        # The placement's options are those of its own strategy.
        own = {"options": None} if arm.strategy not in (None, self.strategy) else {}
        return self.model_copy(update=own | arm.model_dump(exclude_none=True, exclude={"weight"}))
