"""Batches that wait for the worker. Any process adds to them, and never waits for the ledger."""

from intently.clock import now
from intently.core.fields import DAY
from intently.settings import Settings
from intently.storage.files import open_database, transaction

FORMAT = 1
FILE = "served.db"
MAX_BYTES = 10**9
# What names a person is kept for less than 30 days, even if the worker is a little late.
KEEP_DAYS = 29

_SCHEMA = """
-- `reach` is the size of this batch and all before it, which orders them and bounds the file.
CREATE TABLE batches (reach INTEGER PRIMARY KEY, time INTEGER NOT NULL, body BLOB NOT NULL);
CREATE INDEX batches_by_time ON batches (time)
"""


def kept_for(settings: Settings) -> int:
    return min(KEEP_DAYS, settings.retention_days or KEEP_DAYS) * DAY


class Inbox:
    def __init__(self, settings: Settings, max_bytes: int = MAX_BYTES) -> None:
        self._kept_for, self._max_bytes = kept_for(settings), max_bytes
        self._db = open_database(settings.path(FILE), _SCHEMA, FORMAT)
        # No batch is acknowledged to anyone, so none is worth a sync or a long wait.
        self._db.executescript(
            "PRAGMA synchronous = NORMAL; PRAGMA busy_timeout = 2000; PRAGMA secure_delete = ON"
        )

    def add(self, batch: bytes) -> None:
        """With no worker to take them, the oldest batches make room."""
        with transaction(self._db):
            reach, time = self.last() + len(batch), now()
            self._db.execute("INSERT INTO batches VALUES (?, ?, ?)", (reach, time, batch))
            self._db.execute("DELETE FROM batches WHERE reach <= ?", (reach - self._max_bytes,))
            self._db.execute("DELETE FROM batches WHERE time < ?", (time - self._kept_for,))

    def last(self) -> int:
        return self._db.execute("SELECT max(reach) FROM batches").fetchone()[0] or 0

    def oldest(self, size: int) -> tuple[list[bytes], int]:
        """The first batches, of about this many bytes, and the mark at which they end."""
        found = self._db.execute(
            """SELECT body, reach FROM batches
               WHERE reach <= (SELECT min(reach) FROM batches) + ? ORDER BY reach""",
            (size,),
        ).fetchall()
        return [body for body, _ in found], found[-1][1] if found else 0

    def remove(self, mark: int) -> None:
        self._db.execute("DELETE FROM batches WHERE reach <= ?", (mark,))
        # API processes keep the log open, and on a quiet day nothing would overwrite it.
        self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        self._db.close()
