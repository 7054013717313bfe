"""A worker, or another process, for as long as the API runs."""

import logging
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from intently.offline.worker import child
from intently.settings import Settings

log = logging.getLogger("intently")


def worker_beside(settings: Settings) -> AbstractContextManager[None]:
    return kept_running("worker", "intently.offline.worker", settings, check_seconds=2)


@contextmanager
def kept_running(
    name: str, module: str, *arguments: object, check_seconds: float
) -> Iterator[None]:
    """A tethered process for as long as the block lasts, started again whenever it ends."""
    stop = threading.Event()

    def keep() -> None:
        while not stop.is_set():
            # Leaving the block lets the process go, and waits for it.
            with child.start(module, *arguments) as child:
                while not stop.wait(check_seconds):
                    if (status := child.poll()) is not None:
                        log.error("The %s ended with status %d. Restarting it.", name, status)
                        break

    keeper = threading.Thread(target=keep, daemon=True)
    keeper.start()
    try:
        yield
    finally:
        stop.set()
        keeper.join()
