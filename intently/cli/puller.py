"""A follower's puller, in a process of its own, so that it takes no time from requests."""

import os
from contextlib import AbstractContextManager

from intently.app.following.main import Main
from intently.app.following.puller import Puller
from intently.app.json_log import log_as_json
from intently.app.settings import Settings
from intently.offline.worker import tether
from intently.offline.worker.beside import kept_running


def puller_beside(settings: Settings, formats: dict[str, int]) -> AbstractContextManager[None]:
    return kept_running("puller", __name__, settings, formats, check_seconds=1)


if __name__ == "__main__":
    # Every step of it is atomic or is taken up again, so it may end at any moment.
    settings, formats = tether.attach(lambda: os._exit(0))
    log_as_json()
    Puller(settings, Main(settings, formats)).run()
