"""An event, and the key under which it counts once."""

from enum import IntEnum
from random import Random
from typing import Annotated, Any

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationInfo,
    WithJsonSchema,
    field_validator,
)
from xxhash import xxh3_64_intdigest

from intently.app.fields import MAX_VALUE_LENGTH, MINUTE, Amount, Id, Time, to_micros

SESSION_GAP = 30 * MINUTE


class Kind(IntEnum):
    """An event's type. Stores and snapshots hold these numbers: never renumber them."""

    VIEW = 0
    CART = 1
    UNCART = 2
    WISHLIST = 3
    PURCHASE = 4
    NAVIGATE = 5
    SEARCH = 6
    CONTEXT = 7


KINDS = {kind.name.lower(): kind for kind in Kind}
ITEM_TYPES = tuple(name for name, kind in KINDS.items() if kind <= Kind.PURCHASE)

# Every accepted name of a type, in lower case: ours, then GA4's, then Segment's.
TYPE_NAMES = {name: name for name in KINDS} | {
    "view_item": "view",
    "add_to_cart": "cart",
    "remove_from_cart": "uncart",
    "add_to_wishlist": "wishlist",
    "view_item_list": "navigate",
    "view_search_results": "search",
    "product viewed": "view",
    "product added": "cart",
    "product removed": "uncart",
    "product added to wishlist": "wishlist",
    "order completed": "purchase",
    "product list viewed": "navigate",
    "products searched": "search",
}

KEY_SEPARATOR = "\x1f"
_chance = Random()


def digest(text: str) -> int:
    """A 64-bit hash that is the same in every release, signed as Parquet and Spark need."""
    return xxh3_64_intdigest(text.encode()) - 2**63


def _type(name: object) -> str:
    known = TYPE_NAMES.get(name.strip().lower()) if isinstance(name, str) else None
    if known is None:
        raise ValueError(f"use one of {', '.join(KINDS)}")
    return known


Type = Annotated[
    str, BeforeValidator(_type), WithJsonSchema({"type": "string", "examples": list(KINDS)})
]
Value = Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_VALUE_LENGTH)]


class Event(BaseModel):
    """One thing that a visitor did."""

    model_config = ConfigDict(extra="forbid")

    type: Type = Field(description="What happened. GA4's and Segment's names work too.")
    visitor_id: Id = Field(description="One browser or app install.")
    item_id: Id | None = Field(
        None, validate_default=True, description=f"Needed by {', '.join(ITEM_TYPES)}."
    )
    value: Value | None = Field(
        None,
        validate_default=True,
        description="The menu entry (navigate), the query (search) or the preference (context).",
    )
    timestamp: Time | None = Field(None, description="ISO 8601 or Unix time; by default, now.")
    session_id: Id | None = Field(None, description="Without it, 30 idle minutes end a session.")
    event_id: Id | None = Field(None, description="A repeat counts once, so that you can retry.")
    user_id: Id | None = Field(None, description="The customer; the event is kept under this id.")
    order_id: Id | None = Field(None, description="An order's item counts once.")
    recommendation_id: Id | None = Field(None, description="The list that led to this event.")
    price: Amount | None = None
    quantity: Amount | None = None

    @field_validator("item_id", "value")
    @classmethod
    def _names_its_thing(cls, given: str | None, info: ValidationInfo) -> str | None:
        type_ = info.data.get("type")
        if not given and type_ and (type_ in ITEM_TYPES) == (info.field_name == "item_id"):
            raise ValueError(f"a {type_} event needs it")
        return given

    def record(self, time: int, *, from_page: bool = False) -> dict[str, Any]:
        """The event as the archive holds it, with its key; `time` stands in for no timestamp."""
        record = self.model_dump(exclude_none=True)
        record["timestamp"] = to_micros(self.timestamp) if self.timestamp else time
        item = self.item_id or ""
        if self.type == "purchase" and self.order_id:
            if from_page:  # in the archive, it gives way to the shop's own report of the order
                record["hearsay"] = True
            record["key"] = digest(KEY_SEPARATOR.join(("order", self.order_id, item)))
        elif self.event_id:
            parts = "event", self.visitor_id, self.event_id, item
            record["key"] = digest(KEY_SEPARATOR.join(parts))
        else:
            record["key"] = _chance.getrandbits(64) - 2**63
        return record
