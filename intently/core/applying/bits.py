"""Which of several rules match each row, in one array that a kernel can read."""

from collections.abc import Sequence

import numpy as np

from intently.core.kernels import LevelTable, inlined
from intently.core.strategies.matches import Matches

# [rule // 8, row]: a bit for each rule. The last row stands for any unknown item.
Bits = LevelTable
_NO_BITS: Bits = np.empty((0, 1), np.uint8)


def bits_of(matches: Sequence[Matches]) -> Bits:
    """For matches in one state of the catalog."""
    if not matches:
        return _NO_BITS
    bits = np.zeros(((len(matches) + 7) // 8, len(matches[0].mask)), np.uint8)
    for rule, one in enumerate(matches):
        bits[rule // 8] |= one.mask.view(np.uint8) * np.uint8(1 << rule % 8)
    return bits


@inlined
def is_matched(bits: Bits, rule: int, row: int) -> bool:
    at = min(np.uint32(row), np.uint32(bits.shape[1] - 1))
    return bool(bits[np.uint32(rule >> 3), at] >> (rule & 7) & 1)
