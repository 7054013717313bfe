"""Which column of a file is which field."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from intently.app.errors import UserError


@dataclass(frozen=True, slots=True)
class Layout:
    """The columns of one kind of file."""

    kind: str
    fields: tuple[str, ...]
    needed: tuple[str, ...]

    def names(self, header: Sequence[str]) -> list[str]:
        """Our name for each column: `Item ID` and `itemId` are `item_id`. No name gives ""."""
        known = {_letters(field): field for field in self.fields}
        return [known.get(_letters(cell), "_".join(cell.lower().split())) for cell in header]

    def missing(self, header: Sequence[str]) -> list[str]:
        names = self.names(header)
        return [field for field in self.needed if field not in names]

    def check(self, header: Sequence[str], place: str) -> None:
        if missing := self.missing(header):
            raise UserError(
                f"{place}: there is no column {', '.join(missing)}. {self.kind} is a CSV or "
                f"Parquet file whose header names at least {', '.join(self.needed)}."
            )
        for name, count in Counter(self.names(header)).items():
            if name and count > 1:
                raise UserError(f"{place}: {count} columns are named {name!r}. Keep one of them.")


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())
