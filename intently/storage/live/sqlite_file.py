"""Transactions on store.db that never make the event loop wait for the disk or for a lock.

Reads run on the loop, since they take less time than a hop to a thread would. Writes run in a
thread, and those that wait meanwhile share the next commit and its sync.
"""

import asyncio
import sqlite3
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import Any, TypeVar

from intently.storage.database.connection import connect_sqlite, create_sqlite, file_identity
from intently.storage.errors import FOLDER_GONE, cause
from intently.storage.live.protocol import StoreUnavailable

Result = TypeVar("Result")
Work = Callable[[sqlite3.Connection], Result]
_Write = tuple[Work[Any], asyncio.Future[Any]]

_LOCKED = "The store is locked: another process is holding store.db."
_SLOW = "The disk does not answer in time."
_TICK_SECONDS = 0.05
_LOCK_MILLISECONDS = 10


class SqliteFile:
    def __init__(self, path: Path, setup: Work[object]) -> None:
        """Open the file, making it if need be. `setup` runs first, and may wait for the lock."""
        self._path = path = path.absolute()
        create_sqlite(path)
        self._file = file_identity(path)
        self._reader, self._writer = connect_sqlite(path), connect_sqlite(path)
        setup(self._writer)
        for connection in (self._reader, self._writer):
            connection.execute(f"PRAGMA busy_timeout = {_LOCK_MILLISECONDS}")
        self._waiting: list[_Write] = []
        # Not an executor: its futures and a task to await them cost as much as the write.
        self._batches: SimpleQueue[list[_Write] | None] = SimpleQueue()
        self._thread: Thread | None = None
        self._busy = False
        self._locked = False

    def read(self, work: Work[Result]) -> Result:
        self._check_file()
        try:
            return work(self._reader)
        except sqlite3.DatabaseError as error:
            raise StoreUnavailable(cause(error)) from error

    async def write(self, work: Work[Result], seconds: float) -> Result:
        """Returns once the work is on the disk. After `seconds` it may still get there."""
        loop = asyncio.get_running_loop()
        done: asyncio.Future[Result] = loop.create_future()

        def tick(left: int) -> None:
            """In ticks, so that a busy process does not blame the disk for its own delay."""
            if done.done():
                return
            if left:
                loop.call_later(_TICK_SECONDS, tick, left - 1)
            else:
                done.set_exception(StoreUnavailable(_LOCKED if self._locked else _SLOW))

        tick(round(seconds / _TICK_SECONDS))
        self._waiting.append((work, done))
        if not self._busy:
            self._busy = True
            loop.call_soon(self._hand_over)  # after the other requests that are ready
        return await done

    async def close(self) -> None:
        while self._busy:
            await asyncio.sleep(_LOCK_MILLISECONDS / 1000)
        self._batches.put(None)
        self._reader.close()
        await asyncio.to_thread(self._writer.close)

    def _hand_over(self) -> None:
        batch, self._waiting = [one for one in self._waiting if not one[1].done()], []
        self._busy = bool(batch)
        if batch:
            if not self._thread:
                self._thread = Thread(target=self._commit_all, name="store", daemon=True)
                self._thread.start()
            self._batches.put(batch)

    def _commit_all(self) -> None:
        while batch := self._batches.get():
            outcome: list[Any] | Exception | None
            try:
                outcome = self._commit([work for work, _ in batch])
            except Exception as error:
                outcome = error
            with suppress(RuntimeError):  # its loop has closed
                batch[0][1].get_loop().call_soon_threadsafe(self._settle, batch, outcome)

    def _settle(self, batch: list[_Write], outcome: list[Any] | Exception | None) -> None:
        if outcome is None:
            self._waiting[:0] = batch
        else:
            for index, (_, done) in enumerate(batch):
                if done.done():
                    continue
                if isinstance(outcome, Exception):
                    done.set_exception(outcome)
                else:
                    done.set_result(outcome[index])
        asyncio.get_running_loop().call_soon(self._hand_over)

    def _commit(self, works: list[Work[Any]]) -> list[Any] | None:
        """Each work's result, or None if another process holds the lock."""
        try:
            self._writer.execute("BEGIN IMMEDIATE")
            self._locked = False
            with self._writer:
                results = [work(self._writer) for work in works]
        except sqlite3.DatabaseError as error:
            if getattr(error, "sqlite_errorcode", 0) & 0xFF != sqlite3.SQLITE_BUSY:
                raise StoreUnavailable(cause(error)) from error
            self._locked = True
            return None
        self._check_file()
        return results

    def _check_file(self) -> None:
        if file_identity(self._path) != self._file:
            raise StoreUnavailable(FOLDER_GONE)


class SqliteMemory:
    """The same calls on a private database, for replay and training. None of them waits."""

    def __init__(self, setup: Work[object]) -> None:
        self._db = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        setup(self._db)

    def read(self, work: Work[Result]) -> Result:
        return work(self._db)

    async def write(self, work: Work[Result], seconds: float) -> Result:
        self._db.execute("BEGIN")
        with self._db:
            return work(self._db)

    async def close(self) -> None:
        self._db.close()
