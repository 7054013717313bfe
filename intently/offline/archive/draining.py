"""Live events, from the store's streams into the archive.

A stream is trimmed only after the archive's manifest lists its events. After a crash in between
they are read again, and the archive knows their keys: each ends up there exactly once.
"""

import asyncio
import json

from intently.core.errors import UserError
from intently.settings import Settings
from intently.storage.disk import cause
from intently.storage.live import open_store

EVENTS_AT_ONCE = 100_000


def drain(settings: Settings) -> int:
    """Returns how many events the archive gained, not counting orders that pages reported."""
    if not settings.redis_url and not (settings.data / "store.db").exists():
        return 0
    return asyncio.run(_drain(settings))


async def _drain(settings: Settings) -> int:
    store, added = open_store(settings), 0
    try:
        while True:
            records, marks = await store.backlog(EVENTS_AT_ONCE)
            if records:
                added += _archive(settings, records)
            await store.trim(marks)
            # Under steady traffic the streams are never empty. The rest waits for the next time.
            if len(records) < EVENTS_AT_ONCE // 100:
                return added
    finally:
        await store.close()


def _archive(settings: Settings, records: list[bytes]) -> int:
    # Imported here, so that finding nothing to do is cheap.
    import polars as pl

    from intently.offline.archive.archive import Archive
    from intently.offline.archive.table import EVENTS

    events = list(map(json.loads, records))
    hearsay = pl.Series(["hearsay" in event for event in events])
    try:
        with Archive(settings.path("archive")).writing() as change:
            rows = change.positioned(pl.DataFrame(events, schema=EVENTS))
            change.add_hearsay(rows.filter(hearsay))
            return 0 if hearsay.all() else change.add_live(rows.filter(~hearsay))
    except (OSError, pl.exceptions.ComputeError) as error:
        raise UserError(
            f"The archive cannot be written, so events wait in the store. {cause(error)}"
        ) from None
