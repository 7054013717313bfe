"""Which arm of a split test a visitor is in."""

import json
from collections.abc import Mapping

from xxhash import xxh3_64_intdigest

from intently.core.merchandising import Placement


class Split:
    """One test. Any change to its arms makes another, which assigns the visitors anew."""

    def __init__(self, name: str, placement: Placement) -> None:
        self.arms = {arm: placement.for_arm(one) for arm, one in placement.arms.items()}
        self._lots = [arm for arm, one in placement.arms.items() for _ in range(one.weight)]
        ranked = [(one.strategy, one.options, one.fill) for one in self.arms.values()]
        described = json.dumps([name, self._lots, ranked], sort_keys=True, default=str)
        self._seed = xxh3_64_intdigest(described.encode())
        self.id = f"{self._seed:016x}"

    def arm_of(self, person: str) -> str:
        return self._lots[xxh3_64_intdigest(person.encode(), self._seed) % len(self._lots)]


def splits_of(placements: Mapping[str, Placement]) -> dict[str, Split]:
    return {name: Split(name, one) for name, one in placements.items() if one.arms}
