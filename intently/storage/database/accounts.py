"""The people who may sign in, and their sessions. Passwords and tokens arrive here as hashes."""

import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, NamedTuple

import sqlalchemy as sa

from intently.core.fields import MINUTE
from intently.storage.database import state
from intently.storage.database.connection import Database
from intently.storage.database.schema import Name, metadata
from intently.storage.errors import Conflict

Role = Literal["viewer", "merchandiser", "admin"]

_LOCK = "accounts"
# Replicas' clocks differ a little. A session from further ahead would outlast its lifetime.
_CLOCK_SKEW = 5 * MINUTE

accounts = sa.Table(
    "accounts",
    metadata,
    sa.Column("key", Name, primary_key=True),  # see `key_of`
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("role", sa.Text, nullable=False),
    sa.Column("password_hash", sa.Text, nullable=False),
    sa.Column("suspended", sa.Boolean, nullable=False),
    sa.Column("created_at", sa.BigInteger, nullable=False),
    sa.Column("signed_in_at", sa.BigInteger),
)
sessions = sa.Table(
    "account_sessions",
    metadata,
    sa.Column("token_hash", Name, primary_key=True),
    sa.Column("account", Name, nullable=False),
    sa.Column("started_at", sa.BigInteger, nullable=False),
    sa.Column("used_at", sa.BigInteger, nullable=False),
)


class Account(NamedTuple):
    key: str
    name: str
    role: Role
    password_hash: str
    suspended: bool
    created_at: int
    signed_in_at: int | None = None


class Session(NamedTuple):
    name: str
    role: Role
    used_at: int


class Lifetime(NamedTuple):
    """Microseconds until a session ends: since its last use, and since its start."""

    idle: int
    whole: int

    def holds(self, time: int) -> sa.ColumnElement[bool]:
        return sa.and_(
            sessions.c.used_at > time - self.idle,
            sessions.c.started_at > time - self.whole,
            sessions.c.used_at < time + _CLOCK_SKEW,
        )


def key_of(name: str) -> str:
    """What is the same however a name is capitalised, spaced or composed."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


class Accounts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[Account]:
        with self._database.reading() as connection:
            rows = connection.execute(accounts.select().order_by(accounts.c.key))
            return [Account(*row) for row in rows]

    def find(self, name: str) -> Account | None:
        with self._database.reading() as connection:
            return _find(connection, name)

    def add(self, name: str, role: Role, password_hash: str, time: int) -> Account:
        account = Account(key_of(name), name, role, password_hash, False, time)
        with self._locked() as connection:
            if _find(connection, name):
                raise Conflict("Someone has this name already.")
            connection.execute(accounts.insert().values(account._asdict()))
        return account

    def change(
        self,
        name: str,
        role: Role | None = None,
        password_hash: str | None = None,
        suspended: bool | None = None,
    ) -> Account | None:
        """Set what is given. Any real change ends the account's sessions. None for no account."""
        with self._locked() as connection:
            if not (old := _find(connection, name)):
                return None
            new = old._replace(
                role=role or old.role,
                password_hash=password_hash or old.password_hash,
                suspended=old.suspended if suspended is None else suspended,
            )
            if new != old:
                _replace(connection, old, new)
        return new

    def change_own_password(self, checked: Account, password_hash: str) -> bool:
        """False if the account has changed since its old password was `checked`."""
        with self._locked() as connection:
            if old := _still(connection, checked):
                _replace(connection, old, old._replace(password_hash=password_hash))
        return old is not None

    def delete(self, name: str) -> bool:
        with self._locked() as connection:
            if old := _find(connection, name):
                _replace(connection, old, None)
        return old is not None

    def suspend_all(self) -> int:
        """End every session, and let nobody in until an admin does. Returns how many accounts."""
        with self._locked() as connection:
            connection.execute(sessions.delete())
            return connection.execute(accounts.update().values(suspended=True)).rowcount

    def start_session(
        self, checked: Account, password_hash: str, token_hash: str, time: int, lifetime: Lifetime
    ) -> bool:
        """False if the account has changed since its password was `checked`.

        `password_hash` is the account's, or a stronger hash of the same password.
        """
        with self._locked() as connection:
            if not _still(connection, checked):
                return False
            own = accounts.update().where(accounts.c.key == checked.key)
            connection.execute(own.values(signed_in_at=time, password_hash=password_hash))
            connection.execute(sessions.delete().where(~lifetime.holds(time)))
            row = {"token_hash": token_hash, "account": checked.key}
            connection.execute(sessions.insert().values(started_at=time, used_at=time, **row))
        return True

    def session(self, token_hash: str, time: int, lifetime: Lifetime) -> Session | None:
        found = (
            sa.select(accounts.c.name, accounts.c.role, sessions.c.used_at)
            .join(sessions, sessions.c.account == accounts.c.key)
            .where(sessions.c.token_hash == token_hash, lifetime.holds(time))
        )
        with self._database.reading() as connection:
            row = connection.execute(found).first()
        return Session(*row) if row else None

    def use_session(self, token_hash: str, time: int) -> None:
        with self._database.writing() as connection:
            own = sessions.update().where(sessions.c.token_hash == token_hash)
            connection.execute(own.values(used_at=time))

    def end_session(self, token_hash: str) -> None:
        with self._database.writing() as connection:
            connection.execute(sessions.delete().where(sessions.c.token_hash == token_hash))

    @contextmanager
    def _locked(self) -> Iterator[sa.Connection]:
        with self._database.writing() as connection:
            state.lock(connection, _LOCK)
            yield connection


def _find(connection: sa.Connection, name: str) -> Account | None:
    if not (key := key_of(name)).isprintable():  # PostgreSQL refuses a NUL
        return None
    row = connection.execute(accounts.select().where(accounts.c.key == key)).first()
    return Account(*row) if row else None


def _still(connection: sa.Connection, checked: Account) -> Account | None:
    found = _find(connection, checked.name)
    is_same = found and found.password_hash == checked.password_hash and not found.suspended
    return found if is_same else None


def _replace(connection: sa.Connection, old: Account, new: Account | None) -> None:
    """Write `new` in place of `old`, or delete that, and end its sessions."""
    if old.role == "admin":
        others = sa.select(accounts.c.suspended).where(
            accounts.c.role == "admin", accounts.c.key != old.key
        )
        suspended = connection.scalars(others).all()
        stays = new is not None and new.role == "admin"
        stops_working = not old.suspended and (not stays or (new is not None and new.suspended))
        if (not stays and not suspended) or (stops_working and all(suspended)):
            raise Conflict("This is the last admin. First make someone else an admin.")
    own = accounts.c.key == old.key
    written = accounts.update().values(new._asdict()) if new else accounts.delete()
    connection.execute(written.where(own))
    connection.execute(sessions.delete().where(sessions.c.account == old.key))
