"""Whether anyone is reading the archive. A purge deletes the files that it replaced once not."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from intently.core.fields import DAY

# How long a frame from `scan` stays readable after an undo, a merge or a purge has dropped its
# files. Short enough that erased events are gone within a day, even under a reader that hangs.
RETIRED_FOR = DAY // 2


@contextmanager
def reading(archive: Path) -> Iterator[None]:
    with ExitStack() as stack:
        if archive.exists():
            stack.enter_context(_locked(archive, fcntl.LOCK_SH))
        yield


def is_being_read(archive: Path) -> bool:
    try:
        with _locked(archive, fcntl.LOCK_EX | fcntl.LOCK_NB):
            return False
    except BlockingIOError:
        return True


@contextmanager
def _locked(folder: Path, how: int) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, how)
        yield
    finally:
        os.close(descriptor)
