"""The store in one SQLite file, for a shop that names no Redis.

Calls run on the event loop: they take less time than a hop to a thread would. So SQLite itself
never waits for a lock; the call sleeps, and other requests go on meanwhile.
"""

import asyncio
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from intently.clock import now
from intently.core.events import RETRY_WINDOW, Kind
from intently.core.profile.entries import (
    HEADER,
    KEY_BYTES,
    KIND_AT,
    PROFILE_LIFETIME,
    Write,
    keep_latest,
)
from intently.storage.errors import cause
from intently.storage.files import open_database, transaction
from intently.storage.live.outage import Outage
from intently.storage.live.protocol import FORMAT, SERVED_LIFETIME, Backlog, StoreUnavailable

_SCHEMA = """
CREATE TABLE profiles (owner TEXT PRIMARY KEY, expires INTEGER NOT NULL, entries BLOB NOT NULL);
CREATE INDEX profiles_by_expiry ON profiles (expires);
CREATE TABLE stream (position INTEGER PRIMARY KEY AUTOINCREMENT, record BLOB NOT NULL)
"""
_STREAM = "sqlite"
_SERVED_BYTES = 10**9
_ROWS_AT_ONCE = 2000
# Each may rewrite a whole profile, and other requests wait meanwhile.
_WRITES_AT_ONCE = 25
_LIST_SECONDS, _OTHER_SECONDS, _LONGEST_PAUSE = 0.5, 5, 0.01
_LOCKED = "The store is locked: another process is holding store.db."

Result = TypeVar("Result")


def _is_retry(entry: bytes, earlier: bytes) -> bool:
    return bool(HEADER.unpack_from(entry)[1] - HEADER.unpack_from(earlier)[1] <= RETRY_WINDOW)


class SqliteStore:
    def __init__(self, path: Path | None = None, clock: Callable[[], int] = now) -> None:
        """With no path, the store is private and lives in memory."""
        self._db = open_database(path, _SCHEMA, FORMAT)
        # Without secure_delete, a forgotten profile would stay readable in the file's free pages.
        self._db.executescript("PRAGMA busy_timeout = 0; PRAGMA secure_delete = ON")
        self._db.execute(
            "CREATE TABLE IF NOT EXISTS served "
            "(reach INTEGER PRIMARY KEY AUTOINCREMENT, time INTEGER NOT NULL, batch BLOB NOT NULL)"
        )
        self._clock = clock
        self._outage = Outage()

    async def exchange(
        self, writes: Sequence[Write], owners: Sequence[str] = ()
    ) -> tuple[int, list[bytes]]:
        seconds = _LIST_SECONDS if owners else _OTHER_SECONDS
        accepted = 0
        try:
            for start in range(0, len(writes) or 1, _WRITES_AT_ONCE):
                if start:
                    await asyncio.sleep(0)
                end = start + _WRITES_AT_ONCE
                some = partial(
                    self._exchange, writes[start:end], owners if end >= len(writes) else ()
                )
                new, profiles = await self._run(some, bool(writes), seconds)
                accepted += new
        except StoreUnavailable as error:
            self._outage.failed(error)
            with suppress(sqlite3.DatabaseError):  # reading needs neither the lock nor room
                error.profiles = self._exchange((), owners)[1]
            raise
        if writes:
            self._outage.succeeded()
        return accepted, profiles

    async def backlog(self, limit: int) -> Backlog:
        backlog, position = Backlog([], {}), 0
        query = "SELECT position, record FROM stream WHERE position > ? ORDER BY position LIMIT ?"
        while rows := await self._rows(
            query, position, min(limit - len(backlog.records), _ROWS_AT_ONCE)
        ):
            backlog.records.extend(record for _, record in rows)
            backlog.marks[_STREAM] = str(position := rows[-1][0])
            await asyncio.sleep(0)
        return backlog

    async def add_served(self, batch: bytes) -> None:
        def add() -> None:
            last = self._db.execute("SELECT seq FROM sqlite_sequence WHERE name = 'served'")
            reach, time = (last.fetchone() or (0,))[0] + len(batch), self._clock()
            self._db.execute("INSERT INTO served VALUES (?, ?, ?)", (reach, time, batch))
            self._db.execute(
                "DELETE FROM served WHERE reach <= ? OR time < ?",
                (reach - _SERVED_BYTES, time - SERVED_LIFETIME),
            )

        await self._run(add, True)

    async def served(self, max_bytes: int) -> Backlog:
        rows = await self._rows(
            """SELECT reach, batch FROM served WHERE reach - length(batch) < ? +
               (SELECT reach - length(batch) FROM served ORDER BY reach LIMIT 1) ORDER BY reach""",
            max_bytes,
        )
        return Backlog([batch for _, batch in rows], {"served": str(rows[-1][0])} if rows else {})

    async def trim(self, marks: dict[str, str]) -> None:
        await self._delete("served", "reach", int(marks.get("served", 0)))
        await self._delete("stream", "position", int(marks.get(_STREAM, 0)))
        await self._delete("profiles", "expires", self._clock())

    async def waiting(self) -> int:
        # Positions have no gaps, and counting would read every row.
        ends = "SELECT (SELECT max(position) FROM stream) - (SELECT min(position) FROM stream) + 1"
        return int((await self._rows(ends))[0][0] or 0)

    async def newest(self, limit: int) -> list[bytes]:
        query = "SELECT record FROM stream ORDER BY position DESC LIMIT ?"
        return [record for (record,) in await self._rows(query, limit)]

    async def records(self) -> list[bytes]:
        return (await self.backlog(2**40)).records

    async def forget(self, owners: Sequence[str]) -> None:
        query = "DELETE FROM profiles WHERE owner = ?"
        await self._run(lambda: self._db.executemany(query, zip(owners)), True)

    async def forget_everyone(self) -> None:
        await self._run(lambda: self._db.execute("DELETE FROM profiles"), True)

    async def close(self) -> None:
        self._db.close()

    def _exchange(self, writes: Sequence[Write], owners: Sequence[str]) -> tuple[int, list[bytes]]:
        time = self._clock()
        profiles: dict[str, bytes] = {}
        records, accepted = [], 0
        for owner, entry, record, repeats in writes:
            profile = profiles.get(owner) or self._read(owner, time)
            if repeats and (at := profile.find(repeats)) >= 0 and _is_retry(entry, profile[at:]):
                continue
            if new := entry[:KEY_BYTES] not in profile:
                profiles[owner] = profile + entry
                accepted += 1
            if new or entry[KIND_AT] == Kind.PURCHASE:
                records.append((record,))
        if records:
            expires = time + PROFILE_LIFETIME
            self._db.executemany("INSERT INTO stream (record) VALUES (?)", records)
            self._db.executemany(
                "REPLACE INTO profiles VALUES (?, ?, ?)",
                [(owner, expires, keep_latest(profile)) for owner, profile in profiles.items()],
            )
        return accepted, [self._read(owner, time) for owner in owners]

    def _read(self, owner: str, time: int) -> bytes:
        found = self._db.execute(
            "SELECT entries FROM profiles WHERE owner = ? AND expires > ?", (owner, time)
        ).fetchone()
        return bytes(found[0]) if found else b""

    async def _rows(self, query: str, *values: int) -> list[Any]:
        return await self._run(lambda: self._db.execute(query, values).fetchall(), False)

    async def _delete(self, table: str, column: str, last: int) -> None:
        """A little at a time, so that the API's writes get their turns."""
        some = f"SELECT rowid FROM {table} WHERE {column} <= ? ORDER BY {column} LIMIT ?"
        query = f"DELETE FROM {table} WHERE rowid IN ({some})"
        delete = partial(self._db.execute, query, (last, _ROWS_AT_ONCE))
        while (await self._run(delete, True)).rowcount == _ROWS_AT_ONCE:
            await asyncio.sleep(2 * _LONGEST_PAUSE)

    async def _run(
        self, work: Callable[[], Result], write: bool, seconds: float = _OTHER_SECONDS
    ) -> Result:
        pause = 0.001
        while True:
            try:
                with transaction(self._db, write=write):
                    return work()
            except sqlite3.DatabaseError as error:
                locked = getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY
                if not locked or seconds <= 0:
                    raise StoreUnavailable(_LOCKED if locked else cause(error)) from error
            await asyncio.sleep(pause)
            seconds, pause = seconds - pause, min(2 * pause, _LONGEST_PAUSE)
