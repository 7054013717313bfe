"""How good one list is."""

from collections.abc import Collection, Sequence
from typing import NamedTuple


class Marks(NamedTuple):
    recall: float | None
    precision: float | None
    mrr: float | None
    f1: float | None


NO_LIST = Marks(None, None, None, None)


def marks(ranked: Sequence[str], targets: Collection[str], length: int) -> Marks:
    """Hits count in the first `length` places; the reciprocal rank, in all of `ranked`."""
    places = [place for place, item in enumerate(ranked, 1) if item in targets]
    hits = sum(place <= length for place in places)
    recall, precision = hits / len(targets), hits / length
    f1 = 2 * precision * recall / (precision + recall) if hits else 0.0
    return Marks(recall, precision, 1 / places[0] if places else 0.0, f1)
