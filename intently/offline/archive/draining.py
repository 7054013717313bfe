"""Live events, from the live store's streams into the archive.

A stream is trimmed only after the archive's manifest lists its events. After a crash in between
they are read again, and the archive knows their keys: each ends up there exactly once.
"""

import asyncio
import json
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TypeVar

from intently.core.events import REPORTED
from intently.storage.errors import StorageUnavailable, cause
from intently.storage.live.protocol import Store
from intently.storage.storage import Storage

EVENTS_AT_ONCE = 100_000
_T = TypeVar("_T")


def with_store(storage: Storage, work: Callable[[Store], Awaitable[_T]]) -> _T:
    """Run `work` on a new, patient connection to the live store, and return its result."""

    async def run() -> _T:
        store = storage.live(patient=True)
        try:
            return await work(store)
        finally:
            await store.close()

    return asyncio.run(run())


def drain(storage: Storage) -> int:
    """Returns how many events the archive gained, not counting orders that pages reported."""
    return with_store(storage, partial(_drain, storage))


async def _drain(storage: Storage, store: Store) -> int:
    added = 0
    while True:
        records, marks = await store.backlog(EVENTS_AT_ONCE)
        if records:
            added += _archive(storage, records)
        await store.trim(marks)
        # Under steady traffic the streams are never empty. The rest waits for the next time.
        if len(records) < EVENTS_AT_ONCE // 100:
            return added


def _archive(storage: Storage, records: list[bytes]) -> int:
    # Imported here, so that finding nothing to do is cheap.
    import polars as pl

    from intently.offline.archive.archive import Archive
    from intently.offline.archive.table import EVENTS

    events = list(map(json.loads, records))
    reported = pl.Series([REPORTED in event for event in events])
    try:
        with Archive(storage).writing() as change:
            rows = change.positioned(pl.DataFrame(events, schema=EVENTS))
            change.add_reported(rows.filter(reported))
            return 0 if reported.all() else change.add_live(rows.filter(~reported))
    except (OSError, pl.exceptions.ComputeError, StorageUnavailable) as error:
        reason = error if isinstance(error, StorageUnavailable) else cause(error)
        raise StorageUnavailable(
            f"The archive cannot be written, so events wait in the store. {reason}"
        ) from None
