"""An item that a list took."""

from dataclasses import dataclass
from math import prod
from sys import float_info

from intently.core.applying.rule_set import Entry
from intently.core.strategies.scores import Scores


@dataclass(slots=True)
class Pick:
    row: int
    score: float | None  # None for a pin, and for what only filled the list
    source: Scores | None  # None for a pin, and for a candidate with no score
    rules: tuple[Entry, ...] = ()  # its pin, or its boosts and its reserve
    pinned: bool = False

    @property
    def boost(self) -> float:
        """Finite, as JSON needs it, however many boosts meet."""
        return min(prod(one.rule.factor or 1 for one in self.rules), float_info.max)
