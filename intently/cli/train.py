import time
from pathlib import Path

from intently.app.settings import Settings, load_settings
from intently.cli.importing import CatalogFlag, EventFiles, run_import
from intently.cli.terminal import DataFlag, messages, progress_bars, results


def train(events: EventFiles = None, catalog: CatalogFlag = None, data: DataFlag = None) -> None:
    """Import these files, train on the whole archive, and make the new snapshot current."""
    run_training(load_settings(data=data), events or [], catalog)


def run_training(settings: Settings, events: list[Path], catalog: Path | None) -> None:
    if events or catalog:
        run_import(settings, events, catalog)
    from intently.offline.train.publish import train_and_publish

    started = time.monotonic()
    with progress_bars() as report:
        snapshot_id, summary = train_and_publish(settings, report)
    results.print(f"Snapshot {snapshot_id} is current ({time.monotonic() - started:.1f} s).")
    for name, count in summary.counts.items():
        results.print(f"  {name:<10}{count:>12,}")
    results.print(str(summary.auto))
    for note in summary.notes:
        messages.print(f"Note: {note}")
