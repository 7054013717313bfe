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
from intently.app.errors import check_format
from intently.app.fields import DAY
from intently.offline.earnings.people import People

log = logging.getLogger("intently")

_PRINT_BYTES = 4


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

    lists, members = [], []
    for list_id, at, placement, arm, from_page, items, *named in batch["served"]:
        member = None
        if any(named):
            visitor, customer = (bytes.fromhex(one) if one else None for one in named)
            if not people.hidden(at, visitor, customer):
                people.logged_in(customer, visitor, at)
                if arm and (test := batch["tests"].get(placement)):
                    member = visitor or customer
                    members.append((test, member, arm, at))
        # Counted from now, since after an outage its clicks are still to be archived.
        expires = min(time + WINDOW + DAY, at + kept_for)
        held = prints(items.split(ITEM_SEPARATOR)) if items else b""
        counted, shown = tally(at // DAY, placement, arm), bool(items and not from_page)
        lists.append((bytes.fromhex(list_id), at, expires, counted, held, member, shown))
    ledger.executemany("INSERT OR IGNORE INTO lists VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?7)", lists)
    ledger.executemany(
        """INSERT INTO members VALUES (?1, ?2, ?3, ?4)
           ON CONFLICT DO UPDATE SET time = ?4 WHERE time > ?4""",
        members,
    )
