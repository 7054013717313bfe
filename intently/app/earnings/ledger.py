"""The database of lists, clicks and purchases, and the rule that credits one to the other.

The worker files facts in any order. Credit is worked out from them when it is asked for.
"""

import sqlite3
from importlib.resources import files

from intently.app.fields import DAY
from intently.app.files import open_database
from intently.app.settings import Settings

FORMAT = 1
FILE = "earnings.db"
# From a list to its click, and from a click to its purchase.
WINDOW = 7 * DAY

_SCHEMA = files(__package__).joinpath("ledger.sql").read_text()

# The ids by which the buyer of the purchase `p` may have been known before.
BUYER = """(
    SELECT p.visitor UNION ALL SELECT p.customer UNION ALL SELECT p.page
    UNION ALL SELECT visitor FROM logins WHERE customer = coalesce(p.customer, p.visitor)
)"""

# The click that earned the purchase `p`: on the list that it names, or else the buyer's last on
# that product. Another customer's click on a shared computer earns nothing.
_IN_TIME = f"c.product = p.product AND c.time BETWEEN p.time - {WINDOW} AND p.time"
CLICK = f"""coalesce(
    (SELECT id FROM clicks c WHERE c.list = p.list AND {_IN_TIME}),
    (SELECT id FROM (
        SELECT id, time, customer FROM clicks c WHERE c.visitor IN {BUYER} AND {_IN_TIME}
        UNION ALL
        SELECT id, time, customer FROM clicks c
        WHERE c.customer = coalesce(p.customer, p.visitor) AND {_IN_TIME}
    ) WHERE coalesce(customer = p.customer, 1) ORDER BY time DESC, id DESC LIMIT 1)
)"""


def open_ledger(settings: Settings) -> sqlite3.Connection:
    ledger = open_database(settings.path(FILE), _SCHEMA, FORMAT)
    ledger.execute("PRAGMA secure_delete = ON")
    return ledger
