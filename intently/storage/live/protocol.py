"""What every store does."""

import logging
import time
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from intently.core.fields import DAY
from intently.core.profile.entries import Write
from intently.storage.errors import OtherShop

log = logging.getLogger("intently")

# What names a person is kept for less than 30 days, even if the worker is a little late.
SERVED_LIFETIME = 29 * DAY
# A full store, or a cluster that lacks a node, fails some requests and serves others.
_QUIET_SECONDS = 5


class StoreUnavailable(Exception):
    """The store did not answer, or refused. Some of the writes may have happened.

    Its text is fit for any caller: it holds no address, password or id. `profiles` has what an
    exchange read, if only its writes were refused.
    """

    def __init__(self, message: str, profiles: list[bytes] | None = None) -> None:
        super().__init__(message)
        self.profiles = profiles


class _OtherShopWhileServing(StoreUnavailable, OtherShop):
    """The API treats this as any outage: lists are degraded, and events get 503."""


def other_shop(message: str, patient: bool) -> OtherShop:
    """A patient caller is a command or a job, which must stop and not go on without the store."""
    return OtherShop(message) if patient else _OtherShopWhileServing(message)


class Mark(NamedTuple):
    """The shop that a live store belongs to."""

    shop_id: str
    upgraded: bool = False  # whether the shop is older than marks, and may take unmarked data


class Backlog(NamedTuple):
    records: list[bytes]
    marks: dict[str, str]  # for each stream, the position of the last record taken


class Store(Protocol):
    """Every call checks the mark first, and raises OtherShop if the store is another shop's."""

    async def exchange(
        self, writes: Sequence[Write], owners: Sequence[str] = ()
    ) -> tuple[int, list[bytes]]:
        """Store the writes, then read these owners' profiles, in one round trip.

        A write reaches its profile and the stream in one atomic step, unless the profile has its
        key already. A purchase reaches the stream even then, since the archive prefers the shop's
        report of an order to a page's. A retry (see `Write.repeats`) reaches neither.

        Returns how many were new, and each owner's entries.

        With owners it is for a list, which a page waits for, so it gives up much sooner.
        """

    async def backlog(self, limit: int) -> Backlog:
        """The oldest records in the streams, about `limit` at most."""

    async def add_served(self, batch: bytes) -> None:
        """Append a batch of served lists to a stream of their own. A retry may add it twice.

        With no worker to take them, the oldest batches are dropped, by size and by age.
        """

    async def served(self, max_bytes: int) -> Backlog:
        """The oldest batches of served lists, until they add up to `max_bytes` or just over."""

    async def trim(self, marks: dict[str, str]) -> None:
        """Drop the records or batches up to these marks, once they are stored elsewhere."""

    async def waiting(self) -> int:
        """How many events the streams hold."""

    async def newest(self, limit: int) -> list[bytes]:
        """The records that reached the streams last, latest first."""

    async def records(self) -> list[bytes]:
        """Every record in the streams."""
        return (await self.backlog(2**40)).records

    async def forget(self, owners: Sequence[str]) -> None:
        """Delete these owners' profiles. Their records stay in the streams."""

    async def forget_everyone(self) -> None:
        """Drop every profile, and leave the streams."""
        await self.check()
        await self.take_over()

    async def check(self) -> None:
        """Mark a store that has no mark yet, and refuse another shop's."""

    async def take_over(self) -> None:
        """For a restore: make the store this shop's, whoever's it was, and forget everyone."""

    async def close(self) -> None: ...


class Outage:
    """Makes an outage a few lines in the log, however many requests meet it."""

    def __init__(self) -> None:
        self._causes: set[str] = set()
        self._failures = 0
        self._last = 0.0

    def failed(self, error: StoreUnavailable) -> None:
        self._failures += 1
        self._last = time.monotonic()
        if (cause := str(error)) not in self._causes:
            self._causes.add(cause)
            log.error("The store is unavailable. %s", cause)

    def succeeded(self) -> None:
        if self._causes and time.monotonic() - self._last > _QUIET_SECONDS:
            log.info("The store works again. Calls that failed: %d.", self._failures)
            self._causes.clear()
            self._failures = 0
