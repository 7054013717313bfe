"""The store in one SQLite file, for a shop that names no Redis.

Calls run on the event loop: they take less time than a hop to a thread would.
"""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from intently.app.fields import now
from intently.app.files import open_database, transaction
from intently.app.store.entries import KEY_BYTES, keep_latest
from intently.app.store.protocol import FORMAT, PROFILE_LIFETIME, Backlog, StoreUnavailable, Write

_SCHEMA = """
CREATE TABLE profiles (owner TEXT PRIMARY KEY, expires INTEGER NOT NULL, entries BLOB NOT NULL);
CREATE INDEX profiles_by_expiry ON profiles (expires);
CREATE TABLE stream (position INTEGER PRIMARY KEY AUTOINCREMENT, record BLOB NOT NULL)
"""
_STREAM = "sqlite"


class SqliteStore:
    def __init__(self, path: Path | None = None, clock: Callable[[], int] = now) -> None:
        """With no path, the store is private and lives in memory."""
        self._db = open_database(path, _SCHEMA, FORMAT)
        self._clock = clock

    async def exchange(
        self, writes: Sequence[Write], owners: Sequence[str] = ()
    ) -> tuple[int, list[bytes]]:
        time = self._clock()
        with self._transaction(write=bool(writes)):
            profiles: dict[str, bytes] = {}
            records = []
            for owner, entry, record in writes:
                profile = profiles.get(owner) or self._read(owner, time)
                if entry[:KEY_BYTES] not in profile:
                    profiles[owner] = profile + entry
                    records.append((record,))
            if records:
                expires = time + PROFILE_LIFETIME
                self._db.executemany("INSERT INTO stream (record) VALUES (?)", records)
                self._db.executemany(
                    "REPLACE INTO profiles VALUES (?, ?, ?)",
                    [(owner, expires, keep_latest(profile)) for owner, profile in profiles.items()],
                )
            return len(records), [self._read(owner, time) for owner in owners]

    async def backlog(self, limit: int) -> Backlog:
        with self._transaction(write=False):
            rows = self._db.execute(
                "SELECT position, record FROM stream ORDER BY position LIMIT ?", (limit,)
            ).fetchall()
        return Backlog([record for _, record in rows], {_STREAM: str(rows[-1][0])} if rows else {})

    async def trim(self, marks: dict[str, str]) -> None:
        with self._transaction(write=True):
            self._db.execute("DELETE FROM stream WHERE position <= ?", (marks.get(_STREAM, 0),))
            self._db.execute("DELETE FROM profiles WHERE expires <= ?", (self._clock(),))

    async def waiting(self) -> int:
        with self._transaction(write=False):
            return int(self._db.execute("SELECT count(*) FROM stream").fetchone()[0])

    async def newest(self, limit: int) -> list[bytes]:
        with self._transaction(write=False):
            query = "SELECT record FROM stream ORDER BY position DESC LIMIT ?"
            return [record for (record,) in self._db.execute(query, (limit,))]

    async def records(self) -> list[bytes]:
        return (await self.backlog(-1)).records

    async def forget(self, owners: Sequence[str]) -> None:
        with self._transaction(write=True):
            self._db.executemany("DELETE FROM profiles WHERE owner = ?", zip(owners))

    async def close(self) -> None:
        self._db.close()

    def _read(self, owner: str, time: int) -> bytes:
        found = self._db.execute(
            "SELECT entries FROM profiles WHERE owner = ? AND expires > ?", (owner, time)
        ).fetchone()
        return bytes(found[0]) if found else b""

    @contextmanager
    def _transaction(self, *, write: bool) -> Iterator[None]:
        try:
            with transaction(self._db, write=write):
                yield
        except sqlite3.OperationalError as error:
            raise StoreUnavailable(f"SQLite: {error}") from error
