"""The time by which old data is deleted and trainings are scheduled.

A system's clock can jump far ahead and back, and what was deleted meanwhile would stay deleted.
So a long step forward is believed only once it has lasted for a day of work.
"""

from intently.clock import now
from intently.core.fields import DAY
from intently.storage.database.connection import Database
from intently.storage.database.state import Document

LONGEST_STEP = 3 * DAY  # a shop may be stopped over a weekend
PROBATION = DAY


class TrustedClock(Document, name="clock"):
    time: int = 0
    doubted_for: int = 0


def trusted_time(database: Database, elapsed: int = 0) -> int:
    """The system's time, or the last one that was believed while that is in doubt.

    `elapsed` is how long the caller knows to have passed since its last call.
    """
    with TrustedClock.changing(database) as clock:
        time = now()
        if clock.time and time - clock.time > LONGEST_STEP and clock.doubted_for < PROBATION:
            clock.time += elapsed
            clock.doubted_for += elapsed
        else:
            clock.time, clock.doubted_for = time, 0
    return clock.time
