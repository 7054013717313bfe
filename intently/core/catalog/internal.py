"""Which attributes never make two items alike: internal ones such as cost, and those of a sale."""

import re
from collections.abc import Sequence

from intently.core.catalog.prices import SALE_FIELDS

_BOOKKEEPING = frozenset({"regular_price", "currency", *SALE_FIELDS})

# A file's headers are lowered, which turns `UnitCost` into `unitcost`. Only these words may be
# joined to a name in that way, so that `costume` is no cost.
_JOINED_BEFORE = "unit|item|product|gross|net|total|average|avg|landed|standard|profit|main"
_JOINED_AFTER = "s|name|id|code|sku|no|number|ref|price|amount|percent|pct|rate|peritem|perunit"


def is_compared(attribute: str, internal_fields: Sequence[str]) -> bool:
    """Whether sharing a value of this attribute may make two items alike."""
    return not (attribute in _BOOKKEEPING or is_internal(attribute, internal_fields))


def is_internal(attribute: str, internal_fields: Sequence[str]) -> bool:
    """Whether the attribute's name holds one of these names as whole words, in any case."""
    name = "_".join(_words(attribute))
    return any(
        re.search(
            rf"(^|_)({_JOINED_BEFORE})?{'_?'.join(map(re.escape, words))}({_JOINED_AFTER})?(_|$)",
            name,
        )
        for words in map(_words, internal_fields)
        if words
    )


def _words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.findall(r"[^\W\d_]+|\d+", spaced.casefold())
