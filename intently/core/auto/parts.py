"""What a source and a feature group declare. See docs/internals/extending.md."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from intently.core.kernels import NO_ROWS, NO_SCORES, Doubles, FloatTable, Ints, WritableFloatTable
from intently.core.strategies.reasons import Reason
from intently.core.strategies.scores import RequestContext

# More of a feature may only raise a score, or only lower it.
RISING, FALLING = 1, -1


class Signal(NamedTuple):
    """Scores and features that share one reason."""

    name: str
    reason: Callable[[RequestContext, int], Reason | None]  # for a row; None without evidence


class Score(NamedTuple):
    """The ranker gets it as the features `name` and `name_share`."""

    name: str
    blend_weight: float
    signal: Signal
    learned: bool = True  # from events, so that it weighs less in a shop with few
    least_best: float = 1e-12  # a share is of at least this, so that a poor best stays small


# Rows, and a value for each. A source with several scores gives all values of one, then the next.
# A row may come more than once; its values are then added.
Suggestions = tuple[Ints, Doubles]
NO_SUGGESTIONS = NO_ROWS, NO_SCORES


@dataclass(frozen=True, eq=False)
class Source:
    """`suggest` reads a bounded number of stored entries, so that a request's cost does not grow
    with the catalog. Its scores are not negative, and do not depend on what is eligible."""

    scores: Sequence[Score]
    suggest: Callable[[RequestContext], Suggestions]


class Feature(NamedTuple):
    """Stored rankers know a feature by its name, so a new meaning needs a new name."""

    name: str
    direction: int = 0  # RISING, FALLING, or 0 for either
    signal: Signal | None = None
    blank: float = 0  # its value for an item that the signal says nothing about


class Columns(list[Feature]):
    def add(self, feature: Feature) -> int:
        """Returns the feature's index in its group's `out`."""
        self.append(feature)
        return len(self) - 1


class Candidates(NamedTuple):
    """Every item that some source suggested, beginning with those of `Profile.own`, in order."""

    rows: Ints
    scores: FloatTable  # [score, candidate]
    best: Doubles  # [score]: the highest for an item that the visitor has not touched
    blend: Doubles  # [candidate]
    trend_weight: float  # in the blend


class Batch(NamedTuple):
    """The items to be scored, which need not be candidates, nor be known to the snapshot."""

    request: RequestContext
    candidates: Candidates
    rows: Ints
    places: Ints  # beside `rows`: the place in `candidates.rows`, or -1


@dataclass(frozen=True, eq=False)
class FeatureGroup:
    """`fill(batch, out)` writes into `out`, which is [feature, item of the batch] and all zeros."""

    features: Sequence[Feature]
    fill: Callable[[Batch, WritableFloatTable], None]
