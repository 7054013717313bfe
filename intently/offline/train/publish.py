"""Train on the data folder's archive and catalog, and make the result current if it is sound."""

from contextlib import closing, suppress
from typing import TYPE_CHECKING

import narwhals as nw
from filelock import FileLock

from intently.app.console.checks import keep_refused
from intently.core.errors import UserError
from intently.core.fields import DAY, now
from intently.offline.archive import page_events
from intently.offline.archive.archive import Archive
from intently.offline.archive.draining import drain
from intently.offline.archive.origin import ORIGIN, Origin
from intently.offline.archive.purging import purge
from intently.offline.archive.readers import reading
from intently.offline.checks.outliers import find_outliers
from intently.offline.checks.overlap import imported
from intently.offline.checks.run import run_checks
from intently.offline.progress import Report
from intently.offline.train import gate
from intently.offline.train.spark.archive import SparkArchive
from intently.offline.train.training import train
from intently.settings import Settings
from intently.storage.database.catalog import CatalogDatabase
from intently.storage.database.erasures import read_erasures
from intently.storage.live.protocol import StoreUnavailable
from intently.storage.snapshot_format import Summary
from intently.storage.snapshots import Snapshots

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


def train_and_publish(
    settings: Settings,
    report: Report,
    *,
    force: bool = False,
    scheduled: bool = False,
    spark: "SparkSession | None" = None,
) -> tuple[str, Summary]:
    """`force` accepts much less data than before. A `scheduled` training undoes no rollback."""
    snapshots, notes = Snapshots(settings.path("snapshots")), []
    # One at a time, or an older view of the archive could be published last.
    with (
        FileLock(settings.path("training.lock")),
        closing(CatalogDatabase(settings.path("catalog.db"))) as catalog,
    ):
        try:
            drain(settings)
        except StoreUnavailable as error:
            notes.append(f"The latest live events could not be fetched. {error}")
        archive = Archive(settings.path("archive"))
        if purged := _purge_first(settings, archive):
            notes.append(f"Events deleted by erasures or `retention_days`: {purged:,}.")
        with reading(archive.folder):
            origin = _origin(archive)
            reader = SparkArchive(spark, archive, settings) if spark else archive
            events, sources = nw.from_native(reader.scan()), imported(archive, reader.rows)
            events, personal = page_events.split(events, keys := page_events.uncounted(archive))
            if len(keys):
                notes.append(f"Events from pages that shape only their own lists: {len(keys):,}.")
            outliers = find_outliers(events)
            checks = run_checks(events, catalog, settings, sources, outliers=outliers)
            models, summary = train(
                events,
                catalog,
                settings.training,
                report,
                shop=settings,
                outliers=outliers,
                personal=personal,
            )
        summary.settings[ORIGIN] = origin.model_dump()
        # A purge may leave nothing, and the snapshot from before it must still be replaced.
        if not (summary.counts["events"] or summary.counts["items"] or origin.purged_events):
            raise UserError("There is nothing to train on. Give a log: intently train EVENTS.csv")
        summary.checks, summary.notes = checks, notes + summary.notes
        _refuse(settings, summary, list(gate.faults(models, summary, catalog)), "")
        if not force:
            shrunk = list(gate.collapses(summary, _less_purged(_current(snapshots), origin)))
            _refuse(settings, summary, shrunk, " If that is as it should be, train with --force.")
        snapshot_id = snapshots.add(models, summary)
        if not snapshots.promote(snapshot_id, unless_held=scheduled):
            summary.notes.append("It is not current, because of a rollback while it trained.")
    return snapshot_id, summary


def _purge_first(settings: Settings, archive: Archive) -> int:
    """So that the snapshot holds nothing that the worker is about to delete."""
    manifest, days, time = archive.manifest(), settings.retention_days, now()
    outdated = days is not None and manifest.purged.holds_older(time - days * DAY)
    if manifest.listed and (outdated or manifest.purged.misses(read_erasures(settings))):
        with suppress(StoreUnavailable):  # `scan` hides the erased all the same
            return purge(settings, time)
    return 0


def _origin(archive: Archive) -> Origin:
    time, manifest = now(), archive.manifest()
    return Origin(
        read_at=time,
        next_position=manifest.next_position,
        purged_events=manifest.purged.events,
        purged_items=manifest.purged.items,
    )


def _less_purged(current: Summary, origin: Origin) -> Summary:
    """What was deleted on purpose since the current snapshot is no collapse."""
    then = Origin.model_validate(current.settings.get(ORIGIN, {}))
    gone = {
        "events": origin.purged_events - then.purged_events,
        "items": origin.purged_items - then.purged_items,
    }
    return Summary(counts={name: current.counts.get(name, 0) - max(gone[name], 0) for name in gone})


def _current(snapshots: Snapshots) -> Summary:
    with suppress(UserError):  # a damaged snapshot is no yardstick
        if current := snapshots.current():
            return snapshots.manifest(current)
    return Summary()


def _refuse(settings: Settings, summary: Summary, reasons: list[str], advice: str) -> None:
    if reasons:
        keep_refused(settings, summary.checks)  # no snapshot will hold them, and they may say why
        raise UserError(f"The new snapshot was refused: {'; '.join(reasons)}.{advice}")
