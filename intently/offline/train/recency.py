"""The moment from which the models count an event's age."""

import narwhals as nw
import numpy as np

from intently.clock import now
from intently.core.fields import DAY
from intently.core.kernels import Longs

_LONG_SILENCE = 2 * DAY
_CLOCK_JUMP = 30 * DAY
_FEW_SESSIONS = 0.05  # of all, and at most a usual day's


def log_end(session_ends: Longs) -> int:
    """The end of the last session, unless only a few came after a long silence or lie ahead.

    Counted from such a one, all else would have faded, and a visitor or a wrong clock would set
    the trends. `session_ends` is sorted.
    """
    past = session_ends[session_ends <= now() + DAY]
    if not len(times := past if len(past) else session_ends):
        return 0
    # On a small shop, the sessions of a clock that is far ahead right now are more than a few.
    earlier = times[times <= times[-1] - DAY]
    if 2 * len(earlier) > len(times) and times[len(earlier)] - earlier[-1] > _CLOCK_JUMP:
        times = earlier
    few = min(int(_FEW_SESSIONS * len(times)), len(times) // len(np.unique(times // DAY)))
    last = times[-few - 1 :]
    silences = np.flatnonzero(np.diff(last) > _LONG_SILENCE)
    return int(last[silences[0]] if len(silences) else last[-1])


def days_before(end: int) -> nw.Expr:
    """An event after the end is new. One that a wrong clock dated ahead fades with its distance."""
    days = (end - nw.col("timestamp")) / DAY
    return (
        nw.when(nw.col("timestamp") > max(end, now() + DAY)).then(-1 * days).otherwise(days.clip(0))
    )
