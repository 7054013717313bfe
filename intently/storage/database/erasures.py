"""The record of who has been erased. It only grows."""

from collections.abc import Iterable, Mapping

import sqlalchemy as sa

from intently.clock import now
from intently.core.erasures import Erasure, Erasures
from intently.storage.database import state
from intently.storage.database.schema import Serial, metadata
from intently.storage.storage import Storage

NAME = "erasures"  # in `state`, for its version

erasures = sa.Table(
    "erasures",
    metadata,
    sa.Column("number", Serial, primary_key=True),
    sa.Column("pseudonym", sa.LargeBinary, nullable=False),
    sa.Column("until", sa.BigInteger, nullable=False),
    sa.Column("made", sa.BigInteger, nullable=False),
)


def read_erasures(storage: Storage) -> Erasures:
    with storage.database.reading() as connection:
        return Erasures(storage.pseudonyms, _records(connection))


def erase(storage: Storage, until: Mapping[str, int]) -> None:
    """Hide each id's events up to its time."""
    known = read_erasures(storage)
    new = {who: at for who, at in until.items() if at > known.erased_at(who)}
    add_erasures(storage, [Erasure(storage.pseudonyms(who), at, now()) for who, at in new.items()])


def add_erasures(storage: Storage, records: Iterable[Erasure]) -> int:
    """Returns how many of them were new."""
    if not (records := list(dict.fromkeys(records))):
        return 0
    with storage.database.writing() as connection:
        state.lock(connection, NAME)
        known = set(_records(connection))
        if new := [one._asdict() for one in records if one not in known]:
            connection.execute(erasures.insert(), new)
            state.bump(connection, NAME)
    return len(new)


def are_all(connection: sa.Connection, known: Erasures) -> bool:
    """Whether there is no later erasure. None can be made until the transaction ends."""
    state.lock(connection, NAME)
    return connection.scalar(sa.select(sa.func.count()).select_from(erasures)) == known.version


def _records(connection: sa.Connection) -> list[Erasure]:
    rows = sa.select(*erasures.c[Erasure._fields]).order_by(erasures.c.number)
    return list(map(Erasure._make, connection.execute(rows)))
