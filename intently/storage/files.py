"""Local files: writes that survive a crash, and checksums."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from xxhash import xxh3_128

from intently.storage.errors import StorageUnavailable, cause


def sync(path: Path) -> None:
    """Force a file, or a folder's list of names, onto the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def checksum_of(path: Path) -> str:
    """Against damage, not forgery. It is quick, since a process sums a snapshot while it serves."""
    # In large pieces: each one takes the interpreter's lock from the requests.
    digest, piece = xxh3_128(), memoryview(bytearray(min(path.stat().st_size + 1, 2**23)))
    with path.open("rb", buffering=0) as file:
        while size := file.readinto(piece):
            digest.update(piece[:size])
    return digest.hexdigest()


@contextmanager
def drafted(folder: Path, content: bytes) -> Iterator[Path]:
    """A private file with this content, on the folder's disk, to give to `Objects.put`."""
    try:
        with tempfile.TemporaryDirectory(dir=folder, prefix=".") as scratch:
            (draft := Path(scratch, "draft")).touch(mode=0o600)
            draft.write_bytes(content)
            yield draft
    except OSError as error:
        raise StorageUnavailable(cause(error)) from error
