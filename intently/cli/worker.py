import threading

from intently.cli.terminal import DataFlag, messages
from intently.settings import load_settings


def worker(data: DataFlag = None) -> None:
    """Run the jobs that the API queues. `serve` starts one itself, unless told not to."""
    settings = load_settings(data=data)
    from intently.offline.worker.loop import work

    messages.print(f"Waiting for jobs in {settings.data}.")
    work(settings, threading.Event())
