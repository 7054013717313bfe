"""Which rows each of several rules matches, in one array that a kernel can read."""

from collections.abc import Sequence

import numpy as np

from intently.core.kernels import Bytes, inlined
from intently.core.strategies.matches import Matches

# A bit for each row, rule after rule; and the last row, which stands for any unknown item.
Bits = tuple[Bytes, int]
_NO_BITS: Bits = np.empty(0, np.uint8), 0


def bits_of(matches: Sequence[Matches]) -> Bits:
    """For matches in one state of the catalog."""
    if not matches:
        return _NO_BITS
    packed = [np.packbits(one.mask, bitorder="little") for one in matches]
    return np.concatenate(packed), len(matches[0].mask) - 1


@inlined
def is_matched(bits: Bits, rule: int, row: int) -> bool:
    packed, last = bits
    at = max(min(row, last), 0)
    return bool(packed[rule * ((last >> 3) + 1) + (at >> 3)] >> (at & 7) & 1)
