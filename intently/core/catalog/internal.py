"""Which attributes never make two items alike: the shop's own business, and that of its sales."""

import re
from collections.abc import Sequence

from intently.core.catalog.prices import SALE_FIELDS
from intently.core.vocabulary import GrowingVocabulary

_BOOKKEEPING = frozenset({"regular_price", "currency", *SALE_FIELDS})

# A file's headers are lowered, which turns `UnitCost` into `unitcost`. Only these words may be
# joined to a name in that way, so that `costume` is no cost.
_JOINED_BEFORE = "unit|item|product|gross|net|total|average|avg|landed|standard|profit|main"
_JOINED_AFTER = "s|name|id|code|sku|no|number|ref|price|amount|percent|pct|rate|peritem|perunit"


class ComparedAttributes:
    def __init__(self, attributes: GrowingVocabulary, internal_fields: Sequence[str]) -> None:
        self.internal_fields = internal_fields
        self._attributes = attributes
        self._flags: list[bool] = []

    @property
    def flags(self) -> list[bool]:
        """For each attribute, whether items may be compared by it."""
        for row in range(len(self._flags), len(self._attributes)):
            name = self._attributes[row]
            self._flags.append(
                not (name in _BOOKKEEPING or is_internal(name, self.internal_fields))
            )
        return self._flags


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
