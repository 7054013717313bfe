"""Where a table starts: a title may come first, and there may be no header at all."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from intently.offline.ingest.columns import Layout

HEADER_WITHIN = 30


@dataclass(frozen=True, slots=True)
class Header:
    line: int  # the rows start after it
    cells: list[str]
    separator: str = ","

    def fit(self, layout: Layout) -> tuple[int, int, int]:
        """A sort key: the smallest is the likeliest header."""
        width = sum(1 for cell in self.cells if cell.strip())
        return len(layout.missing(self.cells)), -len(layout.places(self.cells)), -width


def find_header(top: Sequence[Header], layout: Layout) -> Header:
    """Choose among the first rows. `top` has each of them once for each possible separator."""
    best = min(top, key=lambda row: row.fit(layout), default=Header(1, [""]))
    by_name = replace(layout, chosen={k: v for k, v in layout.chosen.items() if not v.isdecimal()})
    if not layout.numbers() or not by_name.missing(best.cells):
        return best
    # Columns given by number fit any row that is wide enough, so take the first such row.
    rows = [row for row in top if row.separator == best.separator and _fills(row, best)]
    if not rows or _names_columns(rows, by_name):
        return rows[0] if rows else best
    names = [f"column {number}" for number in range(1, len(rows[0].cells) + 1)]
    return Header(rows[0].line - 1, names, best.separator)


def _fills(row: Header, widest: Header) -> bool:
    filled = [sum(1 for cell in one.cells if cell.strip()) for one in (row, widest)]
    return filled[0] >= min(2, filled[1]) > 0


def _names_columns(rows: Sequence[Header], by_name: Layout) -> bool:
    numeric = [any(re.match(r"\W*\d|.*\d{4}", cell) for cell in row.cells) for row in rows]
    return not numeric[0] and (all(numeric[1:] or [False]) or bool(by_name.places(rows[0].cells)))
