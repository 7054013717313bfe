"""A worker for as long as the API runs: `python -m` runs it, and `worker_beside` keeps it up."""

import logging
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from intently.core.errors import UserError
from intently.offline.worker import child
from intently.offline.worker.loop import work
from intently.storage.storage import Storage

log = logging.getLogger("intently")

_CHECK_SECONDS = 2


@contextmanager
def worker_beside(storage: Storage) -> Iterator[None]:
    """A child process for as long as the block lasts, started again whenever it ends."""
    stop = threading.Event()

    def keep() -> None:
        while not stop.is_set():
            worker = child.start(__name__, storage)
            while not stop.wait(_CHECK_SECONDS):
                if (status := worker.poll()) is not None:
                    log.error("The worker ended with status %d. Restarting it.", status)
                    break
            child.end(worker, storage)

    keeper = threading.Thread(target=keep, daemon=True)
    keeper.start()
    try:
        yield
    finally:
        stop.set()
        keeper.join()


if __name__ == "__main__":
    parent_gone = threading.Event()
    try:
        with child.attach(parent_gone.set)[0] as opened:
            work(opened, parent_gone)
    except UserError as error:
        log.error("The worker cannot open its storage. %s", error)
        sys.exit(os.EX_TEMPFAIL)
