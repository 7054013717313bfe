"""How the event loop uses the database and the objects without ever blocking on them."""

import asyncio
import logging
import threading
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import Future
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

from intently.core.errors import UserError
from intently.storage.errors import StorageUnavailable

log = logging.getLogger("intently")

_GIVE_UP_SECONDS = 30

Result = TypeVar("Result")


def started(function: Callable[..., Result], *arguments: Any) -> Future[Result]:
    """Run it in a thread of its own. Hung calls would fill a thread pool and delay the exit."""
    future: Future[Result] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(function(*arguments))
            except BaseException as error:
                future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def in_thread(function: Callable[..., Result], *arguments: Any) -> asyncio.Future[Result]:
    return asyncio.wrap_future(started(function, *arguments))


class Availability:
    """Whether the database, or the objects, answered the last probe."""

    def __init__(self, silence: str, seconds: float) -> None:
        """`silence` is the problem once a probe has taken so many `seconds`."""
        self.problem: str | None = None
        self._silence, self._seconds = silence, seconds
        self._waiting: set[asyncio.Timeout] = set()

    async def probe(self, function: Callable[[], Result]) -> Result | None:
        """Its result, or None if it failed. A late answer still ends the outage."""
        call = in_thread(function)
        try:
            await asyncio.wait([call], timeout=self._seconds)
            if not call.done():
                self._note(self._silence)
            result = await asyncio.wait_for(call, _GIVE_UP_SECONDS)
        except TimeoutError:
            return None
        except (UserError, OSError) as error:
            self._note(str(error))
            return None
        self._note(None)
        return result

    @asynccontextmanager
    async def needed(self) -> AsyncIterator[None]:
        """The block raises StorageUnavailable as soon as there is an outage, even if it hangs."""
        if self.problem:
            raise StorageUnavailable(self.problem)
        timeout = asyncio.timeout(None)
        try:
            async with timeout:
                self._waiting.add(timeout)
                yield
        except TimeoutError:
            if not timeout.expired():
                raise
            raise StorageUnavailable(self.problem or self._silence) from None
        finally:
            self._waiting.discard(timeout)

    async def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        async with self.needed():
            return await in_thread(function, *arguments)

    def _note(self, problem: str | None) -> None:
        if problem and problem != self.problem:
            log.error("%s", problem)
        self.problem = problem
        while problem and self._waiting:
            self._waiting.pop().reschedule(0)


class Updater:
    """Runs an update whenever a version in the database changes, and again if it fails."""

    def __init__(self, update: Callable[[], Awaitable[None]], retry_seconds: float) -> None:
        self.problem: str | None = None
        self._update, self._retry_seconds = update, retry_seconds
        self.version = 0  # the last that was noticed
        # Changes are numbered as they are noticed. These are the last that was noticed, that the
        # running update covers, that a finished update covered, and that lists need not wait for.
        self._noticed = self._covered = self._ended = self._excused = 0
        self._changed, self._progress = asyncio.Event(), asyncio.Event()

    def notice(self, version: int) -> None:
        if version != self.version:
            self.version, self._noticed = version, self._noticed + 1
            self._changed.set()

    def excuse(self) -> None:
        """Let lists go on from the old state while the running update lasts."""
        self._excused = self._covered
        self._wake_waiters()

    async def caught_up(self, *, or_excused: bool = False) -> None:
        """Wait until an update that covers every change noticed so far has ended or failed."""
        target = self._noticed
        while self._ended < target and not (or_excused and self._excused >= target):
            await self._progress.wait()

    async def run(self) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(self._retry_seconds if self.problem else None):
                    await self._changed.wait()
            self._changed.clear()
            self._covered = self._noticed
            try:
                await self._update()
                self.problem = None
            except Exception as error:
                self.fail(error)
            self._ended = self._covered
            self._wake_waiters()

    def fail(self, error: Exception) -> None:
        is_known = isinstance(error, UserError)
        problem = str(error) if is_known else "A change could not be taken in. See the log."
        if problem != self.problem:
            log.error("%s", problem, exc_info=None if is_known else error)
        self.problem = problem

    def _wake_waiters(self) -> None:
        self._progress.set()
        self._progress = asyncio.Event()
