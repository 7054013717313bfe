"""One table of an earnings report, as CSV."""

import csv
from collections.abc import Sequence
from io import StringIO
from typing import Literal

from intently.app.earnings.figures import Revenue, Sales
from intently.app.earnings.report import Earnings
from intently.core.spreadsheets import cell

By = Literal["placement", "rule", "product", "day"]

_OF_LISTS = "served", "shown", "clicks", "bought", "click_rate", "conversion"
_COLUMNS: dict[By, tuple[str, ...]] = {
    "placement": ("placement", *_OF_LISTS),
    "rule": ("rule", "served", "clicks", "bought", "conversion"),
    "product": ("item_id", "title", "clicks", "bought", "conversion"),
    "day": ("day", *_OF_LISTS),
}
_NAMES = {"placement", "rule", "item_id", "title", "day"}


def to_csv(report: Earnings, by: By) -> bytes:
    """A line for each row and currency, in UTF-8 with the mark by which Excel knows that.

    Only a row's first line has its counts, so that a column of counts can be summed.
    """
    tables: dict[By, Sequence[Sales]] = {
        "placement": report.placements,
        "rule": report.rules,
        "product": report.products,
        "day": report.days,
    }
    columns, out = _COLUMNS[by], StringIO()
    nothing = Revenue(currency=report.currency, revenue=0, refunded=0)
    lines = csv.writer(out)
    lines.writerow([*columns, *Revenue.model_fields])
    for row in tables[by]:
        for further, money in enumerate(row.revenues or [nothing]):
            own = [None if further and one not in _NAMES else getattr(row, one) for one in columns]
            lines.writerow(map(cell, [*own, *money.model_dump().values()]))
    return out.getvalue().encode("utf-8-sig")
