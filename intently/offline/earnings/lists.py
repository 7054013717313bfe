"""Batches of served lists, from the inbox into the ledger."""

import json
import logging
import sqlite3
from collections.abc import Iterable
from contextlib import suppress
from functools import cache

from pydantic import ValidationError
from xxhash import xxh32_digest

from intently.app.earnings.batch import BATCH, FORMAT, ITEM_SEPARATOR, Batch
from intently.app.earnings.ledger import WINDOW
from intently.core.clients import MAX_LISTS, MAX_VISITORS
from intently.core.errors import check_format
from intently.core.fields import DAY
from intently.offline.earnings.people import People

log = logging.getLogger("intently")

_PRINT_BYTES = 4
_IS_MEMBER = "SELECT 1 FROM members WHERE test = ? AND member = ?"


def prints(items: Iterable[str]) -> bytes:
    """A short hash of each item: enough to tell whether a list held it."""
    return b"".join(map(xxh32_digest, map(str.encode, items)))


def holds(printed: bytes, names: Iterable[str]) -> bool:
    held = {printed[at : at + _PRINT_BYTES] for at in range(0, len(printed), _PRINT_BYTES)}
    return any(prints([name]) in held for name in names)


def read_batch(body: bytes) -> Batch | None:
    """None if it is damaged. One from a later release is refused, and so waits for that."""
    try:
        return BATCH.validate_json(body)
    except ValidationError:
        with suppress(ValueError, LookupError, TypeError):
            check_format("A batch of served lists", json.loads(body)["format"], FORMAT)
    log.warning("A damaged batch of served lists was dropped.")
    return None


def file_lists(
    ledger: sqlite3.Connection, batch: Batch, people: People, time: int, kept_for: int
) -> None:
    @cache
    def tally(day: int, placement: str, arm: str | None) -> int:
        found = ledger.execute(
            """INSERT INTO tallies (day, placement, test, arm) VALUES (?, ?, ?, ?)
               ON CONFLICT DO UPDATE SET served = served RETURNING id""",
            (day, placement, batch["tests"].get(placement, "") if arm else "", arm or ""),
        )
        return int(found.fetchone()[0])

    lists, members, joined = [], [], set()
    for list_id, at, placement, arm, client, items, *named in batch["served"]:
        counted, member = _within_allowance(ledger, client, "", MAX_LISTS), None
        if any(named):
            visitor, customer = (bytes.fromhex(one) if one else None for one in named)
            if not people.hidden(at, visitor, customer):
                people.logged_in(customer, visitor, at)
                if arm and (test := batch["tests"].get(placement)):
                    joining = test, visitor or customer
                    # A client's further visitors take no part, and neither do their lists.
                    counted = counted and (
                        joining in joined
                        or ledger.execute(_IS_MEMBER, joining).fetchone() is not None
                        or _within_allowance(ledger, client, test, MAX_VISITORS)
                    )
                    if counted:
                        member = visitor or customer
                        joined.add(joining)
                        members.append((test, member, arm, at))
        # Counted from now, since after an outage its clicks are still to be archived.
        expires = min(time + WINDOW + DAY, at + kept_for)
        held = prints(items.split(ITEM_SEPARATOR)) if items else b""
        # A page reports what it shows. A server cannot, so its lists count as shown.
        shown = bool(items and not client)
        row = bytes.fromhex(list_id), at, expires, tally(at // DAY, placement, arm), held, member
        lists.append((*row, shown, shown, counted))
    ledger.executemany("INSERT OR IGNORE INTO lists VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", lists)
    ledger.executemany(
        """INSERT INTO members VALUES (?1, ?2, ?3, ?4)
           ON CONFLICT DO UPDATE SET time = ?4 WHERE time > ?4""",
        members,
    )


def _within_allowance(ledger: sqlite3.Connection, client: int | None, test: str, most: int) -> bool:
    """Use one more of the client's allowance."""
    if client is None or isinstance(client, bool):
        return True
    used = ledger.execute(
        """INSERT INTO allowances VALUES (?1, ?2, 1) ON CONFLICT DO UPDATE SET used = used + 1
           RETURNING used <= ?3 OR ?1 IN proxies""",
        (client, test, most),
    )
    return bool(used.fetchone()[0])
