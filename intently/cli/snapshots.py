from typing import Annotated

import typer

from intently.cli.terminal import DataFlag, messages, open_storage, results
from intently.core.errors import UserError
from intently.settings import load_settings


def snapshots(data: DataFlag = None) -> None:
    """List the snapshots, oldest first. A star marks the current one."""
    from intently.storage.snapshots import Snapshots

    stored = Snapshots(open_storage(load_settings(data=data)))
    if not stored.ids():
        messages.print("There is no snapshot yet. Make one with `intently train`.")
    for snapshot_id in stored.ids():
        try:
            counts = stored.manifest(snapshot_id).counts
            about = ", ".join(f"{counts[name]:,} {name}" for name in ("events", "items"))
        except UserError as error:
            about = str(error)
        results.print(f"{'*' if snapshot_id == stored.current() else ' '} {snapshot_id}  {about}")


def promote(
    snapshot_id: Annotated[str, typer.Argument(metavar="ID")], data: DataFlag = None
) -> None:
    """Make a snapshot current, to roll back or forward."""
    from intently.storage.snapshots import Snapshots

    stored = Snapshots(open_storage(load_settings(data=data)))
    stored.promote(snapshot_id)
    results.print(f"Snapshot {snapshot_id} is current.")
    if snapshot_id != stored.ids()[-1]:
        messages.print("No training is scheduled until you train, or promote the latest snapshot.")
