"""What an API process served, and heard was shown, in a second or so. It travels as JSON."""

from typing import Annotated, Literal

from pydantic import Field, StrictBool, TypeAdapter
from typing_extensions import TypedDict

FORMAT: Literal[1] = 1
ITEM_SEPARATOR = "\x1f"  # no id holds a control character
LIST_ID = "^[0-9a-f]{24}$"

ListId = Annotated[str, Field(pattern=LIST_ID)]
_Time = Annotated[int, Field(ge=0, lt=2**62)]
_Pseudonym = Annotated[str, Field(pattern="^[0-9a-f]{32}$")]

# A page's client. Batches of format 1 say only whether a page asked.
_Client = StrictBool | int | None

# id, time, placement, arm, client, item ids, visitor, customer. The last two are given only where
# they are needed: in a split test, and to tie a browser to a customer.
Served = tuple[ListId, _Time, str, str | None, _Client, str, _Pseudonym | None, _Pseudonym | None]


class Batch(TypedDict):
    """Adding one twice does no harm, so a sender may retry."""

    format: Literal[1]
    tests: dict[str, str]  # the id of each placement's split test
    served: list[Served]
    shown: list[ListId]


BATCH = TypeAdapter(Batch)
