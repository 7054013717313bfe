"""Allowances of wrong passwords, which all replicas share."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from intently.core.fields import DAY
from intently.storage.database import state
from intently.storage.database.connection import Database, insert_or_update
from intently.storage.database.schema import Name, metadata

_LOCK = "sign-in-attempts"

attempts = sa.Table(
    "sign_in_attempts",
    metadata,
    sa.Column("key", Name, primary_key=True),
    sa.Column("full_at", sa.BigInteger, nullable=False, index=True),
)


class Bucket(NamedTuple):
    """It holds `size` attempts, and regains one in each `interval` of microseconds."""

    key: str
    size: int
    interval: int


def spend(database: Database, buckets: Sequence[Bucket], clock: Callable[[], int]) -> int:
    """Take an attempt from every bucket and return 0, or return the microseconds to wait.

    The clock is read after the buckets, since other attempts may overtake this one on its way.
    """
    with database.reading() as connection:  # so that a refused flood takes no lock
        full_at = _full_at(connection, buckets)
    if wait := _wait(_owed(full_at, clock())):
        return wait
    with database.writing() as connection:
        state.lock(connection, _LOCK)
        owed = _owed(_full_at(connection, buckets), time := clock())
        if wait := _wait(owed):
            return wait
        connection.execute(attempts.delete().where(~attempts.c.full_at.between(time, time + DAY)))
        rows = [{"key": one.key, "full_at": time + debt} for one, debt in owed.items()]
        insert_or_update(connection, [attempts.c.key], rows, ["full_at"])
    return 0


def refund(database: Database, buckets: Sequence[Bucket]) -> None:
    """Give back the attempt that `spend` took."""
    with database.writing() as connection:
        state.lock(connection, _LOCK)
        for bucket in buckets:
            own = attempts.update().where(attempts.c.key == bucket.key)
            connection.execute(own.values(full_at=attempts.c.full_at - bucket.interval))


def _full_at(connection: sa.Connection, buckets: Sequence[Bucket]) -> dict[Bucket, int]:
    keys = [bucket.key for bucket in buckets]
    rows = connection.execute(attempts.select().where(attempts.c.key.in_(keys)))
    stored = {row.key: row.full_at for row in rows}
    return {bucket: stored.get(bucket.key, 0) for bucket in buckets}


def _owed(full_at: dict[Bucket, int], time: int) -> dict[Bucket, int]:
    """How long each would take to fill after one more attempt."""
    owed = {}
    for bucket, full in full_at.items():
        debt = full - time
        # Only a clock that was ahead leaves a debt far above the bucket's size.
        is_real = 0 < debt <= (bucket.size + 1) * bucket.interval
        owed[bucket] = bucket.interval + (debt if is_real else 0)
    return owed


def _wait(owed: dict[Bucket, int]) -> int:
    return max(0, *(debt - bucket.size * bucket.interval for bucket, debt in owed.items()))
