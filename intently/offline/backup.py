"""A copy of a shop whose parts agree, made while the service runs.

Whatever the shop's storage, a backup is laid out as a data folder: an SQLite database, and the
objects that it names.
"""

import json
import os
import pkgutil
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from importlib import import_module
from pathlib import Path

import sqlalchemy as sa

import intently.storage.database
from intently.clock import now
from intently.core.errors import UserError
from intently.core.fields import to_datetime
from intently.offline.archive.archive import Archive
from intently.offline.archive.draining import drain
from intently.offline.earnings.crediting import credit
from intently.settings import Settings
from intently.storage.database import archive, snapshots
from intently.storage.database.accounts import sessions
from intently.storage.database.attempts import attempts
from intently.storage.database.connection import Database
from intently.storage.database.erasures import add_erasures
from intently.storage.database.jobs import jobs
from intently.storage.database.leases import leases
from intently.storage.database.schema import REVISION, metadata
from intently.storage.database.trusted_clock import trusted_time
from intently.storage.files import drafted, sync
from intently.storage.live.protocol import StoreUnavailable
from intently.storage.objects import Folder, Objects
from intently.storage.storage import MARK, Storage

FORMAT = int(REVISION)
MARKER = "backup.json"  # written last, so a backup that was cut short has none
SETTINGS = "intently.toml"
_UNFINISHED = "The job had not ended when the backup was made. Submit it again."
_ATTEMPTS = 3
_ROWS_AT_ONCE = 10_000


def back_up(storage: Storage, target: Path) -> list[str]:
    """Fill the folder `target`, which must be new or empty. Returns warnings."""
    data, warnings = storage.settings.data, []
    if target.resolve().is_relative_to(data.resolve()):
        raise UserError("A backup inside the data folder would be lost with it. Choose another.")
    with filling(target):
        add_erasures(storage, [])  # a restore asks for the recovery copy, even an empty one
        try:
            drain(storage)
            credit(storage, trusted_time(storage.database))
        except StoreUnavailable as error:
            warnings.append(f"Events that are not yet archived may be missing. {error}")
        with (
            closing(Database.of(Settings.model_construct(data=target))) as copy,
            storage.leases.hold(snapshots.FOLDER),
            Archive(storage).reading(),
        ):
            _copy_shop(storage, copy, Folder(target))
        if (data / SETTINGS).exists():
            shutil.copyfile(data / SETTINGS, target / SETTINGS)
        files = {name: (target / name).stat().st_size for name in Folder(target).keys("")}
        for path in {one for name in map(Path, files) for one in (name, *name.parents)}:
            sync(target / path)
        marker = {"format": FORMAT, "made": to_datetime(now()).isoformat(), "files": files}
        with drafted(target, json.dumps(marker, indent=1).encode()) as draft:
            Folder(target).put(MARKER, draft)
    return warnings


@contextmanager
def filling(folder: Path, *allowed: str) -> Iterator[None]:
    """A private folder that holds nothing but the allowed names, as it does again on failure."""
    allowed += ("lost+found",)  # it may be a mount point
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not (before := {path.name for path in folder.iterdir()}).issubset(allowed):
        raise UserError(f"{folder} is not empty. Name a new folder, or an empty one.")
    if folder.stat().st_uid == os.getuid():
        folder.chmod(0o700)
    try:
        yield
    except BaseException:
        for path in folder.iterdir():
            if path.name not in before:
                (shutil.rmtree if path.is_dir() else os.unlink)(path)
        raise


def copy_tables(source: Database, writing: sa.Connection) -> None:
    """Replace every table's rows by those that the source has at one moment."""
    package = intently.storage.database
    for module in pkgutil.iter_modules(package.__path__):  # each declares its tables
        if not module.ispkg:
            import_module(f"{package.__name__}.{module.name}")
    with source.reading() as reading:
        for table in metadata.sorted_tables:
            if table in (leases, sessions, attempts):  # each holds only where it was made
                continue
            writing.execute(table.delete())
            rows = reading.execute(table.select().execution_options(yield_per=_ROWS_AT_ONCE))
            for part in rows.mappings().partitions():
                writing.execute(table.insert(), list(map(dict, part)))
            serial = table.autoincrement_column
            if serial is not None and writing.dialect.name == "postgresql":
                sequence = sa.func.pg_get_serial_sequence(table.name, serial.name)
                last = sa.func.greatest(sa.func.max(serial), 1)
                writing.execute(sa.select(sa.func.setval(sequence, last)))


def named_objects(database: Database, objects: Objects) -> list[str]:
    """The keys that the database names: the mark first, then archive, snapshots and results."""
    with database.reading() as connection:
        parts = archive.Manifest.load(connection).listed
        folders = [f"{snapshots.FOLDER}/{one.id}" for one in snapshots.listing(connection).all]
    folders += _results(database)
    files = [key for folder in folders for key in objects.keys(folder)]
    return [MARK, *(f"{archive.FOLDER}/{name}" for name in parts), *files]


def _copy_shop(storage: Storage, copy: Database, files: Folder) -> None:
    """Copy the tables, then their objects. Start again if one of those is deleted meanwhile."""
    for _ in range(_ATTEMPTS):
        with copy.writing() as connection:
            copy_tables(storage.database, connection)
            failed = {"status": "failed", "error": _UNFINISHED, "ended_at": now()}
            connection.execute(jobs.update().where(jobs.c.ended_at.is_(None)).values(failed))
        keys = named_objects(copy, storage.objects)
        for key in keys:
            if not (path := files.local(key)).exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                with suppress(FileNotFoundError):
                    shutil.copyfile(storage.objects.local(key), path)
        missing = [key for key in keys if not files.local(key).exists()]
        if not (missing := missing or sorted(_results(copy) - _results(storage.database))):
            files.delete({*files.keys(archive.FOLDER), *files.keys("jobs")} - set(keys))
            return
    raise UserError(f"Nothing was backed up: {missing[0]} is missing.")


def _results(database: Database) -> set[str]:
    with database.reading() as connection:
        return set(connection.scalars(sa.select(jobs.c.results))) - {None}
