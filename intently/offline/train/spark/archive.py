"""The archive as the cluster's workers read it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import narwhals as nw
import polars as pl

from intently.offline.archive.archive import Archive
from intently.offline.archive.sessions import OWNER
from intently.offline.archive.table import EVENTS
from intently.offline.frames import Frame, beside

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_TYPES = {pl.Int64(): "long", pl.Float64(): "double", pl.String(): "string"}
_SCHEMA = ", ".join(f"`{name}` {_TYPES[type_]}" for name, type_ in EVENTS.items())
_GLOB = re.compile(r"[][{}*?\\]")


@dataclass(frozen=True)
class SparkArchive:
    spark: "SparkSession"
    archive: Archive

    def scan(self) -> Frame:
        """The events of `Archive.scan`."""
        manifest = self.archive.manifest()
        events = self.rows(manifest.files)
        if manifest.reported:
            reported = self.rows(manifest.reported)
            # In this direction, only the few reported keys travel between the workers.
            confirmed = events.select("key").join(reported.select("key"), on="key", how="semi")
            events = nw.concat([events, reported.join(confirmed, on="key", how="anti")])
        # Only this machine has the key that tells who was erased.
        if not (erased := self.archive.unpurged(manifest)):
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
        files = [str(path.resolve()) for path in self.archive.paths(names)]
        paths = ["file://" + _GLOB.sub(r"\\\g<0>", file) for file in files]
        rows: Frame = nw.from_native(self.spark.read.schema(_SCHEMA).parquet(*paths))
        return rows
