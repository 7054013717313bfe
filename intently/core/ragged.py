"""Many lists of rows in two flat arrays."""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from intently.core.kernels import NO_ROWS, Ints, Longs, long_kernel


def offsets_of(owners: NDArray[Any], count: int) -> Longs:
    """Where each of `count` lists starts, once the entries are sorted by their owner."""
    offsets = np.zeros(count + 1, np.int64)
    np.cumsum(np.bincount(owners, minlength=count), out=offsets[1:])
    return offsets


def span_positions(starts: Longs, sizes: Longs) -> Longs:
    """The ranges from each start, of each size, one after another."""
    positions: Longs = np.repeat(starts - (sizes.cumsum() - sizes), sizes) + np.arange(sizes.sum())
    return positions


@long_kernel
def _sorted_by_owner(owners: Ints, values: Ints, offsets: Longs) -> Ints:
    ordered, places = np.empty(len(values), np.int32), offsets.copy()
    for index, owner in enumerate(owners):
        ordered[places[owner]] = values[index]
        places[owner] += 1
    return ordered


@dataclass(frozen=True)
class RaggedArray:
    """List i is values[offsets[i]:offsets[i + 1]]."""

    offsets: Longs
    values: Ints

    @classmethod
    def group(cls, owners: NDArray[Any], values: NDArray[Any], count: int) -> "RaggedArray":
        """`count` lists; each keeps its values in the order given."""
        offsets = offsets_of(owners, count)
        columns = np.ascontiguousarray(owners, np.int32), np.ascontiguousarray(values, np.int32)
        return cls(offsets, _sorted_by_owner(*columns, offsets))

    @classmethod
    def of_spans(cls, values: Ints, starts: Longs, sizes: Longs) -> "RaggedArray":
        return cls(np.concatenate(([0], sizes.cumsum())), values[span_positions(starts, sizes)])

    @classmethod
    def empty(cls, count: int = 0) -> "RaggedArray":
        return cls(np.zeros(count + 1, np.int64), NO_ROWS)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> Ints:
        return self.values[self.offsets[index] : self.offsets[index + 1]]

    @property
    def arrays(self) -> tuple[Longs, Ints]:
        return self.offsets, self.values

    def last(self, most: int) -> "RaggedArray":
        """Each list cut to its last values."""
        owners = self.owners()
        kept = self.offsets[owners + 1] - np.arange(len(owners)) <= most
        return RaggedArray(offsets_of(owners[kept], len(self)), self.values[kept])

    def owners(self) -> Ints:
        """For each value, the list that it is in."""
        return np.repeat(np.arange(len(self), dtype=np.int32), np.diff(self.offsets))


class NewLists:
    """Lists for some indexes. They are kept flat, so that numpy takes a million in one step."""

    def __init__(self) -> None:
        self.indexes, self.values, self.offsets = array("i"), array("i"), array("q", [0])

    def put(self, index: int, values: Sequence[int]) -> None:
        self.indexes.append(index)
        self.values.extend(values)
        self.offsets.append(len(self.values))


class MutableRaggedArray:
    """Stored lists, of which this process can replace some. List i is values[starts[i]:ends[i]]."""

    def __init__(self, stored: RaggedArray) -> None:
        # Until a list is replaced, these are the snapshot's pages, which processes share.
        self.starts, self.ends = stored.offsets[:-1], stored.offsets[1:]
        self.values = stored.values

    @property
    def arrays(self) -> tuple[Longs, Longs, Ints]:
        return self.starts, self.ends, self.values

    def get(self, index: int) -> Ints:
        """Past the last list, an empty one."""
        if index >= len(self.starts):
            return NO_ROWS
        return self.values[self.starts[index] : self.ends[index]]

    def replace(self, lists: NewLists, count: int) -> None:
        """Grow to `count` lists, and give these ones new values, which go after the old.

        No array is changed in place, so a shallow copy keeps the old lists.
        """
        if lists.indexes or count > len(self.starts):
            self.starts, self.ends = padded(self.starts, count), padded(self.ends, count)
        if lists.indexes:
            bounds = len(self.values) + np.asarray(lists.offsets)
            self.starts[lists.indexes], self.ends[lists.indexes] = bounds[:-1], bounds[1:]
            self.values = extended(self.values, lists.values)

    def freeze(self, rows: Ints | slice = slice(None)) -> RaggedArray:
        """These lists, or all of them, with no gaps between."""
        starts = self.starts[rows]
        return RaggedArray.of_spans(self.values, starts, self.ends[rows] - starts)


def extended(known: NDArray[Any], values: Sequence[float]) -> NDArray[Any]:
    return np.concatenate((known, np.asarray(values, known.dtype))) if values else known


def padded(known: NDArray[Any], size: int) -> NDArray[Any]:
    """A copy, with zeros up to this size."""
    return np.pad(known, (0, size - len(known)))
