"""An item as the shop describes it, and the product that it belongs to."""

from dataclasses import dataclass
from math import isfinite
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from intently.app.fields import Amount, Id

MAX_VALUES = 1000

Fields = dict[str, Any]


def _attribute(value: object) -> object:
    values = value if isinstance(value, list) else [] if value is None else [value]
    if len(values) > MAX_VALUES:
        raise ValueError(f"an attribute has at most {MAX_VALUES} values")
    for one in values:
        if not isinstance(one, str | int | float) or (isinstance(one, float) and not isfinite(one)):
            raise ValueError("an attribute is text, a number, true or false, or a list of those")
    return value


Attribute = Annotated[Any, AfterValidator(_attribute)]


class Item(BaseModel):
    """Something that the shop sells. Any further attribute is a value or a list of values."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Attribute] = Field(init=False)

    item_id: Id
    title: str | None = None
    category: Attribute = None
    brand: Attribute = None
    price: Amount | None = None
    url: str | None = None
    image_url: str | None = None
    available: bool | None = Field(None, description="An item is available unless this is false.")
    group_id: Id | None = Field(None, description="Makes this item a variant of that product.")
    aliases: list[Id] | None = Field(
        None, max_length=MAX_VALUES, description="Other ids by which events name this item."
    )

    @model_validator(mode="after")
    def _no_near_miss(self) -> Self:
        for name in self.model_extra or ():
            if name.lower() in type(self).model_fields:
                raise ValueError(f"write {name} as {name.lower()}")
        return self


@dataclass(frozen=True, slots=True)
class Product:
    """What a list holds: one item, or a group of variants. With neither, it was deleted, or
    only logs tell of it."""

    id: str
    own: Fields | None
    variants: list[Fields]
    logged: Fields  # what logs say of it

    @property
    def is_listed(self) -> bool:
        return self.own is not None or bool(self.variants)

    @property
    def offers(self) -> list[Fields]:
        """The forms in which it is sold. A variant inherits the fields that it does not set."""
        common = self.logged | (self.own or {})
        return [common | variant for variant in self.variants] or ([common] if common else [])

    @property
    def available_offers(self) -> list[Fields]:
        if self.own and not self.own.get("available", True):
            return []
        return [offer for offer in self.offers if offer.get("available", True)]

    @property
    def fields(self) -> Fields:
        """What to show: its own fields, completed from the first variant that can be bought."""
        available = self.available_offers
        shown = (available or self.offers or [{}])[0]
        return shown | (self.own or {}) | {"item_id": self.id, "available": bool(available)}

    def fields_as(self, offer: Fields) -> Fields:
        """What to show where a filter has chosen a variant."""
        title = {"title": self.own["title"]} if self.own and "title" in self.own else {}
        return offer | title | {"item_id": self.id, "available": True}
