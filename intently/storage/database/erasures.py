"""Who has been erased, and when: one file of fixed records, which only grows.

Every list request looks at it, so an erasure holds in every process from the next request on.
"""

import logging
import os
import struct
import time
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from intently.core.errors import UserError, check_format
from intently.core.fields import now
from intently.core.pseudonyms import FILE as KEY_FILE
from intently.core.pseudonyms import PSEUDONYM_BYTES, Pseudonyms
from intently.settings import Settings
from intently.storage.files import sync

log = logging.getLogger("intently")

FORMAT = 1
FILE = "erasures"
_MAGIC = b"erasures"
# The header ends with the pseudonym of no id: with another key, the records would hide nobody.
_HEADER = struct.Struct(f"<8sq{PSEUDONYM_BYTES}s")
_RECORD = struct.Struct(f"<{PSEUDONYM_BYTES}sqq")
_RETRY_SECONDS = 1
_versions = count(1)


class Erasure(NamedTuple):
    pseudonym: bytes
    until: int  # events up to this time are hidden
    made: int


class Hidden(NamedTuple):
    """The erasures at one moment. It never changes, so any thread may read it."""

    pseudonyms: Pseudonyms
    until: Mapping[bytes, int]  # by pseudonym
    version: int  # a later one of this process has a higher version

    def until_of(self, person: str) -> int:
        return self.until.get(self.pseudonyms(person), 0)


class Erasures:
    """The file may be appended to or replaced at any moment."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._path = settings.path(FILE)
        self._pseudonyms = Pseudonyms(settings)
        self._hidden = Hidden(self._pseudonyms, {}, next(_versions))
        self._bytes = b""  # as last read
        self._seen: tuple[int, int, int] | None = None
        self._retry_at = 0.0
        if not self._path.exists():
            self._append([])
        self._read()
        self._descriptor = os.open(self._path, os.O_RDONLY)

    def erased_at(self, person: str) -> int:
        """The time up to which this id's events are hidden; 0 if it was never erased."""
        return self.times((person,))[0]

    def times(self, people: Sequence[str]) -> list[int]:
        """`erased_at` for each, with one look at the file."""
        hidden = self.hidden()
        return list(map(hidden.until_of, people)) if hidden.until else [0] * len(people)

    def hidden(self) -> Hidden:
        """The erasures as of now: the same object for as long as there is no new one."""
        self._follow()
        return self._hidden

    def records(self) -> list[Erasure]:
        self._follow()
        return _records(self._bytes[_HEADER.size :])

    def erase(self, until: Mapping[str, int]) -> None:
        """Hide each id's events up to its time."""
        times = zip(until.items(), self.times(list(until)), strict=True)
        new = [Erasure(self._pseudonyms(who), at, now()) for (who, at), had in times if at > had]
        if new:
            self._append(new)

    def adopt(self, other: Path) -> int:
        """Add the records of another copy of the file. Returns how many were new."""
        own, theirs = set(self.records()), _whole(other, self._pseudonyms)[_HEADER.size :]
        new = [record for record in _records(theirs) if record not in own]
        self._append(new)
        return len(new)

    def close(self) -> None:
        os.close(self._descriptor)

    def _follow(self) -> None:
        # Half the cost of asking by name. A file that was replaced has lost its link.
        found = os.fstat(self._descriptor)
        if (found.st_size, found.st_ctime_ns, found.st_nlink) == self._seen:
            return
        if self._retry_at and time.monotonic() < self._retry_at:
            return
        try:
            with self._path.open("rb") as file:  # under the same number, which a thread may hold
                os.dup2(file.fileno(), self._descriptor, inheritable=False)
            found, self._seen = os.fstat(self._descriptor), None
            self._read()
            self._seen, self._retry_at = (found.st_size, found.st_ctime_ns, found.st_nlink), 0
        except (UserError, OSError) as error:
            if not self._retry_at:
                log.error("Earlier erasures hold, but new ones cannot be read. %s", error)
            self._retry_at = time.monotonic() + _RETRY_SECONDS

    def _read(self) -> None:
        earlier = self._hidden.until
        try:
            content = _whole(self._path, self._pseudonyms)
        except UserError:  # the key may have been replaced too
            pseudonyms = Pseudonyms(self._settings)
            content = _whole(self._path, pseudonyms)
            self._pseudonyms, earlier = pseudonyms, {}
        if content == self._bytes:
            return
        known = len(self._bytes) if content.startswith(self._bytes) else 0
        # Nothing is dropped: a copy that is still being written must not bring anyone back.
        times = dict(earlier)
        for pseudonym, until, _ in _RECORD.iter_unpack(content[known or _HEADER.size :]):
            times[pseudonym] = max(until, times.get(pseudonym, 0))
        self._bytes, self._hidden = content, Hidden(self._pseudonyms, times, next(_versions))

    def _append(self, records: Iterable[Erasure]) -> None:
        with FileLock(f"{self._path}.lock"):
            if not self._path.exists():
                draft = self._path.with_suffix(".draft")
                draft.write_bytes(_HEADER.pack(_MAGIC, FORMAT, self._pseudonyms("")))
                sync(draft)
                draft.replace(self._path)
                sync(self._path.parent)
            with self._path.open("r+b") as file:
                file.seek(len(_whole(self._path, self._pseudonyms)))  # over a torn record
                file.write(b"".join(_RECORD.pack(*record) for record in records))
            sync(self._path)


def _whole(path: Path, pseudonyms: Pseudonyms) -> bytes:
    """The file, up to its last whole record."""
    content = path.read_bytes()
    if len(content) < _HEADER.size or not content.startswith(_MAGIC):
        raise UserError(f"{path} is damaged, or is no file of erasures. Restore it from a copy.")
    _, found, key = _HEADER.unpack_from(content)
    check_format(str(path), found, FORMAT)
    if key != pseudonyms(""):
        raise UserError(f"{path} was written with another {KEY_FILE}. Restore the two together.")
    return content[: len(content) - (len(content) - _HEADER.size) % _RECORD.size]


def _records(content: bytes) -> list[Erasure]:
    return list(map(Erasure._make, _RECORD.iter_unpack(content)))


def read_erasures(settings: Settings) -> list[Erasure]:
    """Every record, leaving a data folder that has none untouched."""
    if not (path := settings.data / FILE).exists():
        return []
    return _records(_whole(path, Pseudonyms(settings))[_HEADER.size :])
