"""Writes that survive a crash, and SQLite databases that several processes share."""

import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from xxhash import xxh3_128

from intently.core.errors import check_format
from intently.storage.errors import StorageUnavailable, cause


def sync(path: Path) -> None:
    """Force a file, or a folder's list of names, onto the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def checksum_of(path: Path) -> str:
    """Against damage, not forgery. It is quick, since a process sums a snapshot while it serves."""
    # In large pieces: each one takes the interpreter's lock from the requests.
    digest, piece = xxh3_128(), memoryview(bytearray(min(path.stat().st_size + 1, 2**23)))
    with path.open("rb", buffering=0) as file:
        while size := file.readinto(piece):
            digest.update(piece[:size])
    return digest.hexdigest()


@contextmanager
def drafted(folder: Path, content: bytes) -> Iterator[Path]:
    """A private file with this content, on the folder's disk, to give to `Objects.put`."""
    try:
        with tempfile.TemporaryDirectory(dir=folder, prefix=".") as scratch:
            (draft := Path(scratch, "draft")).touch(mode=0o600)
            draft.write_bytes(content)
            yield draft
    except OSError as error:
        raise StorageUnavailable(cause(error)) from error


def replace_text(path: Path, text: str) -> None:
    """Give `path` this content in one atomic step. Only its owner may read it."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".writing-") as scratch:
        draft = Path(scratch) / path.name
        draft.touch(mode=0o600)
        draft.write_text(text, encoding="utf-8")
        sync(draft)
        draft.replace(path)
    sync(path.parent)


def open_database(path: Path | None, schema: str, format_: int) -> sqlite3.Connection:
    """Open a database, making it if need be; with no path, a private one in memory."""
    database = sqlite3.connect(
        path or ":memory:", timeout=30, isolation_level=None, check_same_thread=False
    )
    create = f"BEGIN; {schema}; PRAGMA user_version = {format_}; COMMIT"
    if path is None:
        database.executescript(create)
        return database
    # The switch to WAL does not wait for other processes, as other statements do.
    with FileLock(f"{path}.lock"):
        (found,) = database.execute("PRAGMA user_version").fetchone()
        if found:
            check_format(str(path), found, format_)
        else:
            database.executescript(f"PRAGMA journal_mode = WAL; {create}")
    database.execute("PRAGMA synchronous = FULL")
    return database


@contextmanager
def transaction(database: sqlite3.Connection, *, write: bool = True) -> Iterator[None]:
    """All or nothing; for a reader, one consistent view. An inner one joins the outer."""
    if database.in_transaction:
        yield
        return
    database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
    with database:
        yield
