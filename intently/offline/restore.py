"""A backup into an empty data folder, and the live profiles back into the store."""

import asyncio
import json
import shutil
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from intently.core.erasures import Erasures
from intently.core.errors import UserError, check_format
from intently.core.profile.entries import to_write
from intently.offline.archive.archive import Archive
from intently.offline.archive.erased import erased_owners, is_hidden
from intently.offline.archive.origin import Origin, current_in, origin_of
from intently.offline.backup import FORMAT, MARKER, filling, sync_all
from intently.offline.replay.erasing import erase_from_replays
from intently.settings import Settings, load_settings
from intently.storage.database import keys
from intently.storage.live import open_store
from intently.storage.live.protocol import StoreUnavailable

_WRITES_AT_ONCE = 500


class Restored(NamedTuple):
    made: str
    events: int
    later_erasures: int


def restore(backup: Path, data: Path, latest_erasures: Path | None) -> Restored:
    marker = _marker(backup)
    with filling(data):
        for name in marker["files"]:
            (data / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(backup / name, data / name)
        settings = load_settings(data=data)  # only now is intently.toml there
        # Or a key that was retired since the backup, perhaps because it leaked, would work again.
        if latest_erasures and (latest_keys := latest_erasures.with_name(keys.FILE)).exists():
            shutil.copy2(latest_keys, data / keys.FILE)
        archive = Archive(data / "archive")
        with closing(Erasures(settings)) as erasures:
            later = erasures.adopt(latest_erasures) if latest_erasures else 0
            try:
                asyncio.run(_refill(settings, _untrained(settings, archive, erasures)))
            except StoreUnavailable as error:
                raise UserError(f"Nothing was restored: start the store first. {error}") from None
        erase_from_replays(settings)
        sync_all(data)
    return Restored(marker["made"], archive.manifest().events, later)


def _marker(backup: Path) -> Any:
    try:
        marker = json.loads((backup / MARKER).read_bytes())
        check_format(str(backup), marker["format"], FORMAT)
        for name, size in marker["files"].items():
            file = backup / name
            inside = not Path(name).is_absolute() and ".." not in Path(name).parts
            if not (inside and file.is_file() and file.stat().st_size == size):
                raise UserError(f"{file} is missing or altered. Use another backup.")
    except (FileNotFoundError, ValueError, LookupError, TypeError, AttributeError):
        raise UserError(f"{backup} is no whole backup: {MARKER} is missing or damaged.") from None
    return marker


def _untrained(settings: Settings, archive: Archive, erasures: Erasures) -> pl.DataFrame:
    """The live events that the current snapshot's histories lack, in the order of their arrival."""
    manifest, current = archive.manifest(), current_in(settings.data / "snapshots")
    origin = origin_of(current) if current else Origin()
    live = [*manifest.live.files, *manifest.live.spares] if manifest.live else []
    rows = pl.concat(
        archive.rows(names).with_columns(hearsay=pl.lit(hearsay, pl.Boolean))
        for names, hearsay in ((live, None), (list(manifest.hearsay), True))
    ).filter(pl.col("position") >= origin.next_position)
    erasures.erase(erased := erased_owners(archive.rows(manifest.listed), erasures))
    return rows.filter(~is_hidden(erased)).sort("position").drop("position").collect()


async def _refill(settings: Settings, rows: pl.DataFrame) -> None:
    """Old profiles go: an event that only they remember could never be sent again.

    What is written here reaches the streams once more, and the archive ignores it.
    """
    store = open_store(settings, patient=True)
    try:
        waiting = await store.records()
        await store.forget_everyone()
        archived = (
            {name: value for name, value in row.items() if value is not None}
            for row in rows.iter_rows(named=True)
        )
        writes = map(to_write, chain(archived, map(json.loads, waiting)))
        while part := list(islice(writes, _WRITES_AT_ONCE)):
            await store.exchange(part)
    finally:
        await store.close()
