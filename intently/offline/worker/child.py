"""Child processes that end with their parent, however the parent ends.

The child's standard input is a pipe that only the parent can write to. It brings the arguments,
which may hold secrets, and then stays open until the parent closes it or dies.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from intently.app.json_log import log_as_json
from intently.storage.storage import Storage


def start(module: str, *arguments: object) -> subprocess.Popen[bytes]:
    """Run a module as the leader of a new process group."""
    # Not a new session: Linux shares the processor between sessions without regard to niceness.
    child = subprocess.Popen(
        [sys.executable, "-P", "-m", module],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        process_group=0,
    )
    assert child.stdin
    with suppress(BrokenPipeError):  # the caller finds that it has died
        child.stdin.write(pickle.dumps(arguments))
    return child


def end(child: subprocess.Popen[bytes], storage: Storage) -> None:
    """Tell the process to end, and wait for it. Its leases are then free, however it ended."""
    assert child.stdin
    child.stdin.close()
    child.wait()
    storage.leases.release_for(child.pid)


def attach(on_parent_gone: Callable[[], object]) -> Any:
    """In the child: set up the log, and return `start`'s arguments. `end` runs the callback too."""
    log_as_json()
    arguments = pickle.load(sys.stdin.buffer)

    def watch() -> None:
        os.read(sys.stdin.fileno(), 1)
        on_parent_gone()

    threading.Thread(target=watch, daemon=True).start()
    return arguments
