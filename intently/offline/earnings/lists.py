"""Batches of served lists, from the live store into the ledger."""

import json
import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

import sqlalchemy as sa
from pydantic import ValidationError

from intently.app.earnings.batch import FORMAT, ITEM_SEPARATOR, UNKNOWN_CLIENT, Batch, parse_batch
from intently.core.clients import MAX_LISTS, MAX_VISITORS
from intently.core.errors import check_format
from intently.offline.earnings.ledger import (
    Ledger,
    Subtotals,
    add_to_subtotals,
    add_to_tallies,
    chunks,
    execute,
    file_logins,
)
from intently.storage.database.connection import insert_or_update
from intently.storage.database.earnings import RULE, allowances, lists, members, proxies
from intently.storage.database.list_items import item_hashes

log = logging.getLogger("intently")


class _List(NamedTuple):
    id: bytes
    time: int
    placement: str
    test: str
    arm: str
    client: int | None
    items: str
    visitor: bytes | None
    customer: bytes | None
    rules: dict[str, tuple[str, ...]]

    @property
    def member(self) -> bytes | None:
        return (self.visitor or self.customer) if self.test else None


def read_batch(body: bytes) -> Batch | None:
    """None if it is damaged. One from a later release is refused, and waits for an upgrade."""
    try:
        return parse_batch(body)
    except ValidationError:
        with suppress(ValueError, LookupError, TypeError):
            check_format("A batch of served lists", json.loads(body)["format"], FORMAT)
    log.warning("A damaged batch of served lists was dropped.")
    return None


def file_lists(ledger: Ledger, batches: Sequence[Batch]) -> None:
    """A list that is in the ledger already counts nothing, and uses no allowance."""
    served: dict[str, _List] = {}
    for batch in batches:
        for list_id, time, placement, arm, client, items, *named, test, rules in batch["served"]:
            people = [bytes.fromhex(one) if one else None for one in named]
            visitor, customer = (None, None) if ledger.is_erased(time, *people) else people
            about = ledger.dated(time), placement, test, arm or "", client, items
            served[list_id] = _List(bytes.fromhex(list_id), *about, visitor, customer, rules)
    for some in chunks(served.values()):
        known = {row.id for row in ledger.find(lists.c.id, [one.id for one in some])}
        _file(ledger, [one for one in some if one.id not in known])


def _file(ledger: Ledger, new: list[_List]) -> None:
    allowed, rows = _Allowances(ledger, new), []
    counts: dict[int, Counter[str]] = defaultdict(Counter)
    by_rule: Subtotals = defaultdict(Counter)
    joined: dict[tuple[str, bytes], _List] = {}
    for one in new:
        counted = allowed.admit(one)
        member = one.member if counted else None
        if member and one.time <= joined.get((one.test, member), one).time:
            joined[one.test, member] = one
        tally = ledger.tally(one.time, one.placement, one.test, one.arm)
        # A page reports what it shows. A server cannot, so its lists count as shown.
        shown = bool(one.items) and one.client is None
        if counted:
            counts[tally].update(("served", "shown", "reported") if shown else ("served",))
            for rule in {name for names in one.rules.values() for name in names}:
                by_rule[RULE, tally, rule, ""]["served"] += 1
        rows.append(
            {
                "id": one.id,
                "time": one.time,
                "expires": ledger.expiry(one.time),
                "tally": tally,
                "items": item_hashes(one.items.split(ITEM_SEPARATOR)) if one.items else b"",
                "member": member,
                "shown": shown,
                "reported": shown,
                "counted": counted,
                "rules": json.dumps(one.rules) if one.rules else None,
            }
        )
    with ledger.writing() as connection:
        execute(connection, lists.insert(), rows)
        add_to_tallies(connection, counts)
        add_to_subtotals(connection, by_rule)
        allowed.save(connection)
        _file_members(connection, joined.values())
        file_logins(connection, ((one.customer, one.visitor, one.time) for one in new))


def _file_members(connection: sa.Connection, first_lists: Iterable[_List]) -> None:
    rows = [
        {"test": one.test, "member": one.member, "arm": one.arm, "time": one.time}
        for one in first_lists
    ]
    key = list(members.primary_key)
    insert_or_update(connection, key, rows, ["time"], lambda new: new.time < members.c.time)


class _Allowances:
    """What the clients of some lists have used: of lists, and of visitors in each split test."""

    def __init__(self, ledger: Ledger, new: list[_List]) -> None:
        self._clients = clients = {one.client for one in new} - {None, UNKNOWN_CLIENT}
        found = ledger.find(allowances.c.client, clients)
        self._used = Counter({(client, test): used for client, test, used in found})
        self._proxies = {client for (client,) in ledger.find(proxies.c.client, clients)}
        self._members: set[tuple[str, bytes]] = set()
        for test in {one.test for one in new if one.member and one.client in clients}:
            people = {one.member for one in new if one.member and one.test == test}
            known = ledger.find(members.c.member, people, members.c.test == test)
            self._members.update((test, row.member) for row in known)

    def admit(self, one: _List) -> bool:
        """Whether the list counts. A client's further visitors take no part in a split test."""
        if not self._use(one.client, "", MAX_LISTS):
            return False
        if one.member and (one.test, one.member) not in self._members:
            if not self._use(one.client, one.test, MAX_VISITORS):
                return False
            self._members.add((one.test, one.member))
        return True

    def save(self, connection: sa.Connection) -> None:
        rows = [
            {"client": client, "test": test, "used": used}
            for (client, test), used in self._used.items()
        ]
        insert_or_update(connection, list(allowances.primary_key), rows, ["used"])

    def _use(self, client: int | None, test: str, most: int) -> bool:
        if client not in self._clients:
            return True
        self._used[client, test] += 1
        return self._used[client, test] <= most or client in self._proxies
