"""The archive as the cluster's workers read it."""

import re
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING

import narwhals as nw
import polars as pl

from intently.offline.archive.archive import Archive
from intently.offline.archive.erased import erased_owners
from intently.offline.archive.sessions import OWNER
from intently.offline.archive.table import EVENTS
from intently.offline.frames import Frame, beside
from intently.settings import Settings
from intently.storage.database.erasures import Erasures, read_erasures

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_TYPES = {pl.Int64(): "long", pl.Float64(): "double", pl.String(): "string"}
_SCHEMA = ", ".join(f"`{name}` {_TYPES[type_]}" for name, type_ in EVENTS.items())
_GLOB = re.compile(r"[][{}*?\\]")


@dataclass(frozen=True)
class SparkArchive:
    spark: "SparkSession"
    archive: Archive
    settings: Settings

    def scan(self) -> Frame:
        """The events of `Archive.scan`."""
        manifest = self.archive.manifest()
        events = self.rows(manifest.files)
        if manifest.hearsay:
            hearsay = self.rows(manifest.hearsay)
            # In this direction, only the few reported keys travel between the workers.
            confirmed = events.select("key").join(hearsay.select("key"), on="key", how="semi")
            events = nw.concat([events, hearsay.join(confirmed, on="key", how="anti")])
        if not manifest.purged.misses(read_erasures(self.settings)):
            return events
        # Only this machine has the key that tells who was erased.
        with closing(Erasures(self.settings)) as erasures:
            erased = erased_owners(self.archive.rows(manifest.listed), erasures)
        if not erased:
            return events
        hidden = pl.DataFrame({"owner": list(erased), "until": list(erased.values())})
        return (
            events.with_columns(owner=OWNER)
            .join(beside(events, hidden), on="owner", how="left")
            .filter(nw.col("timestamp") > nw.col("until").fill_null(-1))
            .drop("owner", "until")
        )

    def rows(self, names: Iterable[str]) -> Frame:
        """What these files hold, erased or not."""
        names = list(names)
        self.archive.rows(names)  # refuses a missing file
        files = [str((self.archive.folder / name).resolve()) for name in names]
        paths = ["file://" + _GLOB.sub(r"\\\g<0>", file) for file in files]
        rows: Frame = nw.from_native(self.spark.read.schema(_SCHEMA).parquet(*paths))
        return rows
