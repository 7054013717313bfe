"""What each visitor of a split test did after their first list."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from math import ceil

from intently.app.earnings.intervals import Sample
from intently.app.earnings.ledger import BUYER
from intently.app.earnings.verdict import Measure
from intently.core.placements.split import Split

# Amounts are cut to this quantile of the buyers' in all arms, so that a few huge orders do not
# drown a test in noise. With under 100 buyers it is the largest amount, and nothing is cut.
CAP = 0.99

_CLICKERS = """
SELECT m.arm, sum(e.amount) FROM clicks c
CROSS JOIN tallies t ON t.id = c.tally
CROSS JOIN members m ON m.test = t.test AND m.member = c.member AND m.time <= c.time
LEFT JOIN earned e ON e.click = c.id
WHERE t.test = ? AND (c.counted OR e.click) GROUP BY m.member
"""
# A customer may be in the test with several browsers. A purchase counts for one of them: its own
# if it names one, and else the one that joined last.
_BUYERS = f"""
SELECT m.arm, bought.amount FROM (
    SELECT sum(amount) AS amount, coalesce(
        (SELECT member FROM members
         WHERE test = ?1 AND member = coalesce(p.page, p.visitor) AND time <= p.time),
        (SELECT member FROM members
         WHERE test = ?1 AND member IN {BUYER} AND time <= p.time ORDER BY +time DESC LIMIT 1)
    ) AS buyer FROM purchases p WHERE counted GROUP BY buyer
) bought JOIN members m ON m.test = ?1 AND m.member = bought.buyer
"""

Rows = list[tuple[str, float | None]]  # an arm and an amount, for each visitor who did a thing


def samples(ledger: sqlite3.Connection, split: Split) -> dict[str, dict[Measure, Sample]]:
    """It reads the table `earned`, which the report makes."""
    counted = "SELECT arm, count(*) FROM members WHERE test = ? GROUP BY arm"
    visitors = dict(ledger.execute(counted, (split.id,)))
    clickers: Rows = ledger.execute(_CLICKERS, (split.id,)).fetchall()
    buyers: Rows = ledger.execute(_BUYERS, (split.id,)).fetchall()
    values: dict[Measure, dict[str, list[float]]] = {
        "clicked": _by_arm((arm, 1) for arm, _ in clickers),
        "credited": _by_arm(_capped(clickers)),
        "ordered": _by_arm((arm, 1) for arm, _ in buyers),
        "spent": _by_arm(_capped(buyers)),
    }
    return {
        arm: {name: Sample(visitors.get(arm, 0), found[arm]) for name, found in values.items()}
        for arm in split.arms
    }


def _capped(rows: Rows) -> list[tuple[str, float]]:
    amounts = sorted(amount for _, amount in rows if amount)
    cap = amounts[ceil(CAP * len(amounts)) - 1] if amounts else 0
    return [(arm, min(amount, cap)) for arm, amount in rows if amount]


def _by_arm(rows: Iterable[tuple[str, float]]) -> dict[str, list[float]]:
    grouped = defaultdict(list)
    for arm, value in rows:
        grouped[arm].append(value)
    return grouped
