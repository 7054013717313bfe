"""The worker that `beside` starts."""

import threading

from intently.offline.worker import tether
from intently.offline.worker.loop import work

if __name__ == "__main__":
    stop = threading.Event()
    (settings,) = tether.attach(stop.set)
    work(settings, stop)
