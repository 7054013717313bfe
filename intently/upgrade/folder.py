"""The upgrade's steps, in an order that lets it be killed at any point and run again.

1. Keep the old release out, with a file that stops each of its commands.
2. Build the new database as a draft. The old files are only read.
3. Move the draft into place. From here on the upgrade counts.
4. Delete the old files, and leave stubs that make the old release refuse the folder.
"""

import fcntl
import json
import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

from intently.core.errors import UserError, check_format
from intently.settings import Settings
from intently.storage.database import keys
from intently.storage.database.connection import FILE
from intently.storage.errors import cause
from intently.storage.files import drafted, sync
from intently.storage.objects import Folder
from intently.storage.storage import MARK, Storage

# The old release runs no command on a folder that has this file, which marked a follower's.
_FENCE, _UPGRADING = "following.json", b'{"format": 2, "upgrading": true}'
_DRAFT = ".upgrade"
_STUB = "PRAGMA user_version = 2"
_DATABASES = ("catalog.db", "jobs.db", "earnings.db", "served.db")
# Every old folder that holds anything has one of these, or a keys.json of format 1.
_SIGNS = (*_DATABASES, "pseudonyms.json", "archive/manifest.json", "snapshots/current", _FENCE)
_LOCKS = (
    *(f"{name}.lock" for name in (*_DATABASES, "store.db", "keys.json", "pseudonyms.json")),
    *(f"{name}.lock" for name in ("erasures", "importing", "training", "purge", "credit")),
    *("schedule.lock", "archive/writer.lock", "snapshots/.lock", "feed/lock", "jobs/work/*/lock"),
)
_OBSOLETE = (
    *_LOCKS,
    *(f"{name}-{log}" for name in _DATABASES for log in ("wal", "shm")),
    *("earnings.db", "served.db", "checks.json", "chores", "feed/last-read", "snapshots/held"),
    # What its killed processes left.
    *("importing", "feed/catalog_feed", "snapshots/.draft", "erasures.draft"),
    *(".sending-*", ".writing-*", "*/.writing-*"),
)


def is_old(data: Path) -> bool:
    """Whether the folder has format 1, or an upgrade that has not ended."""
    if not (data / FILE).exists():
        return any((data / name).exists() for name in _SIGNS) or _has_old_keys(data)
    return (data / _FENCE).exists() or (data / "archive/manifest.json").is_file()


def upgrade(settings: Settings) -> bool:
    """Upgrade the data folder if it is old. Returns whether this call did.

    Of several processes, one does the work and the others wait for it.
    """
    data = settings.data
    if not is_old(data):
        return False
    with _locked(data, fcntl.LOCK_EX):
        if not is_old(data):
            return False
        _check(settings)
        with ExitStack() as held:
            if not (data / FILE).exists():
                _build(settings, held)
            _finish(settings)
    return True


def _has_old_keys(data: Path) -> bool:
    with suppress(OSError, ValueError, LookupError, TypeError):
        return bool(json.loads((data / keys.COPY).read_bytes())["format"] == 1)
    return False


def _check(settings: Settings) -> None:
    data, fence = settings.data, settings.data / _FENCE
    if fence.exists() and fence.read_bytes() != _UPGRADING:
        raise UserError(
            f"{data} was a follower's folder, and holds only copies. Replicas now share "
            "database_url and storage_url. Delete this folder, and see the changelog."
        )
    if (data / FILE).exists() and not fence.exists():
        raise UserError(
            f"{data} holds both {FILE} and the files of an earlier release, which may be another "
            "shop's. Use a copy of the folder from before they were mixed, or restore a backup."
        )
    if not (data / FILE).exists() and (data / "archive/manifest.json").is_dir():
        raise UserError(f"{data} has lost its database, {FILE}. Restore a backup.")
    if settings.database_url or settings.storage_url:
        raise UserError(
            f"{data} holds a shop of an earlier release, which database_url and storage_url would "
            "leave behind. To move it, run `intently backup` without them, and then "
            "`intently restore` with them and a new data folder."
        )


def _build(settings: Settings, held: ExitStack) -> None:
    from intently.upgrade import convert  # every command loads this module, and few need that

    data, draft = settings.data, settings.data / _DRAFT
    try:
        old = _take_over(data, held)
        _write(data, _FENCE, _UPGRADING)
        shutil.rmtree(draft, ignore_errors=True)
        (data / MARK).unlink(missing_ok=True)
        # The draft has a live store of its own, so the upgrade needs no Redis.
        places = {"data": draft, "redis_url": None, "storage_url": data.absolute().as_uri()}
        convert.fill(settings.model_copy(update=places), data, old)
        with closing(sqlite3.connect(draft / FILE)) as database:
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        sync(draft / FILE)
    except BaseException as error:
        shutil.rmtree(draft, ignore_errors=True)
        Folder(data).delete([MARK, _FENCE])  # so the old release can use the folder again
        if isinstance(error, sqlite3.DatabaseError):
            raise UserError(f"{data} was not upgraded. {cause(error)}") from None
        raise
    (draft / FILE).replace(data / FILE)
    sync(data)
    for database in old.values():  # for an old process that has opened it, and waits for its turn
        database.execute(_STUB)
        database.close()


def _take_over(data: Path, held: ExitStack) -> dict[str, sqlite3.Connection]:
    """The old databases by name, once it is sure that no process of the old release is at work."""
    databases = {}
    try:
        for path in (path for pattern in _LOCKS for path in data.glob(pattern)):
            held.enter_context(_locked(path, fcntl.LOCK_EX | fcntl.LOCK_NB))
        if (data / "archive").exists():  # its readers lock the folder itself
            held.enter_context(_locked(data / "archive", fcntl.LOCK_EX | fcntl.LOCK_NB))
        for path in filter(Path.exists, map(data.joinpath, _DATABASES)):
            database = held.enter_context(closing(sqlite3.connect(path, timeout=1)))
            # SQLite grants this only to a file's one connection, and then keeps others out.
            database.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
            if version := database.execute("PRAGMA user_version").fetchone()[0]:
                check_format(str(path), version, 1)
                databases[path.name] = database
    except (BlockingIOError, sqlite3.OperationalError) as error:
        if isinstance(error, sqlite3.OperationalError) and "locked" not in str(error):
            raise
        raise UserError(
            f"An earlier release of Intently is still using {data}. Stop its API, its worker and "
            "its commands, and start this one again."
        ) from None
    return databases


def _finish(settings: Settings) -> None:
    from intently.offline.replay.erasing import erase_from_replays
    from intently.upgrade import archive

    data = settings.data
    # The old release would take a missing manifest for an empty archive, and delete its files.
    # These stubs are folders because a file would be swept as an object that nothing names.
    for stub in (data / "archive/manifest.json", data / "snapshots/current"):
        if not stub.is_dir():
            stub.unlink(missing_ok=True)
            stub.mkdir(mode=0o700, parents=True)
    for path in [path for pattern in _OBSOLETE for path in data.glob(pattern)]:
        _delete(path)
    with closing(sqlite3.connect(":memory:")) as empty:
        empty.execute(_STUB)
        for name in ("catalog.db", "jobs.db"):
            _write(data, name, empty.serialize())
    _write(data, "pseudonyms.json", json.dumps({"format": 2}).encode())
    with Storage(settings) as storage:
        keys.set_keys(storage)
        archive.delete_leftovers(storage)
        (data / _DRAFT).mkdir(exist_ok=True)
        archive.clear_placeholders(storage, data / _DRAFT)
        _delete(data / _DRAFT)
        erase_from_replays(storage)
    sync(data)
    (data / _FENCE).unlink()


def _write(data: Path, name: str, content: bytes) -> None:
    with drafted(data, content) as draft:
        Folder(data).put(name, draft)


def _delete(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def _locked(path: Path, how: int) -> Iterator[None]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, how)
        yield
    finally:
        os.close(descriptor)
