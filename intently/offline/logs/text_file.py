"""A file's bytes and text, unpacked on the way if it is gzip."""

import gzip
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader, RawIOBase, TextIOWrapper
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from intently.app.errors import UserError

BLOCK = 1 << 18
# Logs pack to between a fifth and a sixtieth; gzip's own limit is about a thousandth.
MAX_UNPACKING = 250
ALWAYS_UNPACKED = 64_000_000
# Strictest first: nearly any bytes are valid Windows-1252.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


class _Unpacked(RawIOBase):
    def __init__(self, path: Path, packed: BufferedReader) -> None:
        self._path, self._packed, self._file = path, packed, gzip.GzipFile(fileobj=packed)

    def readable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._packed.fileno()

    def readinto(self, buffer: Any) -> int:
        try:
            count = self._file.readinto(buffer)
        except (EOFError, gzip.BadGzipFile, zlib.error):
            raise UserError(f"{self._path} is not a whole gzip file. Export it again.") from None
        if self._file.tell() > max(ALWAYS_UNPACKED, MAX_UNPACKING * self._packed.tell()):
            raise UserError(
                f"{self._path} unpacks to more than {MAX_UNPACKING} times its size, which is the "
                "limit. If it is what you expect, unpack it yourself."
            )
        return count


@contextmanager
def open_bytes(path: Path) -> Iterator[BufferedReader]:
    with path.open("rb") as file:
        packed = file.peek(2).startswith(b"\x1f\x8b")
        yield BufferedReader(_Unpacked(path, file), BLOCK) if packed else file


def encoding_of(path: Path) -> str:
    """Judged by the first block that is not plain ASCII, which may lie deep in a large log."""
    with open_bytes(path) as file:
        while (block := file.read(BLOCK)) and block.isascii() and b"\0" not in block:
            pass
        # A block must not end inside a character.
        while not block[-2:].isascii() and len(block) < 2 * BLOCK and (more := file.read(2)):
            block += more
    # The library's ranking is for prose: it took UTF-8 with a few Chinese words for Windows-1252.
    found = from_bytes(block, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
    if not found:
        raise not_a_table(path)
    best = min((name for one in found for name in one.could_be_from_charset), key=_ENCODINGS.index)
    return "utf_8_sig" if best == "utf_8" else best


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[TextIOWrapper]:
    try:
        with open_bytes(path) as file:
            yield TextIOWrapper(file, encoding, newline="")
    except UnicodeError:
        raise not_a_table(path) from None


def bytes_read(text: TextIOWrapper) -> int:
    """Of the file on disk, packed or not."""
    return os.lseek(text.fileno(), 0, os.SEEK_CUR)


def not_a_table(path: Path) -> UserError:
    return UserError(
        f"{path} is not Parquet, xlsx, or text in one of UTF-8, UTF-16 and Windows-1252. "
        "Unpack it, or save it as CSV in UTF-8."
    )
