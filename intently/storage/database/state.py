"""Small named values, each with a version that rises with every write.

A process follows changes by these versions. A value's row is also what its writers lock.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, Self

import sqlalchemy as sa
from pydantic import BaseModel

from intently.storage.database.connection import Database, upsert
from intently.storage.database.schema import Name, metadata

state = sa.Table(
    "state",
    metadata,
    sa.Column("name", Name, primary_key=True),
    sa.Column("version", sa.BigInteger, nullable=False),
    sa.Column("value", sa.Text, nullable=False),
)


def versions(connection: sa.Connection) -> dict[str, int]:
    """By name. A value that was never written has version 0, and may be missing."""
    return dict(connection.execute(sa.select(state.c.name, state.c.version)).all())


def lock(connection: sa.Connection, name: str) -> int:
    """Wait for this value's other writers, until the transaction ends. Returns its version."""
    return _written(connection, name, None)


def bump(connection: sa.Connection, name: str, value: str = "{}") -> int:
    """Write the value, and return its new version."""
    return _written(connection, name, value)


def _written(connection: sa.Connection, name: str, value: str | None) -> int:
    step = int(value is not None)
    changes = {"version": state.c.version + step} | ({} if value is None else {"value": value})
    written = upsert(connection, state).values(name=name, version=step, value=value or "{}")
    written = written.on_conflict_do_update(index_elements=["name"], set_=changes)
    return int(connection.execute(written.returning(state.c.version)).scalar_one())


class Document(BaseModel):
    """A value as a model, declared as `class Keys(Document, name="keys")`.

    Every field has a default, which holds until the value is first written.
    """

    NAME: ClassVar[str]
    _version: int = 0

    def __init_subclass__(cls, name: str, **more: Any) -> None:
        super().__init_subclass__(**more)
        cls.NAME = name

    @property
    def version(self) -> int:
        """As it was when this was read or saved."""
        return self._version

    @classmethod
    def load(cls, connection: sa.Connection) -> Self:
        found = connection.execute(sa.select(state).where(state.c.name == cls.NAME)).first()
        document = cls.model_validate_json(found.value if found else "{}")
        document._version = found.version if found else 0
        return document

    def save(self, connection: sa.Connection) -> None:
        self._version = bump(connection, self.NAME, self.model_dump_json())

    @classmethod
    def read(cls, database: Database) -> Self:
        with database.reading() as connection:
            return cls.load(connection)

    @classmethod
    @contextmanager
    def changing(cls, database: Database) -> Iterator[Self]:
        """The value, locked for the block. What the block changes in it is saved."""
        with database.writing() as connection:
            lock(connection, cls.NAME)
            document = cls.load(connection)
            before = document.model_dump_json()
            yield document
            if document.model_dump_json() != before:
                document.save(connection)
