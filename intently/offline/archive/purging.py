"""Delete erased people's events, and those past `retention_days`, from the archive's files."""

from collections.abc import Iterator, Mapping

import polars as pl

from intently.clock import now
from intently.core.fields import DAY
from intently.core.profile.entries import HEADER
from intently.offline.archive.archive import Archive, Change
from intently.offline.archive.draining import with_store
from intently.offline.archive.erased import erased_owners, is_hidden
from intently.storage.database.archive import READERS, Purged
from intently.storage.database.erasures import erase, read_erasures
from intently.storage.live.protocol import Store, StoreUnavailable
from intently.storage.storage import Storage

# Only the rows that a purge deletes tell whose live profiles to delete. So while the live store is
# down, the purge is put off, but for no longer than this after the erasure.
_LONGEST_DELAY = DAY // 4
_TIME = pl.col("timestamp")


def purge(storage: Storage, time: int) -> int:
    """Purge as of `time`, from which `retention_days` count back. Returns how many events went."""
    archive, days = Archive(storage), storage.settings.retention_days
    cutoff = time - days * DAY if days else 0
    with archive.writing() as change:
        manifest, last = change.manifest, change.manifest.purged
        erasures = read_erasures(storage)  # one that is made meanwhile calls for another purge
        erased = erased_owners(archive.rows(manifest.listed), erasures)
        try:
            forget_erased(storage, erased)
        except StoreUnavailable:
            new = erasures.records[last.erasures :]
            if new and time - new[0].made < _LONGEST_DELAY:
                raise
        # Record their browsers too, before the rows that link them to the customers are deleted.
        erase(storage, erased)
        events, items = manifest.events, _items(archive.rows(manifest.files))
        _delete(archive, change, is_hidden(erased) | (cutoff > _TIME))
        events -= manifest.events
        manifest.purged = Purged(
            at=now(),
            erasures=erasures.version,
            oldest_kept=archive.rows(manifest.listed).select(_TIME.min()).collect().item(),
            events=last.events + events,
            items=last.items + (items - _items(archive.rows(manifest.files)) if events else 0),
        )
    delete_replaced(archive)
    return events


def delete_replaced(archive: Archive) -> None:
    """Delete the files that were retired up to the last purge, unless they may be in use."""
    with archive.writing() as change:
        if not archive.storage.leases.held(READERS):
            change.delete_retired(change.manifest.purged.at)


def forget_erased(storage: Storage, erased: Mapping[str, int]) -> None:
    """Delete the live profiles that hold erased events, whole.

    Later events in them are in the archive, and count after a training.
    """

    async def forget(store: Store) -> None:
        for owner, until in erased.items():
            _, (entries,) = await store.exchange([], [owner])
            if any(time <= until for time in _times(entries)):
                await store.forget([owner])

    if erased:
        with_store(storage, forget)


def _times(entries: bytes) -> Iterator[int]:
    start = 0
    while start < len(entries):
        _, time, _, _, length = HEADER.unpack_from(entries, start)
        yield time
        start += HEADER.size + length


def _delete(archive: Archive, change: Change, unwanted: pl.Expr) -> None:
    manifest = change.manifest
    copies = [*(one.spares for one in manifest.sources), manifest.reported]
    if any(copies):
        # A copy of an event may name another owner or time, and would take the event's place.
        gone = archive.rows(manifest.files).filter(unwanted).select("key")
        twin = pl.col("key").is_in(gone.collect(engine="streaming")["key"].implode())
        for listing in copies:
            change.delete(listing, unwanted | twin)
    for one in manifest.sources:
        change.delete(one.files, unwanted)


def _items(events: pl.LazyFrame) -> int:
    return len(events.select("item_id").drop_nulls().unique().collect(engine="streaming"))
