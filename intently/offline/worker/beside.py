"""A worker for as long as the API runs."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from intently.app.settings import Settings
from intently.offline.worker import tether

log = logging.getLogger("intently")

_CHECK_SECONDS = 2


@contextmanager
def worker_beside(settings: Settings) -> Iterator[None]:
    stop = threading.Event()
    keeper = threading.Thread(target=_keep, args=(settings, stop), daemon=True)
    keeper.start()
    try:
        yield
    finally:
        stop.set()
        keeper.join()


def _keep(settings: Settings, stop: threading.Event) -> None:
    while not stop.is_set():
        # Leaving the block lets the worker go, and waits for it.
        with tether.start("intently.offline.worker", settings) as worker:
            while not stop.wait(_CHECK_SECONDS):
                if worker.poll() is not None:
                    log.error("The worker ended with status %d. Restarting it.", worker.returncode)
                    break
