"""Delete erased people's events, and those past `retention_days`, from the archive's files."""

import asyncio
from contextlib import closing

import polars as pl

from intently.core.fields import DAY, now
from intently.offline.archive.archive import Archive, Change
from intently.offline.archive.erased import erased_owners, is_hidden
from intently.offline.archive.profiles import forget_erased
from intently.offline.archive.readers import is_being_read
from intently.settings import Settings
from intently.storage.database.archive import Purged, erasures_mark
from intently.storage.database.erasures import Erasures
from intently.storage.live.protocol import StoreUnavailable

# Only the archive's rows tell whose profiles to delete. So a purge waits a while for the store.
_PATIENCE = DAY // 4
_TIME = pl.col("timestamp")


def purge(settings: Settings, time: int) -> int:
    """Returns how many events the archive lost."""
    archive = Archive(settings.path("archive"))
    cutoff = time - settings.retention_days * DAY if settings.retention_days else 0
    with closing(Erasures(settings)) as erasures, archive.writing() as change:
        manifest, last = change.manifest, change.manifest.purged
        # Counted first: an erasure that is made meanwhile calls for another purge.
        records = erasures.records()
        erased = erased_owners(archive.rows(manifest.listed), erasures)
        try:
            asyncio.run(forget_erased(settings, erased))
        except StoreUnavailable:
            if (
                time - min((one.made for one in records if one.made > last.at), default=0)
                < _PATIENCE
            ):
                raise
        erasures.erase(erased)  # the browsers among them, before their only trace goes
        events, items = manifest.events, _items(archive.rows(manifest.files))
        _delete(archive, change, is_hidden(erased) | (cutoff > _TIME))
        events -= manifest.events
        manifest.purged = Purged(
            at=now(),
            erasures=erasures_mark(records),
            oldest_kept=archive.rows(manifest.listed).select(_TIME.min()).collect().item(),
            events=last.events + events,
            items=last.items + (items - _items(archive.rows(manifest.files)) if events else 0),
        )
    delete_replaced(archive)
    return events


def delete_replaced(archive: Archive) -> None:
    """The files that left the archive up to the last purge, unless someone may be reading them."""
    with archive.writing() as change:
        manifest = change.manifest
        if not is_being_read(archive.folder):
            last = manifest.purged.at
            manifest.retired = {name: at for name, at in manifest.retired.items() if at > last}


def _delete(archive: Archive, change: Change, unwanted: pl.Expr) -> None:
    manifest = change.manifest
    copies = [(one.id, one.spares) for one in manifest.sources] + [(0, manifest.hearsay)]
    if any(listing for _, listing in copies):
        # A copy of an event may name another owner or time, and would take the event's place.
        gone = archive.rows(manifest.files).filter(unwanted).select("key")
        twin = pl.col("key").is_in(gone.collect(engine="streaming")["key"].implode())
        for owner_id, listing in copies:
            change.delete(owner_id, listing, unwanted | twin)
    for one in manifest.sources:
        change.delete(one.id, one.files, unwanted)


def _items(events: pl.LazyFrame) -> int:
    return len(events.select("item_id").drop_nulls().unique().collect(engine="streaming"))
