"""What became of a file's rows. None vanishes without being counted here."""

from collections import Counter
from dataclasses import dataclass, field

_FIELDS = {"link": "url", "availability": "available"}


@dataclass(slots=True)
class Account:
    rows: int = 0  # data rows in the file
    shape: str | None = None  # the export that the file was recognised as
    columns: dict[str, str] = field(default_factory=dict)  # for a field, the column that it is from
    ignored_columns: list[str] = field(default_factory=list)
    # For a catalog's title, price, link and availability, the columns that gave each, if any.
    sources: dict[str, list[str]] = field(default_factory=dict)
    # For a file that is not Unicode: the encoding that it was read in, and a word as it was read.
    encoding: str | None = None
    word: str = ""
    left_out: Counter[str] = field(default_factory=Counter)  # valid rows, by reason
    broken: int = 0
    # The first of those, each as "line 4, column price: ...".
    broken_examples: list[str] = field(default_factory=list)

    def notes(self) -> list[str]:
        """Sentences on how the file was read, so that the user can spot a mistake."""
        notes = []
        if given := [(name, columns) for name, columns in self.sources.items() if columns]:
            parts = (f"{name} from {', '.join(map(repr, columns))}" for name, columns in given)
            notes.append(f"{'; '.join(parts)}.")
        if lacking := [name for name, columns in self.sources.items() if not columns]:
            risk = " New items count as available." * ("availability" in lacking)
            notes.append(
                f"no column for {', '.join(lacking)}.{risk} If the file has one, name it, "
                f"as in --column {_FIELDS.get(lacking[-1], lacking[-1])}=NAME."
            )
        return notes + self.encoding_notes()

    def encoding_notes(self) -> list[str]:
        notes = []
        if self.encoding:
            word = f", which gives {self.word!r}" if self.word else ""
            notes.append(
                f"not Unicode, so it was read as {self.encoding}{word}. "
                "If that is wrong, name its encoding with --encoding."
            )
        return notes
