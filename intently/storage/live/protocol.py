"""What every store does."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from intently.core.fields import DAY
from intently.core.profile.entries import Write

FORMAT = 1
# What names a person is kept for less than 30 days, even if the worker is a little late.
SERVED_LIFETIME = 29 * DAY


class StoreUnavailable(Exception):
    """The store did not answer, or refused. Some of the writes may have happened.

    Its text is fit for any caller: it holds no address, password or id. `profiles` has what an
    exchange read, if only its writes were refused.
    """

    def __init__(self, message: str, profiles: list[bytes] | None = None) -> None:
        super().__init__(message)
        self.profiles = profiles


class Backlog(NamedTuple):
    records: list[bytes]
    marks: dict[str, str]  # for each stream, the position of the last record taken


class Store(Protocol):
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

    async def forget(self, owners: Sequence[str]) -> None:
        """Delete these owners' profiles. Their records stay in the streams."""

    async def forget_everyone(self) -> None:
        """Delete every profile, and leave the streams."""

    async def close(self) -> None: ...
