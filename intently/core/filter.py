"""A filter as it is written: conditions on attributes, and alternatives under `$or`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SerializationInfo,
    SerializerFunctionWrapHandler,
    TypeAdapter,
    ValidatorFunctionWrapHandler,
    WrapSerializer,
    WrapValidator,
    model_validator,
)

from intently.core.fields import MAX_VALUE_LENGTH, Id

MAX_CONDITIONS = 20
MAX_ALTERNATIVES = 10
MAX_VALUES = 1000
MAX_FILTER_TEXT = 250_000
OR = "$or"


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def _listed(given: object) -> object:
    return given if isinstance(given, list) else [given]


Value = Annotated[str, Field(max_length=MAX_VALUE_LENGTH)] | bool | int | float
Values = Annotated[
    list[Value], Field(max_length=MAX_VALUES, fail_fast=True), BeforeValidator(_listed)
]


class Condition(Strict):
    """On one attribute. A value, or a list of values, is short for `{"in": [...]}`."""

    any_of: Values | None = Field(None, alias="in")
    none_of: Values | None = Field(None, alias="not")
    min: float | None = None
    max: float | None = None
    same: bool | None = Field(None, description="As the page's item; false for unlike it.")

    model_config = ConfigDict(serialize_by_alias=True)

    @property
    def has_range(self) -> bool:
        return self.min is not None or self.max is not None

    @property
    def passes_all(self) -> bool:
        return self.any_of is None and self.same is None and not (self.none_of or self.has_range)

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("min is above max")
        if self.same and self.any_of is not None:
            raise ValueError("give `same` or `in`, not both")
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


def _flat(given: object) -> object:
    if isinstance(given, dict) and OR in given:
        raise ValueError(f"an alternative holds no {OR} of its own: list them side by side")
    return given


_Written = Annotated[
    Condition, BeforeValidator(_condition, json_schema_input_type=Condition | Values | Value)
]
_FEW = few_entries(MAX_CONDITIONS, "conditions")
_Alternatives = Annotated[
    list[Annotated[dict[Id, _Written], Field(min_length=1), _FEW, BeforeValidator(_flat)]],
    Field(min_length=1, max_length=MAX_ALTERNATIVES, fail_fast=True),
]
_EITHER: TypeAdapter[dict[str, Any]] = TypeAdapter(dict[str, _Alternatives])


def _read(given: object, read: ValidatorFunctionWrapHandler) -> Any:
    if not (isinstance(given, dict) and OR in given):
        return read(given)
    rest = {name: one for name, one in given.items() if name != OR}
    return read(rest) | _EITHER.validate_python({OR: given[OR]})


def _write(given: Any, write: SerializerFunctionWrapHandler, _: SerializationInfo):  # type: ignore[no-untyped-def]
    if OR not in given:
        return write(given)
    rest = {name: one for name, one in given.items() if name != OR}
    return write(rest) | {OR: [write(one) for one in given[OR]]}


def _within_limits(given: "Filter") -> "Filter":
    found = list(conditions_in(given))
    if len(found) > MAX_CONDITIONS:
        raise ValueError(f"this holds at most {MAX_CONDITIONS} conditions, with those in {OR}")
    lists = (values for _, _, one in found for values in (one.any_of, one.none_of) if values)
    length = sum(len(value) for values in lists for value in values if isinstance(value, str))
    if length > MAX_FILTER_TEXT:
        raise ValueError(f"a filter's values hold at most {MAX_FILTER_TEXT:,} characters in all")
    for path, name, one in found:
        if one.same is not None and name in ("item_id", "available"):
            raise ValueError(f"{path} cannot be compared with the page's item")
    return given


if TYPE_CHECKING:
    Filter = dict[str, Condition | list[dict[str, Condition]]]
else:
    # A union would put its members' names into the path of every error.
    Filter = Annotated[
        dict[Id, _Written],
        Field(max_length=MAX_CONDITIONS),
        WrapValidator(_read, json_schema_input_type=dict[Id, _Written | _Alternatives]),
        _FEW,
        AfterValidator(_within_limits),
        WrapSerializer(_write),
    ]


def conditions_in(given: Filter) -> Iterator[tuple[str, str, Condition]]:
    """Every condition, also in `$or`: its path in the filter, its attribute, and itself."""
    for name, one in given.items():
        if isinstance(one, list):
            for index, alternative in enumerate(one):
                for inner, condition in alternative.items():
                    yield f"{OR}[{index}].{inner}", inner, condition
        else:
            yield name, name, one


def alternatives(given: Filter) -> list[list[tuple[str, Condition]]]:
    """The filter as sets of (attribute, condition), of which one must hold in full."""
    common = [(name, one) for name, one in given.items() if not isinstance(one, list)]
    either = given.get(OR)
    return [[*common, *one.items()] for one in either] if isinstance(either, list) else [common]


def compared_with_page(given: Filter) -> list[str]:
    """The attributes that have a condition with `same`."""
    return [name for _, name, one in conditions_in(given) if one.same is not None]
