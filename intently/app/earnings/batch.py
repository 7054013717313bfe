"""The lists that an API process served, or was told were shown, in about a second, as JSON."""

from typing import Annotated, Literal

from pydantic import Field, StrictInt, TypeAdapter
from typing_extensions import TypedDict

FORMAT: Literal[3] = 3
ITEM_SEPARATOR = "\x1f"  # no id holds a control character
LIST_ID = "^[0-9a-f]{24}$"

ListId = Annotated[str, Field(pattern=LIST_ID)]
_Time = Annotated[int, Field(ge=0, lt=2**62)]
_Pseudonym = Annotated[str, Field(pattern="^[0-9a-f]{32}$")]

# The client of the page that asked, or None for the shop's server.
_Client = StrictInt | None
UNKNOWN_CLIENT = -2  # a page asked, but there is no client whose allowance it could use

_Person = _Pseudonym | None

# id, time, placement, arm, client, item ids, visitor, customer, the id of the split test or "",
# and the rules that put each item forward. The people are given only where they are needed: in a
# split test, and to tie a browser to a customer.
Row = tuple[
    ListId, _Time, str, str | None, _Client, str, _Person, _Person, str, dict[str, tuple[str, ...]]
]


class Batch(TypedDict):
    """Adding one twice does no harm, so a sender may retry."""

    format: Literal[3]
    served: list[Row]
    shown: list[ListId]


class _Format2(TypedDict):
    """These may wait in a live store when a shop upgrades."""

    format: Literal[2]
    tests: dict[str, str]  # by placement
    served: list[tuple[ListId, _Time, str, str | None, _Client, str, _Person, _Person]]
    shown: list[ListId]


_STORED: TypeAdapter[Batch | _Format2] = TypeAdapter(
    Annotated[Batch | _Format2, Field(discriminator="format")]
)


def parse_batch(body: bytes) -> Batch:
    """Raises a ValidationError if it is damaged, or from a later release."""
    batch = _STORED.validate_json(body)
    if batch["format"] == FORMAT:
        return batch
    tests = batch["tests"]
    rows: list[Row] = [
        (*row, tests.get(row[2], "") if row[3] else "", {}) for row in batch["served"]
    ]
    return Batch(format=FORMAT, served=rows, shown=batch["shown"])
