"""An event, and the key under which it counts once."""

import secrets
from enum import IntEnum
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    ValidationInfo,
    WithJsonSchema,
    field_validator,
    model_validator,
)
from pydantic_core import PydanticKnownError
from xxhash import xxh3_64_intdigest

from intently.core.fields import (
    MAX_ID_LENGTH,
    MAX_VALUE_LENGTH,
    MINUTE,
    Amount,
    Currency,
    Id,
    IdOrNone,
    Time,
    to_micros,
)
from intently.core.placeholders import is_placeholder

SESSION_GAP = 30 * MINUTE
# A purchase with no id and no timestamp that comes again within this time is a retry.
RETRY_WINDOW = 5 * MINUTE
# A shorter event id, such as a counter, may be unique only within its visitor.
_UNIQUE_ID_LENGTH = 16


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
# It has no Kind, since no profile or model holds one: it only takes its purchase away.
REFUND = "refund"
TYPES = (*KINDS, REFUND)

# Every accepted name of a type, in lower case: ours, then GA4's, then Segment's.
TYPE_NAMES = {name: name for name in TYPES} | {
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
    "order refunded": REFUND,
    "product list viewed": "navigate",
    "products searched": "search",
}

# The key, in a stored record, that marks an order as client-reported. Its spelling is stored data.
REPORTED = "hearsay"

KEY_SEPARATOR = "\x1f"


def digest(text: str) -> int:
    """A 64-bit hash that is the same in every release, signed as Parquet and Spark need."""
    return xxh3_64_intdigest(text.encode()) - 2**63


def guest_id() -> str:
    """A visitor id that nobody else has."""
    return f"guest:{secrets.token_hex(16)}"


def _type(name: object) -> str:
    known = TYPE_NAMES.get(name.strip().lower()) if isinstance(name, str) else None
    if known is None:
        raise ValueError(f"use one of {', '.join(TYPES)}")
    return known


Type = Annotated[
    str, BeforeValidator(_type), WithJsonSchema({"type": "string", "examples": list(TYPES)})
]
Value = Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_VALUE_LENGTH)]


class Event(BaseModel):
    """One thing that a visitor did."""

    model_config = ConfigDict(extra="forbid")

    type: Type = Field(description="What happened. GA4's and Segment's names work too.")
    visitor_id: Id = Field(
        default_factory=str,
        validate_default=True,
        description="One browser or app install. Needed by every type but refund.",
    )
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
    event_id: IdOrNone = Field(None, description="A repeat counts once, so that you can retry.")
    user_id: IdOrNone = Field(None, description="The customer; the event is kept under this id.")
    order_id: IdOrNone = Field(
        None, validate_default=True, description="An order's item counts once. Needed by refund."
    )
    recommendation_id: IdOrNone = Field(None, description="The list that led to this event.")
    price: Amount | None = None
    quantity: Amount | None = None
    currency: Currency = Field(None, description="Of `price`, such as EUR.")

    @field_validator("visitor_id", mode="before")
    @classmethod
    def _names_its_visitor(cls, given: object, info: ValidationInfo) -> object:
        if given != "":
            return given
        if info.data.get("type") != REFUND:
            raise PydanticKnownError("missing")
        return "guest"  # whoever books a refund may know only the order

    @field_validator("order_id")
    @classmethod
    def _names_its_order(cls, given: str | None, info: ValidationInfo) -> str | None:
        if not given and info.data.get("type") == REFUND:
            raise ValueError("a refund event needs it")
        return given

    @field_validator("quantity")
    @classmethod
    def _counts_an_item(cls, given: float | None, info: ValidationInfo) -> float | None:
        if given is not None and info.data.get("type") == REFUND and not info.data.get("item_id"):
            raise ValueError("give the item_id too, or neither to refund the whole order")
        return given

    @field_validator("item_id", "value")
    @classmethod
    def _names_its_thing(cls, given: str | None, info: ValidationInfo) -> str | None:
        type_ = info.data.get("type")
        if not given and type_ in KINDS and (type_ in ITEM_TYPES) == (info.field_name == "item_id"):
            raise ValueError(f"a {type_} event needs it")
        return given

    @model_validator(mode="after")
    def _guests_stay_apart(self) -> Self:
        if self.visitor_id and is_placeholder(self.visitor_id):
            self.visitor_id = self.user_id or self._guest()
        return self

    def record(self, time: int, client: int | None = None) -> dict[str, Any]:
        """The event as the archive holds it, with its key.

        `time` stands in for a missing timestamp. `client` is given for an event from a page.
        """
        record = self.model_dump(exclude_none=True)
        record["timestamp"] = to_micros(self.timestamp) if self.timestamp else time
        if client is not None:
            record["client"] = client
        item = self.item_id or ""
        if self.type == "purchase" and self.order_id:
            if client is not None:  # the archive drops it if the shop reports the order too
                record[REPORTED] = True
            record["key"] = _key("order", self.order_id, item)
        elif self.type == REFUND:
            units = "" if self.quantity is None else float(self.quantity)
            record["key"] = _key(REFUND, self.order_id, item, units, self.event_id or "")
        elif self.event_id:
            record["key"] = _key("event", self.visitor_id, self.event_id, item)
        elif (key := self.retry_key(time)) is not None:
            record["key"] = key
        else:
            record["key"] = secrets.randbits(64) - 2**63
        return record

    def retry_key(self, time: int) -> int | None:
        """For a purchase with no id and no timestamp: the key that all its repeats have in the
        same fixed RETRY_WINDOW as `time`."""
        if self.type != "purchase" or self.order_id or self.event_id or self.timestamp:
            return None
        quantity = 1.0 if self.quantity is None else float(self.quantity)
        return _key("retry", self.visitor_id, self.item_id, quantity, time // RETRY_WINDOW)

    def _guest(self) -> str:
        """Where it can be, the same for an order's lines and for a retry."""
        if self.order_id:
            return f"order:{self.order_id}"[:MAX_ID_LENGTH]
        if self.event_id and len(self.event_id) >= _UNIQUE_ID_LENGTH:
            return f"guest:{self.event_id}"[:MAX_ID_LENGTH]
        return guest_id()


def _key(*parts: object) -> int:
    return digest(KEY_SEPARATOR.join(map(str, parts)))
