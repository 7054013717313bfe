"""The folder of snapshots, and which of them is current."""

import secrets
import shutil
from datetime import UTC, datetime
from pathlib import Path

from filelock import FileLock

from intently.core.errors import UserError
from intently.core.snapshot.models import Models
from intently.storage import snapshot_format as format
from intently.storage.database.snapshots import CURRENT, HELD
from intently.storage.disk import cause
from intently.storage.files import replace_text
from intently.storage.snapshot_format import Manifest, Snapshot, Summary

KEPT = 5


class Snapshots:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self.folder = folder
        self._pointer = folder / CURRENT
        self._lock = FileLock(folder / ".lock")

    def current(self) -> str | None:
        if not self._pointer.exists():
            return None
        # A pointer that is empty or garbled names a snapshot that does not load; None would pass
        # for a new shop.
        return self._pointer.read_text(encoding="utf-8", errors="replace").strip()[:100] or "?"

    def ids(self) -> list[str]:
        """Oldest first."""
        return sorted(path.name for path in self.folder.glob("[0-9]*") if path.is_dir())

    def manifest(self, snapshot_id: str) -> Manifest:
        return format.read_manifest(self._path(snapshot_id))

    def load(self, snapshot_id: str) -> Snapshot:
        return format.read(self._path(snapshot_id))

    def add(self, models: Models, summary: Summary) -> str:
        """Write a snapshot whole. It is not current until it is promoted."""
        with self._lock:
            created = datetime.now(UTC)
            snapshot_id = f"{created:%Y%m%d-%H%M%S-%f}"[:-3] + secrets.token_hex(2)
            draft = self.folder / ".draft"
            shutil.rmtree(draft, ignore_errors=True)  # left by a training that was killed
            try:
                draft.mkdir()
                format.write(draft, models, summary, created)
                draft.rename(self.folder / snapshot_id)
            except OSError as error:
                raise UserError(
                    f"The new snapshot cannot be written, so the current one stays. {cause(error)}"
                ) from None
            finally:
                shutil.rmtree(draft, ignore_errors=True)
            for old in set(self.ids()[:-KEPT]) - {self.current() or ""}:
                shutil.rmtree(self.folder / old)
        return snapshot_id

    def promote(self, snapshot_id: str, *, unless_held: bool = False) -> bool:
        """Any but the latest is a rollback, which holds until the latest is promoted."""
        held = self.folder / HELD
        with self._lock:
            if unless_held and held.exists():
                return False
            self.load(snapshot_id)
            if rollback := snapshot_id != self.ids()[-1]:
                held.touch()
            replace_text(self._pointer, snapshot_id)
            if not rollback:
                held.unlink(missing_ok=True)
        return True

    def _path(self, snapshot_id: str) -> Path:
        if snapshot_id not in self.ids():
            raise UserError(f"There is no snapshot {snapshot_id!r}. See `intently snapshots`.")
        return self.folder / snapshot_id
