"""Every event that the shop has given us, as Parquet files under one manifest.

A key is in exactly one listed file. Writers see to that, so that reading costs no de-duplication.
"""

import math
import secrets
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl
from filelock import FileLock

from intently.core.errors import UserError
from intently.core.fields import now
from intently.offline.archive.erased import erased_owners, is_hidden
from intently.offline.archive.parts import scan_parts, split_known
from intently.offline.archive.readers import RETIRED_FOR
from intently.offline.progress import Report, silent
from intently.settings import Settings
from intently.storage.database.archive import Import, Manifest
from intently.storage.database.erasures import Erasures, read_erasures
from intently.storage.files import sync

if TYPE_CHECKING:  # it loads numba, which a drain, a purge and an export can do without
    from intently.offline.ingest.events.reading import Log

MERGED_AT_ONCE = 16
_LARGE_FILE_ROWS = MERGED_AT_ONCE**4


class Archive:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._manifest = folder / "manifest.json"

    def manifest(self) -> Manifest:
        # Listed first: a writer saves a manifest before it writes any other file.
        has_files = any(self.folder.glob("*.parquet"))
        if self._manifest.exists():
            return Manifest.load(self._manifest)
        if has_files:
            raise UserError(f"{self._manifest} is missing. Restore it from a backup.")
        return Manifest()

    def scan(self) -> pl.LazyFrame:
        """Every event, once, as the archive stands now, but for those of erased people.

        Use it inside `readers.reading`, or a purge may delete the files behind it.
        """
        manifest = self.manifest()
        events = self.rows(manifest.files)
        if manifest.hearsay:
            files = [self.folder / name for name in manifest.files]
            unconfirmed, _ = split_known(self.rows(manifest.hearsay).collect(), files)
            events = pl.concat([events, unconfirmed.lazy()])
        around = Settings.model_construct(data=self.folder.parent)
        if not manifest.purged.misses(read_erasures(around)):
            return events
        with closing(Erasures(around)) as erasures:
            erased = erased_owners(self.rows(manifest.listed), erasures)
        return events.filter(~is_hidden(erased)) if erased else events

    def rows(self, names: Iterable[str]) -> pl.LazyFrame:
        """What these files hold, erased or not."""
        files = [self.folder / name for name in names]
        for file in files:
            try:
                pl.scan_parquet(file.absolute(), glob=False).collect_schema()
            except (OSError, pl.exceptions.PolarsError):
                raise UserError(
                    f"{file} is missing or damaged. Restore it from a backup."
                ) from None
        return scan_parts(files)

    @contextmanager
    def writing(self) -> Iterator["Change"]:
        """Wait for other writers, then make one change: all of the block, or none of it."""
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with FileLock(self.folder / "writer.lock"):
            manifest = self.manifest()
            if not self._manifest.exists():
                manifest.save(self._manifest)
            expired = now() - RETIRED_FOR
            manifest.retired = {name: at for name, at in manifest.retired.items() if at > expired}
            try:
                yield Change(self.folder, manifest)
                sync(self.folder)
                manifest.save(self._manifest)
            finally:
                self._sweep()

    def _sweep(self) -> None:
        """Delete what the manifest on disk does not list, such as a killed writer's files."""
        manifest = self.manifest()
        listed = {*manifest.listed, *manifest.retired}
        for file in self.folder.glob("*.parquet"):
            if file.name not in listed:
                file.unlink()


class Change:
    """Edits a draft of the manifest. Files are only ever added, under new names."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self._folder = folder
        self.manifest = manifest

    def add(self, log: "Log", report: Report = silent) -> tuple[Import, bool]:
        """The import that holds this log, which has rows, and whether it is a new one."""
        manifest, key, time = self.manifest, pl.col("key"), pl.col("timestamp")
        totals = pl.len(), key.bitwise_xor(), time.min().alias("first"), time.max().alias("last")
        events, mixed, first, last = scan_parts(log.parts).select(totals).collect().row(0)
        fingerprint = f"{events}-{mixed % 2**64:016x}"
        for earlier in manifest.imports:
            if earlier.fingerprint == fingerprint:
                return earlier, False
        new = Import(
            id=manifest.next_id,
            source=log.path.name.encode(errors="replace").decode(),
            imported_at=now(),
            fingerprint=fingerprint,
            events=events,
            first_time=first,
            last_time=last,
        )
        self._note_arrival(first)
        known = manifest.files
        for done, part in enumerate(log.parts, 1):
            rows = scan_parts([part]).with_columns(pl.col("position") + manifest.next_position)
            self._store(new, rows.collect(), known)
            report(f"Archiving {log.path.name}", done, len(log.parts))
        manifest.imports.append(new)
        manifest.next_id += 1
        manifest.next_position += log.rows
        return new, True

    def add_live(self, rows: pl.DataFrame) -> int:
        """Take events from the store. Returns how many were new."""
        manifest, before = self.manifest, self.manifest.events
        first, last = rows.select(pl.col("timestamp").min(), last=pl.col("timestamp").max()).row(0)
        live = manifest.live = manifest.live or Import(
            id=0,
            source="live",
            imported_at=now(),
            fingerprint="",
            events=0,
            first_time=first,
            last_time=last,
        )
        live.first_time, live.last_time = min(live.first_time, first), max(live.last_time, last)
        self._note_arrival(first)
        rows = self._new_to(live.files | live.spares, rows)
        self._store(live, rows, [name for one in manifest.imports for name in one.files])
        live.events += len(rows)
        for listing in (live.files, live.spares):
            self._compact(listing)
        return manifest.events - before

    def add_hearsay(self, rows: pl.DataFrame) -> None:
        """Take orders that pages reported."""
        listing = self.manifest.hearsay
        if len(rows := self._new_to(listing, rows)):
            self._note_arrival(rows.select(pl.col("timestamp").min()).item())
            self._write(0, listing, rows)
            self._compact(listing)

    def _note_arrival(self, oldest: int) -> None:
        purged = self.manifest.purged
        if purged.oldest_since is None or oldest < purged.oldest_since:
            purged.oldest_since = oldest

    def _new_to(self, files: Iterable[str], rows: pl.DataFrame) -> pl.DataFrame:
        rows = rows.unique("key", keep="first", maintain_order=True)
        return split_known(rows, [self._folder / name for name in files])[0]

    def positioned(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Number rows from the store in the order of their arrival."""
        first = self.manifest.next_position
        self.manifest.next_position += len(rows)
        return rows.with_columns(position=pl.int_range(first, first + len(rows)))

    def _compact(self, listing: dict[str, int]) -> None:
        """Merge files of like size: they stay few, and a row is rewritten only a few times."""
        tiers = defaultdict(list)
        for name, rows in listing.items():
            if rows < _LARGE_FILE_ROWS:
                tiers[int(math.log(rows, MERGED_AT_ONCE))].append(name)
        for names in tiers.values():
            if len(names) >= MERGED_AT_ONCE:
                self._write(0, listing, scan_parts(self._folder / one for one in names).collect())
                for name in names:
                    del listing[name]
                    self.manifest.retired[name] = now()

    def undo(self, import_id: int) -> int:
        """Take an import out. Returns how many events went: those that no other one brought."""
        manifest, before = self.manifest, self.manifest.events
        gone = next((one for one in manifest.imports if one.id == import_id), None)
        if gone is None:
            raise UserError(f"There is no import {import_id}. See `intently import --list`.")
        manifest.imports.remove(gone)
        manifest.retired |= dict.fromkeys(gone.files, now())
        for later in [one for one in manifest.sources if one.spares]:
            known, spares, later.spares = manifest.files, later.spares, {}
            for name in spares:
                self._store(later, scan_parts([self._folder / name]).collect(), known)
        return before - manifest.events

    def delete(self, owner_id: int, listing: dict[str, int], unwanted: pl.Expr) -> None:
        """Replace the files that hold such rows, one at a time."""
        for name in list(listing):
            rows = scan_parts([self._folder / name])
            if found := rows.filter(unwanted).select(pl.len()).collect().item():
                if found < listing.pop(name):
                    self._write(owner_id, listing, rows.filter(~unwanted).collect())
                self.manifest.retired[name] = now()

    def _store(self, owner: Import, rows: pl.DataFrame, known: list[str]) -> None:
        halves = split_known(rows, [self._folder / name for name in known])
        for listing, half in zip((owner.files, owner.spares), halves, strict=True):
            if len(half):
                self._write(owner.id, listing, half)

    def _write(self, owner_id: int, listing: dict[str, int], rows: pl.DataFrame) -> None:
        file = self._folder.absolute() / f"{owner_id}-{secrets.token_hex(8)}.parquet"
        rows.write_parquet(file)
        sync(file)
        listing[file.name] = len(rows)
