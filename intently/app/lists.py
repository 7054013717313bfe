"""Many lists of rows in two flat arrays."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from intently.app.kernels import NO_ROWS, Ints, Longs


def offsets_of(owners: NDArray[Any], count: int) -> Longs:
    """Where each of `count` lists starts, once the entries are sorted by their owner."""
    offsets = np.zeros(count + 1, np.int64)
    np.cumsum(np.bincount(owners, minlength=count), out=offsets[1:])
    return offsets


@dataclass(frozen=True)
class Lists:
    """List i is values[offsets[i]:offsets[i + 1]]."""

    offsets: Longs
    values: Ints

    @classmethod
    def group(cls, owners: NDArray[Any], values: NDArray[Any], count: int) -> "Lists":
        """`count` lists; each keeps its values in the order given."""
        order = np.argsort(owners, kind="stable")
        return cls(offsets_of(owners, count), values[order].astype(np.int32))

    @classmethod
    def empty(cls, count: int = 0) -> "Lists":
        return cls(np.zeros(count + 1, np.int64), NO_ROWS)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, index: int) -> Ints:
        return self.values[self.offsets[index] : self.offsets[index + 1]]

    def last(self, most: int) -> "Lists":
        """Each list cut to its last values."""
        owners = self.owners()
        kept = self.offsets[owners + 1] - np.arange(len(owners)) <= most
        return Lists(offsets_of(owners[kept], len(self)), self.values[kept])

    def owners(self) -> Ints:
        """For each value, the list that it is in."""
        return np.repeat(np.arange(len(self), dtype=np.int32), np.diff(self.offsets))
