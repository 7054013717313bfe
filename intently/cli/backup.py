from pathlib import Path
from typing import Annotated

import typer

from intently.cli.terminal import DataFlag, messages, results
from intently.core.errors import UserError
from intently.settings import load_settings


def backup(
    folder: Annotated[Path, typer.Argument(help="A new or empty folder.", show_default=False)],
    data: DataFlag = None,
) -> None:
    """Copy all state, while the service runs."""
    from intently.offline.backup import back_up

    for warning in back_up(load_settings(data=data), folder):
        messages.print(f"Warning: {warning}")
    results.print(f"Backed up to {folder}.")


def restore(
    folder: Annotated[Path, typer.Argument(help="Made by `intently backup`.", show_default=False)],
    erasures: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The latest copy of the data folder's file `erasures`."),
    ] = None,
    no_later_erasures: Annotated[
        bool, typer.Option("--no-later-erasures", help="Nobody was erased since the backup.")
    ] = False,
    data: DataFlag = None,
) -> None:
    """Fill an empty data folder from a backup."""
    from intently.offline.restore import restore as restore_folder

    if not (erasures or no_later_erasures):
        raise UserError(
            "A backup brings back the people who were erased after it was made. Give the latest "
            "copy of the data folder's file `erasures` as --erasures FILE, or add "
            "--no-later-erasures."
        )
    target = load_settings(data=data).data
    found = restore_folder(folder, target, erasures)
    results.print(
        f"Restored the backup of {found.made} to {target}. "
        f"Archived events: {found.events:,}. Later erasures: {found.later_erasures:,}."
    )
