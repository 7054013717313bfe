"""A copy of the data folder whose parts agree, made while the service runs."""

import json
import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock

from intently.app.earnings import inbox
from intently.clock import now
from intently.core.errors import UserError
from intently.core.fields import to_datetime
from intently.offline.archive.draining import drain
from intently.offline.archive.readers import reading
from intently.settings import Settings
from intently.storage.database import erasures
from intently.storage.database.archive import Manifest
from intently.storage.database.jobs import Jobs
from intently.storage.files import replace_text, sync
from intently.storage.live.protocol import StoreUnavailable

FORMAT = 1
# Written last, so a backup that was cut short has none.
MARKER = "backup.json"
_PLAIN_FILES = ("intently.toml", "keys.json", "pseudonyms.json", "feed/last-read")
_UNFINISHED = "The job had not ended when the backup was made. Submit it again."


def back_up(settings: Settings, target: Path) -> list[str]:
    """Returns warnings."""
    data, warnings = settings.data, []
    if not any(data.glob("*.db")) and not (data / "archive").exists():
        raise UserError(f"{data} is no data folder. Name yours with --data.")
    if target.resolve().is_relative_to(data.resolve()):
        raise UserError("A backup inside the data folder would be lost with it. Choose another.")
    with filling(target), FileLock(settings.path("purge.lock")):  # nothing expires meanwhile
        try:
            drain(settings)
        except StoreUnavailable as error:
            warnings.append(f"Events that are not yet archived may be missing. {error}")
        # What a queue feeds is copied after it, so that nothing slips by between the two: the
        # earnings after the served lists, and the archive after everything.
        for path in sorted(data.glob("*.db"), key=lambda path: path.name != inbox.FILE):
            _copy_database(path, target / path.name)
        _copy_results(settings, target)
        if (data / "snapshots").exists():
            with FileLock(data / "snapshots" / ".lock"):
                hidden = shutil.ignore_patterns(".*")
                shutil.copytree(data / "snapshots", target / "snapshots", ignore=hidden)
        _copy_archive(data / "archive", target / "archive")
        erasures.Erasures(settings).close()  # makes the key that later erasures will need
        for name in (*_PLAIN_FILES, erasures.FILE):
            if (data / name).exists():
                (target / name).parent.mkdir(exist_ok=True)
                shutil.copy2(data / name, target / name)
        files = {
            str(path.relative_to(target)): path.stat().st_size
            for path in sorted(target.rglob("*"))
            if path.is_file() and path.suffix != ".lock"
        }
        sync_all(target)
        marker = {"format": FORMAT, "made": to_datetime(now()).isoformat(), "files": files}
        replace_text(target / MARKER, json.dumps(marker, indent=1))
    return warnings


@contextmanager
def filling(folder: Path) -> Iterator[None]:
    """An empty, private folder, which a failure leaves empty. It may be a mount point."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if any(path.name != "lost+found" for path in folder.iterdir()):
        raise UserError(f"{folder} is not empty. Name a new folder, or an empty one.")
    if folder.stat().st_uid == os.getuid():
        folder.chmod(0o700)
    try:
        yield
    except BaseException as error:
        for path in folder.iterdir():
            if path.is_dir() and path.name != "lost+found":
                shutil.rmtree(path, ignore_errors=True)
            elif path.is_file():
                path.unlink()
        if isinstance(error, sqlite3.DatabaseError):
            raise UserError(f"A database could not be copied: {error}.") from None
        raise


def sync_all(folder: Path) -> None:
    for path in (*folder.rglob("*"), folder):
        if path.name != "lost+found":
            sync(path)


def _copy_database(path: Path, copy: Path) -> None:
    with (
        closing(sqlite3.connect(path, timeout=30)) as source,
        closing(sqlite3.connect(copy)) as target,
    ):
        source.backup(target)  # in one step, which sees one state and holds up no writer


def _copy_results(settings: Settings, target: Path) -> None:
    with closing(Jobs(settings.model_copy(update={"data": target}))) as jobs:
        jobs.cut_off(_UNFINISHED)
        for folder in (settings.data / "jobs" / "results").glob("*"):
            if jobs.status(folder.name) == "done":
                shutil.copytree(folder, jobs.results(folder.name))


def _copy_archive(folder: Path, copy: Path) -> None:
    if not (folder / "manifest.json").exists():
        return
    copy.mkdir(mode=0o700)
    with reading(folder):
        manifest = Manifest.load(folder / "manifest.json")
        for name in manifest.listed:
            shutil.copy2(folder / name, copy / name)
    manifest.retired = {}
    manifest.save(copy / "manifest.json")
