"""The worker that `beside` starts."""

import threading

from intently.offline.worker import child
from intently.offline.worker.loop import work

if __name__ == "__main__":
    stop = threading.Event()
    (settings,) = child.attach(stop.set)
    work(settings, stop)
