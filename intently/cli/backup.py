from pathlib import Path
from typing import Annotated

import typer

from intently.cli.terminal import DataFlag, existing_storage, messages, results
from intently.core.errors import UserError
from intently.settings import load_settings


def backup(
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.", show_default=False)],
    data: DataFlag = None,
) -> None:
    """Copy all state, while the service runs."""
    from intently.offline.backup import back_up

    settings = load_settings(data=data)
    if not (storage := existing_storage(settings)):
        raise UserError(f"{settings.data} is no data folder. Name yours with --data.")
    with storage:
        for warning in back_up(storage, folder):
            messages.print(f"Warning: {warning}")
    results.print(f"Backed up to {folder}.")


def restore(
    folder: Annotated[Path, typer.Argument(help="Made by `intently backup`.", show_default=False)],
    erasures: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The latest copy of the shop's file `erasures`."),
    ] = None,
    no_later_erasures: Annotated[
        bool, typer.Option("--no-later-erasures", help="Nobody was erased since the backup.")
    ] = False,
    data: DataFlag = None,
) -> None:
    """Fill an empty data folder, or an empty database and storage, from a backup."""
    from intently.offline.restore import restore as restore_shop
    from intently.upgrade.folder import upgrade

    if not (erasures or no_later_erasures):
        raise UserError(
            "A backup brings back the people who were erased after it was made. Give the latest "
            "copy of the shop's file `erasures` as --erasures FILE, or add --no-later-erasures."
        )
    found = restore_shop(folder, load_settings(data=data).data, erasures, upgrade)
    results.print(
        f"Restored the backup of {found.made}. "
        f"Archived events: {found.events:,}. Later erasures: {found.later_erasures:,}."
    )
