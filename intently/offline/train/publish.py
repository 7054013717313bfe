"""Train on the archive and the catalog, and make the result current if it is sound."""

from contextlib import closing, suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import narwhals as nw

from intently.app.console.checks import keep_refused
from intently.core.errors import UserError
from intently.core.fields import DAY
from intently.core.snapshot.summary import Summary
from intently.offline.archive import page_events
from intently.offline.archive.archive import Archive
from intently.offline.archive.draining import drain
from intently.offline.archive.purging import purge
from intently.offline.archive.repeats import standing_events
from intently.offline.checks.outliers import find_outliers
from intently.offline.checks.overlap import imported
from intently.offline.checks.run import run_checks
from intently.offline.progress import Report
from intently.offline.train import gate
from intently.offline.train.memory import Fitting, latest_that_fit
from intently.offline.train.showings import count_showings
from intently.offline.train.spark.archive import SparkArchive
from intently.offline.train.training import train
from intently.storage.database.catalog import CatalogDatabase
from intently.storage.database.erasures import read_erasures
from intently.storage.database.snapshots import Origin, list_snapshots
from intently.storage.database.trusted_clock import trusted_time
from intently.storage.errors import StorageUnavailable
from intently.storage.live.protocol import StoreUnavailable
from intently.storage.snapshots import Snapshots
from intently.storage.storage import Storage

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

ROLLED_BACK = (
    "This snapshot is not current, because of a rollback made after its training was asked for. "
    "Promote it to end the rollback."
)


def train_and_publish(
    storage: Storage,
    report: Report,
    *,
    force: bool = False,
    rollbacks: int | None = None,
    spark: "SparkSession | None" = None,
) -> tuple[str, Summary]:
    """Returns the new snapshot's id and summary. Raises UserError if it is refused.

    `force` accepts much less data than before. For `rollbacks`, see `Snapshots.promote`.
    """
    settings, snapshots, notes = storage.settings, Snapshots(storage), []
    # One at a time, or an older view of the archive could be published last.
    with (
        storage.leases.hold("training"),
        closing(CatalogDatabase(storage)) as catalog,
    ):
        time = trusted_time(storage.database)
        try:
            drain(storage)
        except StoreUnavailable as error:
            notes.append(f"The latest live events could not be fetched. {error}")
        archive = Archive(storage)
        if purged := _purge_first(storage, time):
            notes.append(f"Events deleted by erasures or `retention_days`: {purged:,}.")
        with archive.reading():
            origin = _origin(storage)
            reader = SparkArchive(spark, archive) if spark else archive
            events, sources = nw.from_native(reader.scan()), imported(archive, reader.rows)
            limit = settings.training.memory_gb
            fitting = Fitting(events)
            if not spark:
                fitting = latest_that_fit("training", events, len(catalog), limit)
            if fitting.note:
                notes.append(fitting.note)
            events, repeated, refunded = standing_events(fitting.events, catalog)
            if len(repeated):
                notes.append(f"Order lines that came twice, and count once: {len(repeated):,}.")
            if len(refunded):
                notes.append(f"Refunded purchases, which were left out: {len(refunded):,}.")
            events, personal = page_events.split(events, keys := page_events.uncounted(archive))
            if len(keys):
                notes.append(f"Events from pages that shape only their own lists: {len(keys):,}.")
            outliers = find_outliers(events)
            checks = run_checks(events, catalog, storage, sources, outliers=outliers)
            models, summary = train(
                events,
                catalog,
                settings.training,
                report,
                shop=settings,
                outliers=outliers,
                personal=personal,
            )
        # A purge may leave nothing, and the snapshot from before it must still be replaced.
        if not (summary.counts["events"] or summary.counts["items"] or origin.purged_events):
            raise UserError("There is nothing to train on. Give a log: intently train EVENTS.csv")
        ids, left_out = models.catalog.ids, refunded.append(repeated).sort()
        models = replace(
            models,
            showings=count_showings(storage.database, ids.texts(range(len(ids)))),
            refunded=left_out.to_numpy(writable=True) if len(left_out) else None,
        )
        summary.checks, summary.notes = checks, notes + summary.notes
        summary.left_out = fitting.left_out
        _refuse(storage, summary, list(gate.faults(models, summary, catalog)), "")
        if not force:
            shrunk = list(gate.collapses(summary, _baseline(storage, origin)))
            _refuse(storage, summary, shrunk, " If that is as it should be, train with --force.")
        snapshot_id = snapshots.add(models, summary, origin)
        keep_refused(storage, None)
        if not snapshots.promote(snapshot_id, rollbacks=rollbacks):
            summary.notes.append(ROLLED_BACK)
    return snapshot_id, summary


def _purge_first(storage: Storage, time: int) -> int:
    """So that the snapshot holds nothing that the worker is about to delete."""
    manifest, days = Archive(storage).manifest(), storage.settings.retention_days
    outdated = days is not None and manifest.purged.holds_older(time - days * DAY)
    if manifest.listed and (outdated or manifest.purged.misses(read_erasures(storage))):
        with suppress(StoreUnavailable):  # `scan` hides the erased all the same
            return purge(storage, time)
    return 0


def _origin(storage: Storage) -> Origin:
    erasures, manifest = read_erasures(storage), Archive(storage).manifest()
    return Origin(
        erasures=erasures.version,
        next_position=manifest.next_position,
        purged_events=manifest.purged.events,
        purged_items=manifest.purged.items,
    )


def _baseline(storage: Storage, origin: Origin) -> Summary:
    """The current snapshot's counts, less what was deleted on purpose since."""
    if not (current := list_snapshots(storage).current):
        return Summary()
    try:
        manifest = Snapshots(storage).manifest(current.id)
    except StorageUnavailable:
        raise
    except UserError:  # it is damaged
        return Summary()
    counts = manifest.counts | {"events": manifest.all_events}
    gone = {
        "events": origin.purged_events - current.origin.purged_events,
        "items": origin.purged_items - current.origin.purged_items,
    }
    return Summary(counts={name: counts.get(name, 0) - max(gone[name], 0) for name in gone})


def _refuse(storage: Storage, summary: Summary, reasons: list[str], advice: str) -> None:
    if reasons:
        keep_refused(storage, summary.checks)  # no snapshot will hold them, and they may say why
        raise UserError(f"The new snapshot was refused: {'; '.join(reasons)}.{advice}")
