"""Train on the data folder's archive and catalog, and make the result current if it is sound."""

from contextlib import closing, suppress

from filelock import FileLock

from intently.app.catalog.database import CatalogDatabase
from intently.app.errors import UserError
from intently.app.settings import Settings
from intently.app.snapshot.folder import Snapshots
from intently.app.snapshot.format import Summary
from intently.app.store.protocol import StoreUnavailable
from intently.offline.checks.overlap import imported
from intently.offline.checks.run import run_checks
from intently.offline.logs.archive import Archive
from intently.offline.logs.draining import drain
from intently.offline.progress import Report
from intently.offline.train import gate
from intently.offline.train.training import train


def train_and_publish(
    settings: Settings, report: Report, *, force: bool = False, scheduled: bool = False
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
        events = archive.scan()
        checks = run_checks(events, catalog, settings, imported(archive))
        models, summary = train(events, catalog, settings.training, report)
        if not summary.counts["events"] and not summary.counts["items"]:
            raise UserError("There is nothing to train on. Give a log: intently train EVENTS.csv")
        summary.checks, summary.notes = checks, notes + summary.notes
        _refuse(list(gate.faults(models, summary, catalog)), "")
        if not force:
            shrunk = list(gate.collapses(summary, _current(snapshots)))
            _refuse(shrunk, " If that is as it should be, train with --force.")
        snapshot_id = snapshots.add(models, summary)
        if not snapshots.promote(snapshot_id, unless_held=scheduled):
            summary.notes.append("It is not current, because of a rollback while it trained.")
    return snapshot_id, summary


def _current(snapshots: Snapshots) -> Summary:
    with suppress(UserError):  # a damaged snapshot is no yardstick
        if current := snapshots.current():
            return snapshots.manifest(current)
    return Summary()


def _refuse(reasons: list[str], advice: str) -> None:
    if reasons:
        raise UserError(f"The new snapshot was refused: {'; '.join(reasons)}.{advice}")
