"""Texts and their row numbers, in arrays that processes can map and share."""

from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

import numpy as np

from intently.core.kernels import Bytes, Ints, Longs, kernel, step
from intently.core.sharded import ShardedDict

UNKNOWN = -1


@dataclass(frozen=True)
class Vocabulary:
    """Text i is letters[offsets[i]:offsets[i + 1]], in UTF-8; `slots` is a hash table of rows."""

    letters: Bytes
    offsets: Longs
    slots: Ints

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Vocabulary":
        """Number distinct texts in the order given."""
        letters, offsets = _pack(texts)
        return cls(letters, offsets, _fill_slots(letters, offsets))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @cached_property
    def _views(self) -> tuple[memoryview, memoryview]:
        return self.letters.data, self.offsets.data

    def __getitem__(self, row: int) -> str:
        letters, offsets = self._views
        return str(letters[offsets[row] : offsets[row + 1]], "utf-8")

    def texts(self, rows: Iterable[int]) -> list[str]:
        letters, offsets = self._views
        return [str(letters[offsets[row] : offsets[row + 1]], "utf-8") for row in rows]

    def row(self, text: str) -> int:
        letters = np.frombuffer(text.encode(), np.uint8)
        return find(letters, 0, len(letters), self.letters, self.offsets, self.slots)

    def rows(self, texts: Iterable[str]) -> Ints:
        return _find_all(*_pack(texts), self.letters, self.offsets, self.slots)


class GrowingVocabulary:
    """A stored vocabulary, and the texts that this process has added after it."""

    def __init__(self, stored: Vocabulary) -> None:
        self.stored = stored
        self._first_added = len(stored)
        self._added: list[str] = []
        self._added_rows = ShardedDict[str, int]()
        self._is_shared = False

    def __len__(self) -> int:
        return self._first_added + len(self._added)

    def __getitem__(self, row: int) -> str:
        return self.stored[row] if row < self._first_added else self._added[row - self._first_added]

    def row(self, text: str) -> int:
        row = self._added_rows.get(text, UNKNOWN) if self._added else UNKNOWN
        return self.stored.row(text) if row == UNKNOWN and self._first_added else row

    def rows(self, texts: Sequence[str]) -> Ints:
        rows = self.stored.rows(texts)
        if self._added:
            for index in np.flatnonzero(rows == UNKNOWN).tolist():
                rows[index] = self._added_rows.get(texts[index], UNKNOWN)
        return rows

    def add(self, text: str) -> int:
        """The text's row, new if need be."""
        row = self.row(text)
        if row == UNKNOWN:
            if self._is_shared:
                self._added, self._added_rows = self._added.copy(), self._added_rows.fork()
                self._is_shared = False
            row = self._added_rows[text] = len(self)
            self._added.append(text)
        return row

    def fork(self) -> "GrowingVocabulary":
        """A copy to add to, while this one stays as it is. It costs nothing until it grows."""
        forked = copy(self)
        forked._is_shared = True
        return forked

    def freeze(self) -> Vocabulary:
        return Vocabulary.of(self[row] for row in range(len(self))) if self._added else self.stored


def _pack(texts: Iterable[str]) -> tuple[Bytes, Longs]:
    encoded = [text.encode() for text in texts]
    offsets = np.array([*accumulate(map(len, encoded), initial=0)], np.int64)
    return np.frombuffer(b"".join(encoded), np.uint8), offsets


@step
def fingerprint(text: Bytes, start: int, end: int) -> int:
    """FNV-1a, folded to 62 bits. Stored tables depend on it."""
    value = np.uint64(0xCBF29CE484222325)
    for index in range(start, end):
        value = (value ^ np.uint64(text[index])) * np.uint64(0x100000001B3)
    return int(np.int64((value ^ (value >> np.uint64(32))) & np.uint64(2**62 - 1)))


@kernel
def _fill_slots(letters: Bytes, offsets: Longs) -> Ints:
    size = 2
    while size < 2 * len(offsets):
        size *= 2
    slots = np.full(size, UNKNOWN, np.int32)
    for row in range(len(offsets) - 1):
        slot = fingerprint(letters, offsets[row], offsets[row + 1]) & (size - 1)
        while slots[slot] != UNKNOWN:
            slot = (slot + 1) & (size - 1)
        slots[slot] = row
    return slots


@kernel
def find(text: Bytes, start: int, end: int, letters: Bytes, offsets: Longs, slots: Ints) -> int:
    """The row of text[start:end]. The letters are compared, so a forged hash finds nothing."""
    slot = fingerprint(text, start, end) & (len(slots) - 1)
    while slots[slot] != UNKNOWN:
        row = slots[slot]
        if offsets[row + 1] - offsets[row] == end - start:
            same = 0
            while start + same < end and text[start + same] == letters[offsets[row] + same]:
                same += 1
            if start + same == end:
                return int(row)
        slot = (slot + 1) & (len(slots) - 1)
    return UNKNOWN


@kernel
def _find_all(texts: Bytes, bounds: Longs, letters: Bytes, offsets: Longs, slots: Ints) -> Ints:
    rows = np.empty(len(bounds) - 1, np.int32)
    for index in range(len(rows)):
        rows[index] = find(texts, bounds[index], bounds[index + 1], letters, offsets, slots)
    return rows
