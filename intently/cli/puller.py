"""A follower's puller, in a process of its own, so that it takes no time from requests."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from intently.app.following.main import Main
from intently.app.following.puller import Puller
from intently.app.json_log import log_as_json
from intently.app.settings import Settings
from intently.offline.worker import tether

log = logging.getLogger("intently")

_CHECK_SECONDS = 1


@contextmanager
def puller_beside(settings: Settings, formats: dict[str, int]) -> Iterator[None]:
    stop = threading.Event()

    def keep() -> None:
        while not stop.is_set():
            with tether.start(__name__, settings, formats) as puller:
                while not stop.wait(_CHECK_SECONDS):
                    if puller.poll() is not None:
                        log.error("The puller ended with status %d.", puller.returncode)
                        break

    keeper = threading.Thread(target=keep, daemon=True)
    keeper.start()
    try:
        yield
    finally:
        stop.set()
        keeper.join()


if __name__ == "__main__":
    # Every step of it is atomic or is taken up again, so it may end at any moment.
    settings, formats = tether.attach(lambda: os._exit(0))
    log_as_json()
    Puller(settings, Main(settings, formats)).run()
