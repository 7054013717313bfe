"""What leaves the ledger: the old, and the erased. Their clicks stay in the nameless tallies."""

import sqlite3
from collections.abc import Mapping

from intently.app.earnings.ledger import CLICK, WINDOW
from intently.core.clients import client_id


def expire(ledger: sqlite3.Connection, time: int, kept_for: int) -> None:
    ledger.execute("DELETE FROM lists WHERE expires <= ?", (time,))
    _close_clicks(ledger, f"time <= {time - kept_for}")
    for table in ("purchases", "logins", "members"):
        ledger.execute(f"DELETE FROM {table} WHERE time <= ?", (time - kept_for,))
    for table in ("allowances", "proxies"):
        ledger.execute(f"DELETE FROM {table} WHERE client < ?", (client_id(time - kept_for),))


def erase(ledger: sqlite3.Connection, until: Mapping[bytes, int]) -> None:
    """One pass over each table, which is why it is made only after new erasures."""
    ledger.execute("CREATE TEMP TABLE erased (person BLOB PRIMARY KEY, until INTEGER)")
    ledger.executemany("INSERT INTO erased VALUES (?, ?)", until.items())

    def hidden(*columns: str) -> str:
        return " OR ".join(
            f"time <= (SELECT until FROM erased WHERE person = {column})" for column in columns
        )

    _close_clicks(ledger, hidden("visitor", "customer"))
    for table in ("lists", "clicks"):
        ledger.execute(f"UPDATE {table} SET member = NULL WHERE {hidden('member')}")
    for table, columns in (
        ("purchases", ("visitor", "customer", "page")),
        ("claims", ("visitor", "customer")),
        ("logins", ("visitor", "customer")),
        ("members", ("member",)),
    ):
        ledger.execute(f"DELETE FROM {table} WHERE {hidden(*columns)}")
    ledger.execute("DROP TABLE erased")


def _close_clicks(ledger: sqlite3.Connection, which: str) -> None:
    """Add these clicks and what they earned to the tallies. Nothing can then count them again."""
    for statement in (
        f"CREATE TEMP TABLE closing AS SELECT * FROM clicks WHERE {which}",
        f"""CREATE TEMP TABLE settled AS SELECT key, amount, {CLICK} AS click FROM purchases p
            WHERE counted AND product IN (SELECT product FROM closing)
                AND time BETWEEN (SELECT min(time) FROM closing)
                    AND (SELECT max(time) FROM closing) + {WINDOW}""",
        "DELETE FROM settled WHERE click IS NULL OR click NOT IN (SELECT id FROM closing)",
        """UPDATE tallies SET clicks = clicks + n, bought = bought + m, revenue = revenue + amount
           FROM (
               SELECT tally, count(DISTINCT id) AS n, count(DISTINCT click) AS m,
                   total(amount) AS amount
               FROM closing LEFT JOIN settled ON click = id
               WHERE counted OR click GROUP BY tally
           ) WHERE id = tally""",
        "UPDATE purchases SET product = NULL WHERE key IN (SELECT key FROM settled)",
        "UPDATE lists SET items = x'' WHERE id IN (SELECT list FROM closing)",
        "DELETE FROM clicks WHERE id IN (SELECT id FROM closing)",
        "DROP TABLE closing",
        "DROP TABLE settled",
    ):
        ledger.execute(statement)
