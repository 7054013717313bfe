"""The record of who has been erased. It only grows.

A restore must know of the erasures made since its backup, when the database is lost. So the object
`erasures` holds a recovery copy, which is replaced before an erasure is answered.
"""

import struct
from collections.abc import Iterable, Mapping
from itertools import filterfalse
from pathlib import Path

import sqlalchemy as sa

from intently.clock import now
from intently.core.erasures import PSEUDONYM_BYTES, Erasure, Erasures, Pseudonyms
from intently.core.errors import UserError
from intently.storage.database import state
from intently.storage.database.schema import Serial, metadata
from intently.storage.files import drafted
from intently.storage.storage import Storage

NAME = "erasures"  # in `state`, for its version; also the recovery copy's key

_RECORD = struct.Struct(f"<{PSEUDONYM_BYTES}sqq")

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
    if new := [(who, at) for who, at in until.items() if at > known.erased_at(who)]:
        add_erasures(storage, [Erasure(storage.pseudonyms(who), at, now()) for who, at in new])


def add_erasures(storage: Storage, records: Iterable[Erasure]) -> int:
    """Store them and write the recovery copy, even with none. Returns how many were new."""
    with storage.database.writing() as connection:
        state.lock(connection, NAME)
        new = list(filterfalse(set(_records(connection)).__contains__, dict.fromkeys(records)))
        if new:
            connection.execute(erasures.insert(), [one._asdict() for one in new])
            state.bump(connection, NAME)
    # Only now, so that people are hidden even while the objects are down.
    with storage.leases.hold(NAME):
        packed = b"".join(_RECORD.pack(*one) for one in read_erasures(storage).records)
        with drafted(storage.settings.path(""), _header(storage.pseudonyms) + packed) as draft:
            storage.objects.put(NAME, draft)
    return len(new)


def read_copy(path: Path, pseudonyms: Pseudonyms) -> list[Erasure]:
    """The whole records of a recovery copy, which must be this shop's."""
    content, header = path.read_bytes(), _header(pseudonyms)
    if len(content) < len(header) or not content.startswith(header[:-PSEUDONYM_BYTES]):
        raise UserError(f"{path} is damaged, or is no file of erasures. Use another copy.")
    if not content.startswith(header):
        raise UserError(f"{path} holds another shop's erasures.")
    packed = content[len(header) :]
    whole = packed[: len(packed) - len(packed) % _RECORD.size]
    return list(map(Erasure._make, _RECORD.iter_unpack(whole)))


def _header(pseudonyms: Pseudonyms) -> bytes:
    """A name, a version, and a hash that shows the key: with another, the records hide nobody."""
    return struct.pack("<8sq", b"erasures", 1) + pseudonyms("")


def are_all(connection: sa.Connection, known: Erasures) -> bool:
    """Whether there is no later erasure. None can be made until the transaction ends."""
    state.lock(connection, NAME)
    return connection.scalar(sa.select(sa.func.count()).select_from(erasures)) == known.version


def _records(connection: sa.Connection) -> list[Erasure]:
    rows = sa.select(*erasures.c[Erasure._fields]).order_by(erasures.c.number)
    return list(map(Erasure._make, connection.execute(rows)))
