"""How many sessions or visitors vouch for a pair of items."""

import numpy as np

from intently.core.kernels import NO_ROWS, Ints, Longs, kernel
from intently.core.ragged import RaggedArray

# A kernel keeps the interpreter's lock, so each call is kept short for the requests' sake.
_PAIRS_AT_ONCE = 200


def shared(first: RaggedArray, a: Ints, second: RaggedArray, b: Ints, enough: int = 1) -> Ints:
    """For each i, how many distinct values first[a[i]] and second[b[i]] have in common, counted
    up to `enough`. Every list must be in ascending order."""
    arrays = first.offsets, first.values, second.offsets, second.values
    parts = (slice(start, start + _PAIRS_AT_ONCE) for start in range(0, len(a), _PAIRS_AT_ONCE))
    return np.concatenate([NO_ROWS, *(_shared(a[at], b[at], enough, *arrays) for at in parts)])


@kernel
def _shared(
    a: Ints, b: Ints, enough: int, a_offsets: Longs, of_a: Ints, b_offsets: Longs, of_b: Ints
) -> Ints:
    counts = np.zeros(len(a), np.int32)
    for index in range(len(a)):
        short = of_a[a_offsets[a[index]] : a_offsets[a[index] + 1]]
        long = of_b[b_offsets[b[index]] : b_offsets[b[index] + 1]]
        if len(short) > len(long):
            short, long = long, short
        last = -1
        for value in short:
            at = np.searchsorted(long, value)
            if value != last and at < len(long) and long[at] == value:
                counts[index] += 1
                if counts[index] == enough:
                    break
            last = value
    return counts
