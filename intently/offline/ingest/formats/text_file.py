"""A file's bytes and text, unpacked on the way if it is gzip."""

import gzip
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader, RawIOBase, TextIOWrapper
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from intently.core.errors import UserError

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


def encoding_of(path: Path, given: str | None = None) -> str:
    """Judged by the first block that is not plain ASCII, which may lie deep in a large log.

    `given` takes the place of Windows-1252, so one flag serves a mix of Unicode and other files.
    """
    with open_bytes(path) as file:
        while (block := file.read(BLOCK)) and block.isascii() and b"\0" not in block:
            pass
        # A block must not end inside a character.
        while not block[-2:].isascii() and len(block) < 2 * BLOCK and (more := file.read(2)):
            block += more
    # The library's ranking is for prose: it took UTF-8 with a few Chinese words for Windows-1252.
    found = from_bytes(block, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
    names = (name for one in found for name in one.could_be_from_charset)
    best = min(names, key=_ENCODINGS.index, default="cp1252")
    # UTF-16 without its byte-order mark can pass for UTF-8.
    if given and (best == "cp1252" or (best == "utf_8" and b"\0" in block and is_unicode(given))):
        return given
    return "utf_8_sig" if best == "utf_8" else best


def is_unicode(encoding: str) -> bool:
    return encoding.lower().startswith("utf")


def telling_word(path: Path, encoding: str) -> str:
    """The first word that is not ASCII, which shows a reader whether the encoding is right."""
    with open_text(path, encoding) as text:
        while block := text.read(BLOCK):
            if not block.isascii():
                words = re.findall(r"(?:\w|[^\x00-\x7f\s])+", block)
                odd = [word for word in words if not word.isascii()]
                # A sign on its own, such as a currency's, is the same in most code pages.
                return next((word for word in odd if len(word) > 2), "".join(odd[:1]))[:40]
    return ""


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[TextIOWrapper]:
    try:
        with open_bytes(path) as file:
            yield TextIOWrapper(file, encoding, newline="")
    except UnicodeError:
        raise not_a_table(path, encoding) from None


def bytes_read(text: TextIOWrapper) -> int:
    """Of the file on disk, packed or not."""
    return os.lseek(text.fileno(), 0, os.SEEK_CUR)


def not_a_table(path: Path, encoding: str = "cp1252") -> UserError:
    tried = "UTF-8 or UTF-16" if is_unicode(encoding) else f"UTF-8, UTF-16 or {encoding}"
    return UserError(
        f"{path} is not Parquet, xlsx, or text in {tried}. "
        "Unpack it, save it as CSV in UTF-8, or name its encoding, as in --encoding cp1250."
    )
