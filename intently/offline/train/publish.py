"""Train on the data folder's archive and catalog, and make the result current."""

from contextlib import closing

from intently.app.catalog.database import CatalogDatabase
from intently.app.errors import UserError
from intently.app.settings import Settings
from intently.app.snapshot.folder import Snapshots
from intently.app.snapshot.format import Summary
from intently.offline.checks.overlap import imported
from intently.offline.checks.run import run_checks
from intently.offline.logs.archive import Archive
from intently.offline.progress import Report
from intently.offline.train.training import train


def train_and_publish(settings: Settings, report: Report) -> tuple[str, Summary]:
    with closing(CatalogDatabase(settings.path("catalog.db"))) as catalog:
        archive = Archive(settings.path("archive"))
        events = archive.scan()
        checks = run_checks(events, catalog, settings, imported(archive))
        models, summary = train(events, catalog, settings.training, report)
    if not summary.counts["events"] and not summary.counts["items"]:
        raise UserError("There is nothing to train on. Give a log: intently train EVENTS.csv")
    summary.checks = checks
    snapshots = Snapshots(settings.path("snapshots"))
    snapshot_id = snapshots.add(models, summary)
    snapshots.promote(snapshot_id)
    return snapshot_id, summary
