"""The time by which old data is deleted and trainings are scheduled.

A system's clock can jump far ahead and back, and what was deleted meanwhile would stay deleted.
A shop that was stopped for long looks the same at first. So a long step of the clock is believed
only once the clock has run on from there for a day.
"""

import sqlalchemy as sa

from intently.clock import now
from intently.core.fields import DAY
from intently.storage.database.archive import Manifest
from intently.storage.database.connection import Database
from intently.storage.database.state import Document

LONGEST_STEP = 3 * DAY  # a shop may be stopped over a weekend
PROBATION = DAY


class TrustedClock(Document, name="clock"):
    time: int = 0  # the latest that was believed
    stepped_to: int | None = None  # where a long step that is still in doubt led


def trusted_time(database: Database) -> int:
    """The system's time. While a long step forward is in doubt, the time without that step."""
    archived_at = Manifest.read(database).written_at
    with TrustedClock.changing(database) as clock:
        time = now()
        clock.time = clock.time or archived_at or time
        if clock.stepped_to is not None and abs(time - clock.time) > LONGEST_STEP:
            if 0 <= time - clock.stepped_to < PROBATION:
                return min(time, clock.time + time - clock.stepped_to)
            if time > clock.stepped_to:
                clock.time = clock.stepped_to
        if abs(time - clock.time) > LONGEST_STEP:
            clock.stepped_to = time
        else:
            clock.time, clock.stepped_to = time, None
        return min(time, clock.time)


def redate(database: Database, *columns: sa.Column[int]) -> None:
    """Set to the present the times that a clock wrote while it was ahead, so that they age."""
    with database.writing() as connection:
        present = max(TrustedClock.load(connection).time, now())
        for column in columns:
            ahead = column.table.update().where(column > present + DAY)
            connection.execute(ahead.values({column: present}))
