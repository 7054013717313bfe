"""What boosts and reserves need from below the top of a ranking."""

import numpy as np

from intently.core.applying.bits import Bits, is_matched
from intently.core.applying.boosts import room_for
from intently.core.applying.in_force import InForce
from intently.core.kernels import Doubles, Ints, kernel


def shortfall(top: Ints, rules: InForce, n: int, popular: int) -> tuple[list[int], Ints]:
    """For each rule in `InForce.moving`, how many more of its items a list of n may take. And the
    rows of the top that match a rule which wants more, so that they are not fetched again."""
    wanted, read = _shortfall(top, n, popular, *rules.for_kernel[:3])
    return wanted.tolist(), read


@kernel
def _shortfall(
    top: Ints, n: int, popular: int, bits: Bits, amounts: Doubles, reserved: Ints
) -> tuple[Ints, Ints]:
    boosts, rules = len(amounts), len(amounts) + len(reserved)
    wanted, read, count = np.empty(rules, np.int32), np.empty(rules * len(top), np.int32), 0
    for rule in range(rules):
        if rule < boosts:
            wanted[rule] = room_for(top, rule, (bits, amounts, popular), n)
        else:
            wanted[rule] = min(reserved[rule - boosts], n)
            for row in top:
                if not wanted[rule]:
                    break
                wanted[rule] -= is_matched(bits, rule, row)
        for at in range(len(top) if wanted[rule] else 0):
            read[count] = top[at]
            count += is_matched(bits, rule, top[at])
    return wanted, read[:count]
