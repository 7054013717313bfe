"""What boosts and reserves need from below the top of a ranking."""

import numpy as np

from intently.core.applying.bits import Bits, is_matched
from intently.core.applying.boosts import room_for
from intently.core.applying.in_force import InForce
from intently.core.kernels import Doubles, Ints, LongTable, kernel


def shortfall(top: Ints, rules: InForce, n: int, popular: int) -> tuple[list[list[int]], Ints]:
    """The rules in `InForce.moving` of which a list of n may take more items, each with how many.
    And the rows of the top that match one of those, so that they are not fetched again."""
    wanted, read = _shortfall(top, n, popular, *rules.for_kernel[:3])
    return wanted.tolist(), read


@kernel
def _shortfall(
    top: Ints, n: int, popular: int, bits: Bits, amounts: Doubles, reserved: Ints
) -> tuple[LongTable, Ints]:
    boosts, rules = len(amounts), len(amounts) + len(reserved)
    wanted, wanting = np.empty((rules, 2), np.int64), 0
    read, count = np.empty(rules * len(top), np.int32), 0
    for rule in range(rules):
        if rule < boosts:
            more = room_for(top, rule, (bits, amounts, popular), n)
        else:
            more = min(reserved[rule - boosts], n)
            for row in top:
                if not more:
                    break
                more -= is_matched(bits, rule, row)
        if more:
            wanted[wanting, 0], wanted[wanting, 1], wanting = rule, more, wanting + 1
            for row in top:
                read[count] = row
                count += is_matched(bits, rule, row)
    return wanted[:wanting], read[:count]
