"""What boosts and reserves need from below the top of a ranking."""

from intently.core.applying.bits import Bits, is_matched
from intently.core.applying.boosts import room_for
from intently.core.kernels import Doubles, Ints, kernel


@kernel
def shortfall(
    top: Ints, n: int, popular: int, bits: Bits, amounts: Doubles, reserved: Ints
) -> tuple[list[tuple[int, int]], list[int]]:
    """The rules in `InForce.moving` of which a list of n may take more items, each with how many.
    And the rows of the top that match one of those, so that they are not fetched again."""
    boosts, rules = len(amounts), len(amounts) + len(reserved)
    wanted, read = [(0, 0) for _ in range(0)], [0 for _ in range(0)]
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
            wanted.append((rule, more))
            for row in top:
                if is_matched(bits, rule, row):
                    read.append(row)
    return wanted, read
