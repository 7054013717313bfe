from typing import Annotated

import typer

from intently.cli.terminal import DataFlag, messages, open_storage, results
from intently.core.errors import UserError
from intently.settings import load_settings


def snapshots(data: DataFlag = None) -> None:
    """List the snapshots, oldest first. A star marks the current one."""
    from intently.storage.snapshots import Snapshots

    with open_storage(load_settings(data=data)) as storage:
        stored = Snapshots(storage)
        if not stored.ids():
            messages.print("There is no snapshot yet. Make one with `intently train`.")
        for snapshot_id in stored.ids():
            try:
                counts = stored.manifest(snapshot_id).counts
                about = ", ".join(f"{counts[name]:,} {name}" for name in ("events", "items"))
            except UserError as error:
                about = str(error)
            mark = "*" if snapshot_id == stored.current() else " "
            results.print(f"{mark} {snapshot_id}  {about}")


def promote(
    snapshot_id: Annotated[str, typer.Argument(metavar="ID")], data: DataFlag = None
) -> None:
    """Make a snapshot current, to roll back or forward."""
    from intently.storage.snapshots import Snapshots

    with open_storage(load_settings(data=data)) as storage:
        stored = Snapshots(storage)
        stored.promote(snapshot_id)
        latest = stored.ids()[-1]
    results.print(f"Snapshot {snapshot_id} is current.")
    if snapshot_id != latest:
        messages.print("No training is scheduled until you train, or promote the latest snapshot.")
