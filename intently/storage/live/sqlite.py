"""The store in one SQLite file, for a shop that names no Redis."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from sqlite3 import Connection, DatabaseError
from typing import Any

from intently.clock import now
from intently.core.events import RETRY_WINDOW, Kind
from intently.core.fields import DAY
from intently.core.profile.entries import (
    HEADER,
    KEY_BYTES,
    KIND_AT,
    PROFILE_LIFETIME,
    Write,
    keep_latest,
)
from intently.storage.database.connection import checkpoint
from intently.storage.errors import StorageUnavailable, cause
from intently.storage.live.protocol import (
    SERVED_LIFETIME,
    Backlog,
    Mark,
    Outage,
    Store,
    StoreUnavailable,
    other_shop,
)
from intently.storage.live.sqlite_file import Result, SqliteFile, SqliteMemory, Work

_SCHEMA = """
CREATE TABLE IF NOT EXISTS profiles
    (owner TEXT PRIMARY KEY, expires INTEGER NOT NULL, entries BLOB NOT NULL);
CREATE INDEX IF NOT EXISTS profiles_by_expiry ON profiles (expires);
CREATE TABLE IF NOT EXISTS stream
    (position INTEGER PRIMARY KEY AUTOINCREMENT, record BLOB NOT NULL);
-- `reach` is the size of this batch and all before it, which orders them and bounds the table.
CREATE TABLE IF NOT EXISTS served
    (reach INTEGER PRIMARY KEY AUTOINCREMENT, time INTEGER NOT NULL, batch BLOB NOT NULL);
CREATE INDEX IF NOT EXISTS served_by_time ON served (time);
-- One row: the mark, the last time that was believed, and the time to which the clock then jumped.
CREATE TABLE IF NOT EXISTS shop (id TEXT NOT NULL, believed INTEGER NOT NULL, jumped INTEGER);
"""
SERVED_BYTES = 10**9
_ROWS_AT_ONCE = 2000
# Each may rewrite a whole profile, and other requests' writes wait meanwhile.
_WRITES_AT_ONCE = 25
_LIST_SECONDS, _OTHER_SECONDS = 0.5, 5

_OTHER_SHOP = (
    "store.db in the data folder is another shop's: it was made with another database. "
    "Check --data and database_url. To move a shop, back it up and restore it."
)


class SqliteStore(Store):
    def __init__(
        self,
        path: Path | None = None,
        mark: Mark = Mark(""),  # noqa: B008 (a tuple cannot change)
        *,
        patient: bool = False,
        served_lifetime: int = SERVED_LIFETIME,
        clock: Callable[[], int] = now,
    ) -> None:
        """With no path, the store is private and lives in memory."""
        self._path, self._shop_id, self._patient = path, mark.shop_id, patient
        self._served_lifetime, self._clock = served_lifetime, clock
        self._outage = Outage()
        try:
            self._db = SqliteFile(path, self._set_up) if path else SqliteMemory(self._set_up)
        except DatabaseError as error:
            raise StorageUnavailable(cause(error)) from error

    async def exchange(
        self, writes: Sequence[Write], owners: Sequence[str] = ()
    ) -> tuple[int, list[bytes]]:
        seconds = _LIST_SECONDS if owners and not self._patient else _OTHER_SECONDS
        accepted, read = 0, partial(_profiles, owners, self._clock())
        try:
            if not writes:
                return 0, self._read(read)
            for start in range(0, len(writes), _WRITES_AT_ONCE):
                some = partial(self._add, writes[start : start + _WRITES_AT_ONCE], read)
                new, profiles = await self._write(some, seconds)
                accepted += new
        except StoreUnavailable as error:
            self._outage.failed(error)
            with suppress(StoreUnavailable):  # reading needs neither the lock nor room
                # A new error, since the writes of one commit share theirs.
                error = type(error)(str(error), self._read(read))
            raise error from None
        self._outage.succeeded()
        return accepted, profiles

    async def backlog(self, limit: int) -> Backlog:
        backlog, position = Backlog([], {}), 0
        query = "SELECT position, record FROM stream WHERE position > ? ORDER BY position LIMIT ?"
        while rows := self._rows(query, position, min(limit - len(backlog.records), _ROWS_AT_ONCE)):
            backlog.records.extend(record for _, record in rows)
            backlog.marks["stream"] = str(position := rows[-1][0])
            await asyncio.sleep(0)
        return backlog

    async def add_served(self, batch: bytes) -> None:
        def add(db: Connection, time: int) -> None:
            last = db.execute("SELECT seq FROM sqlite_sequence WHERE name = 'served'").fetchone()
            reach = (last[0] if last else 0) + len(batch)
            db.execute("INSERT INTO served VALUES (?, ?, ?)", (reach, time, batch))
            db.execute("DELETE FROM served WHERE reach <= ?", (reach - SERVED_BYTES,))
            db.execute("DELETE FROM served WHERE time < ?", (time - self._served_lifetime,))

        await self._write(add)

    async def served(self, max_bytes: int) -> Backlog:
        backlog, position = Backlog([], {}), 0
        query = "SELECT reach, batch FROM served WHERE reach > ? ORDER BY reach LIMIT 1"
        while max_bytes > 0 and (rows := self._rows(query, position)):
            position, batch = rows[0]
            backlog.records.append(batch)
            backlog.marks["served"] = str(position)
            max_bytes -= len(batch)
        return backlog

    async def trim(self, marks: dict[str, str]) -> None:
        if "stream" in marks:
            await self._delete("stream", "position", int(marks["stream"]))
        if "served" in marks:
            await self._delete("served", "reach", int(marks["served"]))
        await self._delete("profiles", "expires", await self._write(self._undo_jump))
        if self._path and "served" in marks:  # on a quiet day, nothing would overwrite the log
            await asyncio.to_thread(checkpoint, self._path)

    async def waiting(self) -> int:
        # Positions have no gaps, and counting would read every row.
        ends = "SELECT (SELECT max(position) FROM stream) - (SELECT min(position) FROM stream) + 1"
        return int(self._rows(ends)[0][0] or 0)

    async def newest(self, limit: int) -> list[bytes]:
        query = "SELECT record FROM stream ORDER BY position DESC LIMIT ?"
        return [record for (record,) in self._rows(query, limit)]

    async def forget(self, owners: Sequence[str]) -> None:
        query = "DELETE FROM profiles WHERE owner = ?"
        await self._write(lambda db, _: db.executemany(query, zip(owners)).rowcount)

    async def check(self) -> None:
        self._read(lambda _: None)

    async def take_over(self) -> None:
        def take(db: Connection) -> None:
            db.execute("UPDATE shop SET id = ?", (self._shop_id,))
            db.execute("DELETE FROM profiles")

        await self._db.write(take, 60)

    async def close(self) -> None:
        await self._db.close()

    def _set_up(self, db: Connection) -> None:
        db.executescript(_SCHEMA)
        if not db.execute("SELECT * FROM shop").fetchall():
            first = "INSERT INTO shop SELECT ?, ?, NULL WHERE NOT EXISTS (SELECT * FROM shop)"
            db.execute(first, (self._shop_id, self._clock()))

    def _add(
        self, writes: Sequence[Write], read: Work[Result], db: Connection, time: int
    ) -> tuple[int, Result]:
        profiles: dict[str, bytes] = {}
        records, accepted = [], 0
        for owner, entry, record, repeats in writes:
            profile = profiles.get(owner) or _profile(db, owner, time)
            if repeats and (at := profile.find(repeats)) >= 0 and _is_retry(entry, profile[at:]):
                continue
            if new := entry[:KEY_BYTES] not in profile:
                profiles[owner] = profile + entry
                accepted += 1
            if new or entry[KIND_AT] == Kind.PURCHASE:
                records.append((record,))
        if records:
            expires = max(time, self._clock()) + PROFILE_LIFETIME
            db.executemany("INSERT INTO stream (record) VALUES (?)", records)
            db.executemany(
                "REPLACE INTO profiles VALUES (?, ?, ?)",
                [(owner, expires, keep_latest(profile)) for owner, profile in profiles.items()],
            )
        return accepted, read(db)

    def _read(self, work: Work[Result]) -> Result:
        if self._path:
            self._db.read(self._shop)
        return self._db.read(work)

    def _rows(self, query: str, *values: int) -> list[Any]:
        return self._read(lambda db: db.execute(query, values).fetchall())

    async def _write(
        self, work: Callable[[Connection, int], Result], seconds: float = _OTHER_SECONDS
    ) -> Result:
        """`work` is given the time by which it may delete what has expired."""
        return await self._db.write(lambda db: work(db, self._believed_time(db)), seconds)

    async def _delete(self, table: str, column: str, last: int) -> None:
        """A little at a time, so that the API's writes get their turns."""
        some = f"SELECT rowid FROM {table} WHERE {column} <= ? ORDER BY {column} LIMIT ?"
        query, values = f"DELETE FROM {table} WHERE rowid IN ({some})", (last, _ROWS_AT_ONCE)
        while await self._write(lambda db, _: db.execute(query, values).rowcount) == _ROWS_AT_ONCE:
            await asyncio.sleep(0.02)

    def _shop(self, db: Connection) -> tuple[int, int | None]:
        """The times in the shop's row, if the row is this shop's."""
        shop_id, believed, jumped = db.execute("SELECT * FROM shop").fetchone()
        if shop_id != self._shop_id:
            raise other_shop(_OTHER_SHOP, self._patient)
        return believed, jumped

    def _believed_time(self, db: Connection) -> int:
        """The clock's time. But a jump of over a day counts only once it has lasted a day."""
        if not self._path:
            return self._clock()
        (believed, jumped), time = self._shop(db), self._clock()
        if abs(time - believed) > DAY:
            if jumped is None or not 0 <= time - jumped <= 2 * PROFILE_LIFETIME:
                db.execute("UPDATE shop SET jumped = ?", (jumped := time,))
            if time - jumped < DAY:
                return believed
        if jumped is not None or abs(time - believed) > DAY // 24:
            db.execute("UPDATE shop SET believed = ?, jumped = NULL", (time,))
        return time

    def _undo_jump(self, db: Connection, time: int) -> int:
        """Profiles that were written while the clock was ahead would be kept for too long."""
        latest = max(time, self._clock()) + PROFILE_LIFETIME
        db.execute("UPDATE profiles SET expires = ? WHERE expires > ?", (latest, latest + DAY))
        return time


def _is_retry(entry: bytes, earlier: bytes) -> bool:
    return bool(HEADER.unpack_from(entry)[1] - HEADER.unpack_from(earlier)[1] <= RETRY_WINDOW)


def _profile(db: Connection, owner: str, time: int) -> bytes:
    query = "SELECT entries FROM profiles WHERE owner = ? AND expires > ?"
    found = db.execute(query, (owner, time)).fetchone()
    return bytes(found[0]) if found else b""


def _profiles(owners: Sequence[str], time: int, db: Connection) -> list[bytes]:
    return [_profile(db, owner, time) for owner in owners]
