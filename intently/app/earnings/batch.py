"""The lists that an API process served, or was told were shown, in about a second, as JSON."""

from typing import Annotated, Literal

from pydantic import Field, StrictInt, TypeAdapter
from typing_extensions import TypedDict

FORMAT: Literal[2] = 2
ITEM_SEPARATOR = "\x1f"  # no id holds a control character
LIST_ID = "^[0-9a-f]{24}$"

ListId = Annotated[str, Field(pattern=LIST_ID)]
_Time = Annotated[int, Field(ge=0, lt=2**62)]
_Pseudonym = Annotated[str, Field(pattern="^[0-9a-f]{32}$")]

# The client of the page that asked, or None for the shop's server.
_Client = StrictInt | None
UNKNOWN_CLIENT = -2  # a page asked, but there is no client whose allowance it could use

# id, time, placement, arm, client, item ids, visitor, customer. The last two are given only where
# they are needed: in a split test, and to tie a browser to a customer.
Served = tuple[ListId, _Time, str, str | None, _Client, str, _Pseudonym | None, _Pseudonym | None]


class Batch(TypedDict):
    """Adding one twice does no harm, so a sender may retry."""

    format: Literal[2]
    tests: dict[str, str]  # the id of each placement's split test
    served: list[Served]
    shown: list[ListId]


BATCH = TypeAdapter(Batch)
