"""An outage is a few lines in the log, however many requests meet it."""

import logging
import time

from intently.storage.live.protocol import StoreUnavailable

log = logging.getLogger("intently")

# A full store, or a cluster that lacks a node, fails some requests and serves others.
_QUIET_SECONDS = 5


class Outage:
    def __init__(self) -> None:
        self.causes: set[str] = set()
        self._failures = 0
        self._last = 0.0

    def failed(self, error: StoreUnavailable) -> None:
        self._failures += 1
        self._last = time.monotonic()
        if (cause := str(error)) not in self.causes:
            self.causes.add(cause)
            log.error("The store is unavailable. %s", cause)

    def succeeded(self) -> None:
        if self.causes and time.monotonic() - self._last > _QUIET_SECONDS:
            log.info("The store works again. Calls that failed: %d.", self._failures)
            self.causes.clear()
            self._failures = 0
