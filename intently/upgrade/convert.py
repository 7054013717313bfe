"""Reads each part of an old data folder into a new database."""

import asyncio
import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from hashlib import sha256
from itertools import takewhile
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from intently.app.console.checks import Checked, Refused
from intently.app.earnings.batch import UNKNOWN_CLIENT
from intently.app.jobs.job import TrainingRequest
from intently.core.erasures import Erasure
from intently.core.errors import UserError, check_format
from intently.core.fields import to_micros
from intently.offline.earnings.crediting import credit
from intently.settings import Settings
from intently.storage.database import catalog as catalog_tables
from intently.storage.database import earnings, erasures, keys, snapshots
from intently.storage.database.archive import Manifest
from intently.storage.database.connection import Database
from intently.storage.database.jobs import Tasks, jobs
from intently.storage.database.state import Document, state
from intently.storage.errors import StorageUnavailable
from intently.storage.storage import Identity, Storage

_ROWS_AT_ONCE = 10_000


def fill(draft: Settings, data: Path, old: Mapping[str, sqlite3.Connection]) -> None:
    """Make the database that `draft` names from the folder `data` and its open databases."""
    with closing(Database.of(draft)) as database, database.writing() as connection:
        _identity(data).save(connection)
    with Storage(draft) as storage:
        known = []
        if (path := data / erasures.NAME).exists():
            known = list(dict.fromkeys(erasures.read_copy(path, storage.pseudonyms)))
        with storage.database.writing() as connection:
            if (path := data / keys.COPY).exists():
                keys.StoredKeys(keys=keys.read_copy(path)).save(connection)
            _archive(connection, data / "archive/manifest.json", known)
            current = _snapshots(connection, data, known)
            _tasks(connection, data)
            if "catalog.db" in old:
                _catalog(connection, old["catalog.db"])
            if "jobs.db" in old:
                _jobs(connection, old["jobs.db"], current)
            if "earnings.db" in old:
                _earnings(connection, old["earnings.db"], known)
        erasures.add_erasures(storage, known)
        if "served.db" in old:
            _served(storage, old["served.db"])


def _identity(data: Path) -> Identity:
    identity = Identity(upgraded=True)
    if (path := data / "pseudonyms.json").exists():
        with _reading(path) as stored:
            key = bytes.fromhex(stored["key"])
        # So the shop's old backups get the same id, and can be restored beside its live store.
        identity.id, identity.pseudonym_key = sha256(key).hexdigest()[:16], key.hex()
    return identity


def _archive(connection: sa.Connection, path: Path, known: list[Erasure]) -> None:
    if not path.exists():
        if any(path.parent.glob("*.parquet")):
            raise UserError(f"{path} is missing. Restore it from a backup.")
        return
    with _reading(path) as stored:
        purged = stored.get("purged", {})
        purged["erasures"] = _count(purged.get("erasures", ""), known)
        written_at = path.stat().st_mtime_ns // 1000
        changes = {"reported": stored.get("hearsay", {}), "retired": {}, "written_at": written_at}
        manifest = Manifest.model_validate(stored | changes)
    # An old part's name starts with its import's id, which the sweep takes for a version.
    _save(connection, manifest, manifest.next_id)


def _snapshots(connection: sa.Connection, data: Path, known: list[Erasure]) -> snapshots.Current:
    folder, latest = data / "snapshots", 0
    for path in sorted(filter(Path.is_dir, folder.glob("[0-9]*"))):
        # A damaged snapshot is listed all the same, and taken to be older than every erasure.
        row = snapshots.StoredSnapshot(path.name, latest, 0, snapshots.Origin())
        with suppress(UserError, FileNotFoundError), _reading(path / "manifest.json") as stored:
            origin = stored["settings"].get("archive", {})
            origin["erasures"] = _made_before(origin.get("read_at", 0), known)
            latest = to_micros(datetime.fromisoformat(stored["created"]))
            row = snapshots.StoredSnapshot(
                path.name, latest, stored["counts"]["events"], snapshots.Origin(**origin)
            )
        snapshots.insert_snapshot(connection, row)
    held = (folder / "held").exists()
    current = snapshots.Current(held=held, rollbacks=int(held))
    if (pointer := folder / "current").exists():
        current.id = pointer.read_text(encoding="utf-8", errors="replace").strip()[:100] or "?"
        current.save(connection)
    with suppress(UserError, FileNotFoundError), _reading(data / "checks.json") as stored:
        if to_micros((checked := Checked.model_validate(stored)).created) > latest:
            Refused(checked=checked).save(connection)
    return current


def _tasks(connection: sa.Connection, data: Path) -> None:
    tasks = Tasks()
    for mark in data.glob("chores/*.done"):
        tasks.done_at[mark.stem] = mark.stat().st_mtime_ns // 1000
    with suppress(FileNotFoundError):
        tasks.feed = (data / "feed/last-read").read_text(encoding="utf-8", errors="replace")
    tasks.save(connection)


def _catalog(connection: sa.Connection, old: sqlite3.Connection) -> None:
    _copy(connection, catalog_tables.items, old, "SELECT rowid AS position, * FROM items")
    for name in ("products", "names", "absent", "logged", "deleted"):
        _copy(connection, getattr(catalog_tables, name), old, f"SELECT * FROM {name}")
    identity, version, listed = old.execute(
        "SELECT identity, version, listed FROM state"
    ).fetchone()
    _save(connection, catalog_tables.CatalogState(identity=identity, listed=listed), version)


def _jobs(connection: sa.Connection, old: sqlite3.Connection, current: snapshots.Current) -> None:
    """One that was running has no lease, so the next worker queues it again."""
    for rows in _rows(old, "SELECT * FROM jobs"):
        for row in rows:
            row["results"] = f"jobs/results/{row['id']}" if row["status"] == "done" else None
            if row["kind"] == "training":
                request = json.loads(row["request"])
                # A scheduled training undoes no rollback, and any other no later one.
                rollbacks = 0 if request.get("scheduled") else current.rollbacks
                row["request"] = TrainingRequest(**request, rollbacks=rollbacks).model_dump_json()
        connection.execute(jobs.insert(), rows)


def _earnings(connection: sa.Connection, old: sqlite3.Connection, known: list[Erasure]) -> None:
    for name in ("tallies", "lists", "claims", "clicks", "purchases", "logins", "members"):
        _copy(connection, getattr(earnings, name), old, f"SELECT * FROM {name}")
    position, imports, mark = old.execute(
        "SELECT position, imports, erasures FROM state"
    ).fetchone()
    credited = {"position": position, "imports": json.loads(imports)}
    earnings.Credited(**credited, erasures=_count(mark, known)).save(connection)


def _served(storage: Storage, old: sqlite3.Connection) -> None:
    """Count the lists that were waiting for the worker, at the time of the last of them."""
    if not (time := old.execute("SELECT max(time) FROM batches").fetchone()[0]):
        return
    asyncio.run(_add_served(storage, old))
    try:
        credit(storage, time)
    except StorageUnavailable:
        raise
    except UserError:  # a damaged part of the archive, which is read after the lists
        pass


async def _add_served(storage: Storage, old: sqlite3.Connection) -> None:
    store = storage.live(patient=True)
    try:
        for (body,) in old.execute("SELECT body FROM batches ORDER BY reach"):
            with suppress(ValueError, LookupError, TypeError):  # the old worker dropped these too
                batch = json.loads(body) | {"format": 2}
                for row in batch["served"]:
                    row[4] = UNKNOWN_CLIENT if row[4] else None  # it said only whether a page asked
                await store.add_served(json.dumps(batch).encode())
    finally:
        await store.close()


def _count(mark: str, known: list[Erasure]) -> int:
    """How many erasures were known, from a mark `COUNT-TIME` that names the last of them."""
    return next((count for count, one in enumerate(known, 1) if mark == f"{count}-{one.made}"), 0)


def _made_before(time: int, known: list[Erasure]) -> int:
    return len(list(takewhile(lambda one: one.made < time, known)))


def _save(connection: sa.Connection, document: Document, version: int) -> None:
    document.save(connection)
    connection.execute(state.update().filter_by(name=document.NAME).values(version=version))


def _copy(connection: sa.Connection, table: sa.Table, old: sqlite3.Connection, query: str) -> None:
    for rows in _rows(old, query):
        connection.execute(table.insert(), rows)


def _rows(old: sqlite3.Connection, query: str) -> Iterator[list[dict[str, Any]]]:
    cursor = old.execute(query)
    names = [column[0] for column in cursor.description]
    while rows := cursor.fetchmany(_ROWS_AT_ONCE):
        yield [dict(zip(names, row, strict=True)) for row in rows]


@contextmanager
def _reading(path: Path) -> Iterator[Any]:
    """A JSON file's content. If the block cannot make sense of it, the file is damaged."""
    try:
        stored = json.loads(path.read_bytes())
        check_format(str(path), stored["format"], 1)
        yield stored
    except (ValueError, LookupError, TypeError, AttributeError):
        raise UserError(f"{path} is damaged. Restore it from a backup.") from None
