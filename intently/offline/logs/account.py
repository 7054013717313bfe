"""What became of a file's rows. None vanishes without being counted here."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass(slots=True)
class Account:
    rows: int = 0  # data rows in the file
    shape: str | None = None  # the export that the file was recognised as
    columns: dict[str, str] = field(default_factory=dict)  # for a field, the column that it is from
    ignored_columns: list[str] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)  # rightly, by reason
    broken: int = 0
    # The first of those, each as "line 4, column price: ...".
    broken_examples: list[str] = field(default_factory=list)
