"""What the commands share: the --data flag, the storage, and the two output streams."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console
from rich.markup import escape
from rich.progress import Progress, TimeElapsedColumn

from intently.offline.progress import Report
from intently.settings import Settings

if TYPE_CHECKING:
    from intently.storage.storage import Storage

DataFlag = Annotated[
    Path | None,
    typer.Option("--data", help="The data folder.", show_default="./intently-data"),
]

# Without markup, brackets and colons in a shop's own text are printed as they are.
results = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
messages = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)


def open_storage(settings: Settings) -> "Storage":
    """The shop's storage, made or upgraded if need be. A `with` block closes it."""
    from intently.storage.live import check_and_close
    from intently.storage.storage import Storage
    from intently.upgrade.folder import upgrade

    if upgrade(settings):
        messages.print(f"Upgraded {settings.data}. Earlier releases can no longer open it.")
    storage = Storage(settings)
    check_and_close(storage.live(patient=True))
    return storage


def existing_storage(settings: Settings) -> "Storage | None":
    """For a command that makes no shop."""
    from intently.storage.storage import Storage
    from intently.upgrade.folder import is_old

    return open_storage(settings) if is_old(settings.data) or Storage.exists(settings) else None


@contextmanager
def progress_bars() -> Iterator[Report]:
    """One bar for each stage that is reported, with the time left."""
    stages = {}
    with Progress(*Progress.get_default_columns(), TimeElapsedColumn(), console=messages) as bars:

        def show(stage: str, done: int, total: int, _share: float) -> None:
            if stage not in stages:
                stages[stage] = bars.add_task(escape(stage))
            bars.update(stages[stage], completed=done, total=total)

        yield Report(show)
