"""The system's clock. Ranking takes the time as a parameter, and never reads this."""

import time


def now() -> int:
    """Microseconds since 1970, UTC."""
    return time.time_ns() // 1000
