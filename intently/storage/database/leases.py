"""Names that one living process holds at a time, on any machine.

A holder counts its lease's `beat` up every second. A lease whose beat has stood still through
`MISSED_BEATS` looks is removed. No clocks are compared, so a wrong one ends no lease, and time in
which the database is down or locked counts against nobody.

A holder that was only paused may act after its lease has gone. So a lease spares work and keeps
files, and what must never happen twice is also checked in the transaction that makes it count.
"""

import os
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

import sqlalchemy as sa

from intently.storage.database.connection import Database, upsert
from intently.storage.database.schema import Name, metadata
from intently.storage.errors import StorageUnavailable

BEAT_SECONDS = 1
MISSED_BEATS = 15
_RETRY_SECONDS = 0.1
# Children inherit it, and with it a process id names one process on one machine.
_FAMILY = os.environ.setdefault("_INTENTLY_FAMILY", secrets.token_hex(8))

leases = sa.Table(
    "leases",
    metadata,
    sa.Column("name", Name, primary_key=True),
    sa.Column("holder", Name, nullable=False),
    sa.Column("beat", sa.BigInteger, nullable=False),
)


class Leases:
    """One holder's leases. They are not re-entrant, and none may be taken inside a transaction."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._holder = f"{_FAMILY}-{os.getpid()}-{secrets.token_hex(4)}"
        self._own: set[str] = set()
        self._turn = threading.Lock()
        self._closed = threading.Event()
        self._heart: threading.Thread | None = None
        self._missed: dict[tuple[str, str, int], int] = {}
        self._next_look = 0.0

    def take(self, name: str) -> bool:
        """Whether it was free. It is then held until `release`, or until this process dies."""
        with self._turn:
            if name in self._own:
                return False
            with self._database.writing() as connection:
                taken = self._beat(connection, name)
            if taken:
                self._own.add(name)
            if not self._heart:
                self._heart = threading.Thread(target=self._keep_beating, daemon=True)
                self._heart.start()
        return taken

    def release(self, name: str) -> None:
        # If the database is down, the lease lapses instead.
        with self._turn, suppress(StorageUnavailable):
            self._own.discard(name)
            with self._database.writing() as connection:
                connection.execute(leases.delete().filter_by(name=name, holder=self._holder))

    def release_for(self, child: int) -> None:
        """Free the leases of a child process that has ended, given its id."""
        theirs = leases.c.holder.startswith(f"{_FAMILY}-{child}-")
        with suppress(StorageUnavailable), self._database.writing() as connection:
            connection.execute(leases.delete().where(theirs))

    @contextmanager
    def hold(self, name: str) -> Iterator[str]:
        """Wait for the lease, and hold it for the block."""
        while not self.take(name):
            self.reap()
            time.sleep(_RETRY_SECONDS)
        try:
            yield name
        finally:
            self.release(name)

    @contextmanager
    def attempt(self, name: str) -> Iterator[bool]:
        """Whether the lease was free. If so, it is held for the block."""
        taken = self.take(name)
        try:
            yield taken
        finally:
            if taken:
                self.release(name)

    def share(self, group: str) -> AbstractContextManager[str]:
        """Hold a lease `group:RANDOM`, so that `held(group)` shows that something is going on."""
        return self.hold(f"{group}:{secrets.token_hex(8)}")

    def held(self, group: str) -> set[str]:
        """The names that anyone holds and that start with `group:`."""
        names = sa.select(leases.c.name).where(leases.c.name.startswith(f"{group}:"))
        with self._database.reading() as connection:
            return set(connection.scalars(names))

    def reap(self) -> None:
        """Remove the leases of holders that have died. Call it at least once a second."""
        if time.monotonic() < self._next_look:
            return
        with self._database.reading() as connection:
            found = [tuple(row) for row in connection.execute(sa.select(leases))]
        looks = {row: self._missed.get(row, -1) + 1 for row in found}
        if any(missed > 1 for missed in looks.values()):
            with self._database.writing() as connection:
                # A trial beat, which waits or fails just as a holder's would.
                self._beat(connection, self._holder)
                connection.execute(leases.delete().filter_by(name=self._holder))
                for (name, holder, beat), missed in looks.items():
                    if missed >= MISSED_BEATS:
                        dead = leases.delete().filter_by(name=name, holder=holder, beat=beat)
                        connection.execute(dead)
        self._missed = looks  # only now, so that a look counts only if a beat was possible
        self._next_look = time.monotonic() + BEAT_SECONDS

    def close(self) -> None:
        self._closed.set()
        for name in list(self._own):
            self.release(name)

    def _keep_beating(self) -> None:
        while not self._closed.wait(BEAT_SECONDS):
            with self._turn, suppress(StorageUnavailable):
                if self._own:
                    with self._database.writing() as connection:
                        for name in sorted(self._own):
                            self._beat(connection, name)

    def _beat(self, connection: sa.Connection, name: str) -> bool:
        """Take or renew a lease, unless another holds it."""
        beat = upsert(connection, leases).values(name=name, holder=self._holder, beat=0)
        beat = beat.on_conflict_do_update(
            index_elements=["name"],
            set_={"beat": leases.c.beat + 1},
            where=leases.c.holder == self._holder,
        )
        return connection.execute(beat.returning(leases.c.beat)).first() is not None
