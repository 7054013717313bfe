"""A person's request for their data, or to be forgotten. Each runs in a process of its own."""

import asyncio
import logging
import pickle
import subprocess
import sys
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

from intently.storage.errors import StorageUnavailable
from intently.storage.storage import Storage

log = logging.getLogger("intently")

AT_ONCE, MOST_PENDING, SECONDS = 2, 20, 300
# The process's exit status when its output says why it could not do it.
REFUSED = 3


class Person(BaseModel):
    id: str
    browser_ids: list[str] = Field(description="The visitor ids seen beside this customer's.")


class Export(Person):
    events: list[dict[str, Any]] = Field(description="Oldest first, with the fields as sent.")


class Erased(Person):
    erased_at: datetime
    degraded: bool = Field(description="The store did not answer. The worker will do its part.")


class PrivacyRequests:
    def __init__(self) -> None:
        self._turns = asyncio.Semaphore(AT_ONCE)
        self._pending = 0

    async def run(self, storage: Storage, action: Literal["export", "erase"], person: str) -> bytes:
        """An `Export` or an `Erased`, as JSON. Raises StorageUnavailable if it may work later."""
        if self._pending >= MOST_PENDING:
            raise StorageUnavailable(f"{MOST_PENDING} exports and erasures are pending.")
        self._pending += 1
        try:
            async with self._turns:
                return await asyncio.to_thread(_run, pickle.dumps((storage, action, person)))
        finally:
            self._pending -= 1


def _run(arguments: bytes) -> bytes:
    # Through a pipe, since anyone on the machine can read a command line.
    command = [sys.executable, "-P", "-m", "intently.offline.person"]
    try:
        done = subprocess.run(command, input=arguments, capture_output=True, timeout=SECONDS)
    except subprocess.TimeoutExpired:
        raise StorageUnavailable(f"Reading the archive took more than {SECONDS} seconds.") from None
    except OSError as error:
        raise StorageUnavailable(f"No process could be started: {error.strerror}.") from None
    if done.returncode == REFUSED:
        raise StorageUnavailable(done.stdout.decode(errors="replace").strip())
    if done.returncode:
        # Only the traceback's places: its message may quote the id.
        lines = done.stderr.decode(errors="replace").splitlines()
        places = [line.strip() for line in lines if line.startswith("  File ")]
        log.error("An export or erasure ended with status %d. %s", done.returncode, places[-5:])
        raise StorageUnavailable("The archive could not be read. See the server's log.")
    return done.stdout
