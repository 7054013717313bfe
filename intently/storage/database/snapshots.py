"""Which snapshots there are, and which of them is current. Reading this loads no model."""

from collections.abc import Iterable
from typing import NamedTuple

import sqlalchemy as sa
from pydantic import BaseModel

from intently.core.erasures import Erasures
from intently.storage.database import state
from intently.storage.database.schema import Name, Serial, metadata
from intently.storage.database.state import Document
from intently.storage.storage import Storage

FOLDER = "snapshots"  # of the objects; also the lease of whoever adds or deletes one

snapshots = sa.Table(
    "snapshots",
    metadata,
    sa.Column("number", Serial, primary_key=True),
    sa.Column("id", Name, nullable=False, unique=True),
    sa.Column("created_at", sa.BigInteger, nullable=False),
    sa.Column("events", sa.BigInteger, nullable=False),
    sa.Column("origin", sa.Text, nullable=False),
)


class Current(Document, name="snapshot"):
    id: str | None = None
    held: bool = False  # after a rollback: no training is scheduled
    rollbacks: int = 0  # so far, so that a training can tell whether one was made while it ran


class Origin(BaseModel):
    """The state of the archive that a snapshot was trained on."""

    erasures: int = 0  # how many it knew of
    next_position: int = 0
    purged_events: int = 0
    purged_items: int = 0

    def missed(self, erasures: Erasures, before: int | None = None) -> bool:
        """Whether someone was erased after its training; with `before`, earlier than that time."""
        later = erasures.records[self.erasures :]
        return any(before is None or one.made < before for one in later)


class StoredSnapshot(NamedTuple):
    id: str
    created_at: int
    events: int
    origin: Origin


class Listing(NamedTuple):
    all: list[StoredSnapshot]  # in the order of their training, whatever the clock said
    pointer: Current

    @property
    def current(self) -> StoredSnapshot | None:
        return next((one for one in self.all if one.id == self.pointer.id), None)


def list_snapshots(storage: Storage) -> Listing:
    with storage.database.reading() as connection:
        return listing(connection)


def listing(connection: sa.Connection) -> Listing:
    found = [
        StoredSnapshot(row.id, row.created_at, row.events, Origin.model_validate_json(row.origin))
        for row in connection.execute(sa.select(snapshots).order_by(snapshots.c.number))
    ]
    return Listing(found, Current.load(connection))


def insert_snapshot(connection: sa.Connection, snapshot: StoredSnapshot) -> None:
    row = snapshot._asdict() | {"origin": snapshot.origin.model_dump_json()}
    connection.execute(snapshots.insert(), row)


def delete_snapshots(storage: Storage, ids: Iterable[str]) -> None:
    """Delete these, except the current one, and files that no row names. Needs the lease."""
    keys = storage.objects.keys(FOLDER)
    with storage.database.writing() as connection:
        state.lock(connection, Current.NAME)
        unwanted = set(ids) - {Current.load(connection).id}
        connection.execute(snapshots.delete().where(snapshots.c.id.in_(unwanted)))
        kept = set(connection.scalars(sa.select(snapshots.c.id)))
    storage.objects.delete(key for key in keys if key.split("/")[1] not in kept)
