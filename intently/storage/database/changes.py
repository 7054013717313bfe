"""On SQLite: how every process comes to serve a change from the next request on."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from intently.storage.database.connection import connect_sqlite
from intently.storage.storage import Storage

# Groups of leases.
_IMPORTING, _CATCHING_UP = "importing", "catching-up"
_NOTICE_SECONDS = 0.5


class VersionWatch:
    """Cheap enough for every request, on the event loop: it takes no lock and waits for none."""

    def __init__(self, path: Path) -> None:
        self._connection = connect_sqlite(path, 0)
        self._commits: int | None = None

    def changed(self) -> dict[str, int] | None:
        """`state.versions`, if anything was committed since the last call."""
        try:
            [(commits,)] = self._connection.execute("PRAGMA data_version")
            if commits == self._commits:
                return None
            versions = dict(self._connection.execute("SELECT name, version FROM state"))
        except sqlite3.DatabaseError:  # the service's probe names the cause
            return None
        self._commits = commits
        return versions

    def close(self) -> None:
        self._connection.close()


@contextmanager
def awaiting_servers(storage: Storage) -> Iterator[None]:
    """For a block that may change much of the catalog. Servers go on from their old state while
    they take the change in, and this returns once they have. Use it outside any transaction."""
    if not storage.database.is_sqlite:
        yield
        return
    with storage.leases.share(_IMPORTING):
        yield
        time.sleep(_NOTICE_SECONDS)
    _wait(storage)


def wait_for_servers(storage: Storage) -> None:
    """After a promote: return once the servers on this SQLite have loaded the snapshot."""
    if storage.database.is_sqlite:
        time.sleep(_NOTICE_SECONDS)
        _wait(storage)


@contextmanager
def catching_up(storage: Storage) -> Iterator[bool]:
    """For a server's long catch-up. Gives whether an import waits for the block to end."""
    if not storage.database.is_sqlite:
        yield False
        return
    # This lease is taken before the import's is looked for, and the import releases its own before
    # it looks for this one. So if the answer is yes, the import cannot miss it.
    with storage.leases.share(_CATCHING_UP):
        yield bool(storage.leases.held(_IMPORTING))


def _wait(storage: Storage) -> None:
    while storage.leases.held(_CATCHING_UP):
        storage.leases.reap()
        time.sleep(0.05)
