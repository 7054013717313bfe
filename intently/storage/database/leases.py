"""Shows that a living process is using a work folder.

The system drops a file lock when its last holder dies, however it dies. Unlike a process id, that
also works between containers, and unlike a heartbeat it needs no clock.
"""

import fcntl
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO


@dataclass(frozen=True)
class Hold:
    folder: Path
    lock: BinaryIO  # a child process that inherits it is a holder too

    @property
    def job_id(self) -> str:
        return self.folder.name

    def release(self) -> None:
        self.lock.close()


def take_hold(folder: Path) -> Hold | None:
    """None if another holds the folder, or has just removed it."""
    try:
        lock = (folder / "lock").open("ab")
    except FileNotFoundError:
        return None
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        lock.close()
        return None
    return Hold(folder, lock)
