"""Which arm of a split test a visitor is in."""

import json
from collections.abc import Mapping

from xxhash import xxh3_64_intdigest

from intently.core.merchandising import Placement, Running

_RANKING = {"strategy", "options", "fill", "weight"}


class Split:
    """One test: a running experiment, or else the placement's own arms. Any change to those makes
    another test, which assigns the visitors anew."""

    def __init__(self, name: str, placement: Placement, running: Running | None = None) -> None:
        self.given = running.arms if running else placement.arms
        self.arms = {arm: placement.for_arm(one) for arm, one in self.given.items()}
        self._lots = [arm for arm, one in self.given.items() for _ in range(one.weight)]
        described = running.id if running else self._described(name)
        self._seed = xxh3_64_intdigest(described.encode())
        self.id = running.id if running else f"{self._seed:016x}"

    def arm_of(self, person: str) -> str:
        return self._lots[xxh3_64_intdigest(person.encode(), self._seed) % len(self._lots)]

    def _described(self, name: str) -> str:
        ranked = [(one.strategy, one.options, one.fill) for one in self.arms.values()]
        rest = [
            one.model_dump(mode="json", exclude=_RANKING, exclude_defaults=True)
            for one in self.given.values()
        ]
        # Stored results are found by the id, so arms that differ only in ranking must keep theirs.
        parts = [name, self._lots, ranked, rest] if any(rest) else [name, self._lots, ranked]
        return json.dumps(parts, sort_keys=True, default=str)


def splits_of(
    placements: Mapping[str, Placement], experiments: Mapping[str, Running] | None = None
) -> dict[str, Split]:
    """The test of each placement that has one."""
    running = experiments or {}
    return {
        name: Split(name, one, running.get(name))
        for name, one in placements.items()
        if one.arms or name in running
    }
