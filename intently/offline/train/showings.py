"""How often each item has been listed, from the earnings ledger."""

from collections.abc import Iterable

import numpy as np
import sqlalchemy as sa

from intently.core.kernels import Ints
from intently.storage.database.connection import Database
from intently.storage.database.earnings import lists, reading
from intently.storage.database.list_items import item_hashes

LATEST_LISTS = 200_000
_LISTS_AT_ONCE = 5000  # a list may hold 1,000 candidates


def count_showings(
    database: Database, items: Iterable[str], latest: int = LATEST_LISTS
) -> Ints | None:
    """For each item, how many of the `latest` counted lists held it; None if there are none."""
    hashes, places = np.unique(np.frombuffer(item_hashes(items), np.uint32), return_inverse=True)
    counts, any_lists = np.zeros(len(hashes), np.int64), False
    # `expires` follows the order in which lists were filed and, unlike `time`, has an index.
    query = sa.select(lists.c["items"]).where(lists.c.counted).order_by(lists.c.expires.desc())
    streamed = query.limit(latest).execution_options(yield_per=_LISTS_AT_ONCE)
    with reading(database) as connection:
        for some in connection.scalars(streamed).partitions():
            held, times = np.unique(np.frombuffer(b"".join(some), np.uint32), return_counts=True)
            at = np.searchsorted(hashes, held)
            known = at < np.searchsorted(hashes, held, "right")
            counts[at[known]] += times[known]
            any_lists = True
    return counts[places].astype(np.int32) if any_lists else None
