"""How long work tells its caller where it stands."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate, pairwise


@dataclass(frozen=True)
class Report:
    """Work calls it as `report(stage, done, total)`. The listener gets those three, and the share
    of the whole work that is done, from 0 to 1."""

    listener: Callable[[str, int, int, float], None]
    # The part of the whole work that this report covers.
    start: float = 0
    end: float = 1

    def __call__(self, stage: str, done: int, total: int) -> None:
        self.listener(stage, done, total, self._share(done / total if total else 0))

    def split(self, *weights: float) -> list["Report"]:
        """A report for each of some steps in a row, which take time in proportion to `weights`."""
        bounds = [self._share(done / sum(weights)) for done in accumulate(weights)]
        return [Report(self.listener, *ends) for ends in pairwise([self.start, *bounds])]

    def _share(self, part: float) -> float:
        return self.start + (self.end - self.start) * part


silent = Report(lambda *_: None)
