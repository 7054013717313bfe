"""One round's access to the ledger.

To keep its write transactions short, a round reads and computes between them. That is safe because
only the round that began last can write.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import sqlalchemy as sa

from intently.app.earnings.days import day_of
from intently.clock import now
from intently.core.batched import batched
from intently.core.fields import DAY
from intently.storage.database import state
from intently.storage.database.connection import insert_or_update, upsert
from intently.storage.database.earnings import (
    COUNTS,
    SUBTOTALS,
    WINDOW,
    Credited,
    logins,
    reading,
    subtotals,
    tallies,
)
from intently.storage.database.erasures import read_erasures
from intently.storage.live.protocol import SERVED_LIFETIME
from intently.storage.storage import Storage

# On SQLite, every other writer of the shop waits for a transaction of this size.
ROWS_AT_ONCE = 2000

_T = TypeVar("_T")
Counts = Mapping[int, Counter[str]]  # by tally
Subtotals = dict[tuple[str, int, str, str], Counter[str]]  # by kind, tally, name and currency


class Overtaken(Exception):
    """A later round has begun, as when this worker was paused and lost its lease."""


class Ledger:
    def __init__(self, storage: Storage, time: int) -> None:
        """Begin a round at this trusted time. No earlier round can write any more."""
        self._database, self.time = storage.database, time
        with self._database.writing() as connection:
            state.lock(connection, Credited.NAME)
            self.credited = Credited.load(connection)
            self.credited.latest_time = max(time, self.credited.latest_time)
            self.credited.save(connection)
        self.erasures, self.settings = read_erasures(storage), storage.settings
        retention = (storage.settings.retention_days or 0) * DAY
        self._kept_for = min(SERVED_LIFETIME, retention or SERVED_LIFETIME)
        self.since = max(time - self._kept_for, 0)
        # Dates from here on came from a clock that was ahead. It starts from the latest time of
        # any round, or true dates would be among them while the clock is set back.
        self.future = (max(self.credited.latest_time, now()) // DAY + 2) * DAY
        self._tallies: dict[tuple[int, str, str, str], int] = {}

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        with self._database.writing() as connection:
            if state.lock(connection, Credited.NAME) != self.credited.version:
                raise Overtaken
            yield connection

    def change(self, statement: sa.Update | sa.Delete, *where: sa.ColumnElement[bool]) -> None:
        """Run the statement on the rows that match, in chunks. It must make them match no more."""
        key = list(statement.table.primary_key)
        found = sa.select(*(one.label(f"_{one.name}") for one in key)).where(*where)
        by_key = statement.where(*(one == sa.bindparam(f"_{one.name}") for one in key))
        while rows := [row._asdict() for row in self.read(found.limit(ROWS_AT_ONCE))]:
            with self.writing() as connection:
                connection.execute(by_key, rows)

    def read(self, query: sa.Executable) -> Sequence[Any]:
        with reading(self._database) as connection:
            return connection.execute(query).all()

    def find(self, key: sa.Column[Any], values: Collection[Any], *where: Any) -> Sequence[Any]:
        """The rows with one of these values, of which there are at most a chunk's worth."""
        return self.read(sa.select(key.table).where(key.in_(values), *where)) if values else []

    def tally(self, time: int, placement: str, test: str, arm: str) -> int:
        """The id of this time's tally, which is made if need be. Call it outside a transaction."""
        day = day_of(time, self.settings.timezone)
        if (key := (day, placement, test, arm)) not in self._tallies:
            names = {"day": day, "placement": placement, "test": test, "arm": arm}
            with self.writing() as connection:
                found = connection.scalar(sa.select(tallies.c.id).filter_by(**names))
                made = tallies.insert().values(names).returning(tallies.c.id)
                self._tallies[key] = found or connection.execute(made).scalar_one()
        return self._tallies[key]

    def dated(self, time: int) -> int:
        """The time, or the round's own in place of one that has not come yet."""
        return time if time < self.future else self.time

    def expiry(self, served: int) -> int:
        # Counted from now for a late list, since after an outage its clicks are late too.
        return min(max(self.time, served) + WINDOW + DAY, served + self._kept_for)

    def is_erased(self, time: int, *people: bytes | None) -> bool:
        until = self.erasures.until
        return any(one in until and not until[one] < time < self.future for one in people if one)


def chunks(rows: Iterable[_T]) -> Iterator[list[_T]]:
    return batched(rows, ROWS_AT_ONCE)


def execute(connection: sa.Connection, statement: sa.Executable, rows: Sequence[Any]) -> None:
    """For each of the rows, which may be none."""
    if rows:
        connection.execute(statement, rows)


def add_to_tallies(connection: sa.Connection, counts: Counts) -> None:
    sums = {name: tallies.c[name] + sa.bindparam(f"_{name}") for name in COUNTS}
    rows = [
        {"_id": id_} | {f"_{name}": one[name] for name in COUNTS} for id_, one in counts.items()
    ]
    execute(connection, tallies.update().filter_by(id=sa.bindparam("_id")).values(sums), rows)


def add_to_subtotals(connection: sa.Connection, added: Subtotals) -> None:
    key, insert = [one.name for one in subtotals.primary_key], upsert(connection, subtotals)
    rows = [
        dict(zip(key, names, strict=True)) | {name: one[name] for name in SUBTOTALS}
        for names, one in added.items()
    ]
    sums = {name: subtotals.c[name] + insert.excluded[name] for name in SUBTOTALS}
    execute(connection, insert.on_conflict_do_update(index_elements=key, set_=sums), rows)


def file_logins(
    connection: sa.Connection, seen: Iterable[tuple[bytes | None, bytes | None, int]]
) -> None:
    """Each is a customer, a browser and a time."""
    rows = [
        {"customer": customer, "visitor": visitor, "time": time}
        for customer, visitor, time in seen
        if customer and visitor and customer != visitor
    ]
    key = list(logins.primary_key)
    insert_or_update(connection, key, rows, ["time"], lambda new: new.time > logins.c.time)
