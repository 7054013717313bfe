"""The main instance's current snapshot. It gets its name only when every checksum is right."""

import logging
import shutil
from collections.abc import Callable
from pathlib import Path

from pydantic import BaseModel

from intently.app.errors import UserError
from intently.app.files import checksum_of, replace_text, sync
from intently.app.following.main import Main
from intently.app.following.protocol import CHUNK_BYTES, FileName, State
from intently.app.settings import Settings
from intently.app.snapshot.names import CURRENT, MANIFEST

log = logging.getLogger("intently")

_DRAFT = ".download-"
_PATIENCE_SECONDS = 30


class Superseded(Exception):
    """Another snapshot became current during the download."""


class _Listing(BaseModel):
    """The part of a manifest that can be read without loading the models' code."""

    checksums: dict[FileName, str]


class SnapshotPull:
    def __init__(
        self,
        settings: Settings,
        main: Main,
        is_wanted: Callable[[str], bool],
        prepare: Callable[[State], None],
    ) -> None:
        """`prepare` is called just before a snapshot becomes current."""
        self._main, self._is_wanted, self._prepare = main, is_wanted, prepare
        self._folder = settings.path("snapshots")
        self._folder.mkdir(exist_ok=True)
        self._pointer = self._folder / CURRENT
        self._checked: str | None = None
        self._previous: str | None = None

    def current(self) -> str | None:
        return self._pointer.read_text(errors="replace") if self._pointer.exists() else None

    def __call__(self, state: State) -> None:
        wanted, current = state.snapshot, self.current()
        if not wanted and current and current not in state.snapshots:
            self._pointer.unlink()
        self._delete_others(state)
        if wanted and not wanted == current == self._checked:
            if not _is_whole(self._folder / wanted):
                self._download(wanted)
            self._checked = wanted
            if wanted != current:
                self._prepare(state)
                replace_text(self._pointer, wanted)
                self._previous = current
                self._delete_others(state)

    def _delete_others(self, state: State) -> None:
        """One stays for a rollback, until the main instance deletes it, as it does for erasures."""
        kept = {self.current(), state.snapshot, f"{_DRAFT}{state.snapshot}"}
        kept |= {self._previous} & set(state.snapshots)
        for path in self._folder.iterdir():
            if path.name not in kept and path.is_dir():
                shutil.rmtree(path)

    def _download(self, snapshot: str) -> None:
        log.info("Copying snapshot %s.", snapshot)
        draft = self._folder / f"{_DRAFT}{snapshot}"
        draft.mkdir(exist_ok=True)
        manifest = self._main.read("GET", f"snapshots/{snapshot}/{MANIFEST}")
        try:
            checksums = _Listing.model_validate_json(manifest).checksums
        except ValueError:
            raise UserError(
                f"Snapshot {snapshot} has a damaged manifest. It is not used."
            ) from None
        for name, checksum in checksums.items():
            if not _matches(draft / name, checksum):
                self._fetch(snapshot, draft / name, checksum)
        (draft / MANIFEST).write_bytes(manifest)
        for path in (*draft.iterdir(), draft):
            sync(path)
        shutil.rmtree(self._folder / snapshot, ignore_errors=True)  # a copy that was damaged
        draft.rename(self._folder / snapshot)

    def _fetch(self, snapshot: str, path: Path, checksum: str) -> None:
        # From the last byte that is here, so that the range is never empty.
        start = max(path.stat().st_size - 1, 0) if path.exists() else 0
        route = f"snapshots/{snapshot}/{path.name}"
        with (
            self._main.stream("GET", route, start, timeout=_PATIENCE_SECONDS) as response,
            path.open("ab") as file,
        ):
            file.truncate(start if response.status_code == 206 else 0)
            for chunk in response.iter_bytes(CHUNK_BYTES):
                if not self._is_wanted(snapshot):
                    raise Superseded
                file.write(chunk)
        if not _matches(path, checksum):
            path.unlink()
            raise UserError(f"Snapshot {snapshot} is not used: {path.name} fails its checksum.")


def _is_whole(folder: Path) -> bool:
    try:
        checksums = _Listing.model_validate_json((folder / MANIFEST).read_bytes()).checksums
    except (OSError, ValueError):
        return False
    return all(_matches(folder / name, checksum) for name, checksum in checksums.items())


def _matches(path: Path, checksum: str) -> bool:
    return path.exists() and checksum_of(path) == checksum
