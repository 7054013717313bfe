"""The database of lists, clicks and purchases, and the rule that credits one to the other.

The worker files facts in any order. Credit is worked out from them when it is asked for.
"""

import sqlite3
from importlib.resources import files

from filelock import FileLock

from intently.core.fields import DAY
from intently.settings import Settings
from intently.storage.files import open_database

FORMAT = 1
FILE = "earnings.db"
# From a list to its click, and from a click to its purchase.
WINDOW = 7 * DAY

_SCHEMA = files(__package__).joinpath("ledger.sql").read_text()

_BOUNDS = files(__package__).joinpath("ledger_bounds.sql").read_text()

# The ids by which the buyer of the purchase `p` may have been known before.
BUYER = """(
    SELECT p.visitor AS id UNION ALL SELECT p.customer UNION ALL SELECT p.page
    UNION ALL SELECT visitor FROM logins WHERE customer = coalesce(p.customer, p.visitor)
)"""

_IN_TIME = f"c.product = p.product AND c.time BETWEEN p.time - {WINDOW} AND p.time"


def _last_click(whose: str) -> str:
    return f"""(SELECT c.id FROM clicks c WHERE {whose} AND {_IN_TIME}
                ORDER BY c.time DESC, c.id DESC LIMIT 1)"""


# The click that earned the purchase `p`: on the list that it names, or else the buyer's last on
# that product. Another customer's click on a shared computer earns nothing.
CLICK = f"""coalesce(
    (SELECT id FROM clicks c WHERE c.list = p.list AND {_IN_TIME}),
    (SELECT id FROM clicks WHERE id IN (
        SELECT iif(
            p.customer IS NULL,
            {_last_click("c.visitor = buyer.id")},
            {_last_click("c.visitor = buyer.id AND c.customer IS NULL")}
        ) FROM {BUYER} buyer
        UNION ALL SELECT {_last_click("c.customer = coalesce(p.customer, p.visitor)")}
    ) ORDER BY time DESC, id DESC LIMIT 1)
)"""


def open_ledger(settings: Settings) -> sqlite3.Connection:
    ledger = open_database(settings.path(FILE), _SCHEMA, FORMAT)
    with FileLock(settings.path(f"{FILE}.lock")):
        if not ledger.execute("SELECT 1 FROM sqlite_master WHERE name = 'proxies'").fetchall():
            ledger.executescript(f"BEGIN IMMEDIATE; {_BOUNDS}; COMMIT")
    ledger.execute("PRAGMA secure_delete = ON")
    return ledger
