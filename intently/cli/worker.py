import threading

from intently.cli.terminal import DataFlag, messages, open_storage
from intently.settings import load_settings


def worker(data: DataFlag = None) -> None:
    """Run the jobs that the API queues. `serve` starts one itself, unless told not to."""
    settings = load_settings(data=data)
    from intently.app.json_log import log_as_json
    from intently.offline.worker.loop import work

    with open_storage(settings) as storage:
        messages.print("Waiting for jobs.")
        log_as_json()
        work(storage, threading.Event())
