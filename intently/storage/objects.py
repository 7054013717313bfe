"""Files under keys such as `archive/NAME.parquet`, in a folder or in S3.

An object is written once and never edited, and counts only once a row of the database names it.
So a copy of one never goes stale, and every reader works on local files.
"""

import os
import secrets
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from intently.storage.errors import StorageUnavailable, cause
from intently.storage.files import sync


class Objects(Protocol):
    """Every method may raise StorageUnavailable."""

    def put(self, key: str, source: Path) -> None:
        """Store this file whole and durably. It is moved, so `source` is gone afterwards."""

    def local(self, key: str, *, fresh: bool = False) -> Path:
        """A file to read the object from. It does not exist if the object does not.

        With `fresh`, a copy that this machine has is fetched again.
        """

    def keys(self, folder: str) -> list[str]:
        """Every key below a folder such as `snapshots`, sorted."""

    def delete(self, keys: Iterable[str]) -> None:
        """A key that has no object is no error."""

    def evict(self, keys: Iterable[str] | None = None) -> None:
        """Drop this machine's copies of these objects; by default, of those that were deleted."""


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = root.absolute()

    def put(self, key: str, source: Path) -> None:
        target, folders = self.local(key), [self.root / one for one in Path(key).parents]
        draft = target.with_name(f".{secrets.token_hex(8)}.draft")
        try:
            for folder in reversed(folders[:-1]):  # never the root: it may be a lost mount
                folder.mkdir(mode=0o700, exist_ok=True)
            shutil.move(source, draft)
            sync(draft)
            draft.replace(target)
            for folder in folders:
                sync(folder)
        except OSError as error:
            draft.unlink(missing_ok=True)
            raise StorageUnavailable(cause(error)) from error

    def local(self, key: str, *, fresh: bool = False) -> Path:
        return self.root / key

    def keys(self, folder: str) -> list[str]:
        found = (Path(at, name) for at, _, names in os.walk(self.root / folder) for name in names)
        return sorted(path.relative_to(self.root).as_posix() for path in found)

    def delete(self, keys: Iterable[str]) -> None:
        for key in keys:
            self.local(key).unlink(missing_ok=True)
            with suppress(OSError):  # it is not empty yet
                for folder in Path(key).parents[:-2]:
                    (self.root / folder).rmdir()

    def evict(self, keys: Iterable[str] | None = None) -> None:
        """A folder is read in place."""
