"""A backup into an empty database and objects, and the live profiles back into the live store.

The backup is first copied to a draft, and brought up to date there as a shop of its own. The
database is filled last and in one transaction, so a restore counts whole or not at all.
"""

import json
import shutil
from collections.abc import Callable
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
import sqlalchemy as sa

from intently.core.batched import batched
from intently.core.errors import UserError, check_format
from intently.core.events import REPORTED
from intently.core.profile.entries import to_write
from intently.offline.archive.archive import Archive
from intently.offline.archive.draining import with_store
from intently.offline.archive.erased import erased_owners, is_hidden
from intently.offline.backup import FORMAT, MARKER, SETTINGS, copy_tables, filling, named_objects
from intently.offline.replay.erasing import erase_from_replays
from intently.settings import Settings, load_settings
from intently.storage import live
from intently.storage.database import erasures, keys, state
from intently.storage.database.accounts import Accounts
from intently.storage.database.connection import FILE, Database
from intently.storage.database.snapshots import list_snapshots
from intently.storage.files import drafted
from intently.storage.live.protocol import Store, StoreUnavailable
from intently.storage.objects import Folder, Objects
from intently.storage.storage import Identity, Storage, open_objects

# The draft's folder. In storage_url, the object that marks the others as an unfinished restore's.
_DRAFT = ".restoring"
_WRITES_AT_ONCE = 500


class Restored(NamedTuple):
    made: str
    events: int
    later_erasures: int
    suspended_accounts: int


def restore(
    backup: Path, data: Path, latest_erasures: Path | None, upgrade: Callable[[Settings], object]
) -> Restored:
    """Restore into the shop that has the data folder `data`, which may hold only its settings.

    `latest_erasures` is a recovery copy, and `upgrade` brings a data folder to this format.
    """
    marker, draft = _marker(backup), data / _DRAFT
    _undo_killed_restore(data)
    with filling(data, SETTINGS):
        for name in marker["files"]:
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(backup / name, draft / name)
        if (draft / SETTINGS).exists() and not (data / SETTINGS).exists():
            Folder(data).put(SETTINGS, draft / SETTINGS)
        settings = load_settings(data=data)
        with closing(Database.of(settings)) as database:
            objects = _empty_objects(settings, database)
            alone = {"data": draft, "database_url": None, "storage_url": None}
            upgrade(settings.model_copy(update=alone))
            with Storage(settings.model_copy(update=alone)) as source:
                later = _catch_up(source, latest_erasures)
                events = Archive(source).manifest().events
                # Since the backup, any of them may have left or replaced a leaked password.
                suspended = Accounts(source.database).suspend_all()
                _refill(source)
                _move(source, settings, database, objects)
    shutil.rmtree(draft)
    return Restored(marker["made"], events, later, suspended)


def _marker(backup: Path) -> Any:
    try:
        marker = json.loads((backup / MARKER).read_bytes())
        check_format(str(backup), max(marker["format"], FORMAT), FORMAT)
        for name, size in marker["files"].items():
            file = backup / name
            inside = not Path(name).is_absolute() and ".." not in Path(name).parts
            if not (inside and file.is_file() and file.stat().st_size == size):
                raise UserError(f"{file} is missing or altered. Use another backup.")
    except (FileNotFoundError, ValueError, LookupError, TypeError, AttributeError):
        raise UserError(f"{backup} is no whole backup: {MARKER} is missing or damaged.") from None
    return marker


def _undo_killed_restore(data: Path) -> None:
    if not (data / _DRAFT).exists():
        return
    if (data / FILE).exists():
        with closing(Database.in_file(data / FILE).migrated()) as database:
            if Identity.read(database).id:
                return
    # The draft goes last, in case this is killed too.
    for path in sorted(data.iterdir(), key=lambda path: path.name == _DRAFT):
        if path.name not in (SETTINGS, "lost+found"):
            (shutil.rmtree if path.is_dir() else Path.unlink)(path)


def _empty_objects(settings: Settings, database: Database) -> Objects:
    with database.reading() as connection:
        _must_be_empty(connection)
    objects = open_objects(settings)
    if settings.storage_url and (found := objects.keys("")):
        if _DRAFT not in found:
            raise UserError("storage_url is not empty. Name a new prefix, or an empty one.")
        objects.delete(set(found) - {_DRAFT})
    return objects


def _must_be_empty(connection: sa.Connection) -> None:
    if Identity.load(connection).id:
        raise UserError("The database in database_url holds a shop. Name a new, empty database.")


def _catch_up(source: Storage, latest_erasures: Path | None) -> int:
    """Take the erasures and keys that are later than the backup. Returns how many erasures."""
    records, latest_keys = [], None
    if latest_erasures:
        records = erasures.read_copy(latest_erasures, source.pseudonyms)
        if (path := latest_erasures.with_name(keys.COPY)).exists():
            latest_keys = keys.read_copy(path)
    keys.set_keys(source, latest_keys)
    later = erasures.add_erasures(source, records)
    erase_from_replays(source)
    return later


def _refill(source: Storage) -> None:
    """Replace the profiles by the live events that the current snapshot lacks.

    Old profiles go, since an event that only they remember could never be sent again. What is
    written here reaches the streams once more, and the archive ignores it.
    """
    archive, current = Archive(source), list_snapshots(source).current
    manifest = archive.manifest()
    erased = erased_owners(archive.rows(manifest.listed), erasures.read_erasures(source))
    erasures.erase(source, erased)
    tracked = [*manifest.live.files, *manifest.live.spares] if manifest.live else []
    rows = pl.concat(
        archive.rows(names).with_columns(pl.lit(reported, pl.Boolean).alias(REPORTED))
        for names, reported in ((tracked, None), (list(manifest.reported), True))
    ).filter(pl.col("position") >= (current.origin.next_position if current else 0))
    rows = rows.filter(~is_hidden(erased)).sort("position").drop("position")
    try:
        with_store(source, lambda store: _write_profiles(store, rows.collect()))
    except StoreUnavailable as error:
        raise UserError(f"Nothing was restored: start the live store first. {error}") from None


async def _write_profiles(store: Store, rows: pl.DataFrame) -> None:
    waiting = await store.records()
    await store.forget_everyone()
    archived = (
        {name: value for name, value in row.items() if value is not None}
        for row in rows.iter_rows(named=True)
    )
    writes = map(to_write, chain(archived, map(json.loads, waiting)))
    for part in batched(writes, _WRITES_AT_ONCE):
        await store.exchange(part)


def _move(source: Storage, settings: Settings, database: Database, objects: Objects) -> None:
    draft = source.settings.data
    if settings.storage_url:
        with drafted(draft, b"") as empty:
            objects.put(_DRAFT, empty)
    for key in (*named_objects(source.database, source.objects), erasures.NAME):
        objects.put(key, source.objects.local(key))
    if database.is_sqlite:
        Folder(settings.data).put(keys.COPY, draft / keys.COPY)
    if not settings.redis_url:
        for path in list(draft.glob(f"{live.FILE}*")):  # with its log, if it has one
            Folder(settings.data).put(path.name, path)
    with database.writing() as connection:
        state.lock(connection, Identity.NAME)
        _must_be_empty(connection)  # an API may have started meanwhile
        copy_tables(source.database, connection)
        if settings.storage_url:
            objects.delete([_DRAFT])
