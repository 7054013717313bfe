"""What a strategy is: a function from a `RequestContext` to `Scores`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, TypeVar

from intently.core.catalog.live import LiveCatalog
from intently.core.kernels import NO_ROWS, NO_SCORES, Doubles, Ints, kernel
from intently.core.profile.profile import Profile
from intently.core.row_sets import ABSENT, among, places_in
from intently.core.snapshot.models import Models
from intently.core.strategies.eligible import Eligible, Ranking
from intently.core.strategies.matches import Matches
from intently.core.strategies.options import Options
from intently.core.strategies.reasons import Reason

DEFAULT_N = 10

Result = TypeVar("Result")


@dataclass(slots=True)
class RequestContext:
    models: Models
    catalog: LiveCatalog
    profile: Profile
    options: Options
    # For a strategy whose scores depend on whether they fill the list.
    eligible: Eligible
    n: int
    max_seen: int | None
    results: dict[object, Any] = field(default_factory=dict)  # see `once`

    def is_filled_by(self, rows: Ints) -> bool:
        """Whether these distinct rows of the catalog are enough for the list."""
        if len(self.eligible.first_of(rows, self.n)) < self.n:
            return False
        if self.max_seen is None or self.max_seen >= self.n:
            return True
        needed = self.n - self.max_seen
        return len(self.eligible.without(self.profile.touched).first_of(rows, needed)) == needed


def once(function: Callable[[RequestContext], Result]) -> Callable[[RequestContext], Result]:
    """For what a source and a feature both need: it is worked out once for a request."""

    @wraps(function)
    def remembered(request: RequestContext) -> Result:
        if function not in request.results:
            request.results[function] = function(request)
        result: Result = request.results[function]
        return result

    return remembered


class Scores(ABC):
    """One visitor's scores. Nothing is computed for an item until a list needs it."""

    # The domains at which `fch*` stopped relaxing.
    threshold: Sequence[str] | None = None
    # A costly test that `best` puts to each row, and `untested` leaves to its caller.
    test: Callable[[int], object] | None = None

    @abstractmethod
    def best(self, eligible: Eligible, n: int) -> Ranking:
        """The best of the whole catalog."""

    @abstractmethod
    def best_of(self, rows: Ints, eligible: Eligible, n: int) -> Ranking:
        """The best of these distinct rows, in the same order. Rows with no score are left out."""

    @abstractmethod
    def reason(self, row: int) -> Reason:
        """Why a row that has a score got it."""

    def reasons(self, rows: Sequence[int]) -> list[Reason]:
        """As `reason`, for a strategy that finds many at once more cheaply."""
        return list(map(self.reason, rows))

    def untested(self, eligible: Eligible, n: int) -> Ranking:
        return self.best(eligible, n)

    def pinnable(self, rows: Ints) -> Ints:
        """Those of the rows that a pin may put into its list."""
        return rows

    def best_among(self, matches: Matches, eligible: Eligible, by_trend: Ints) -> Ranking:
        """The best of a rule's items, however far down, and no more than `by_trend`, which are the
        first eligible ones of `matches.by_trend`. A row may have NaN for a score."""
        return self.best(eligible.only(matches), len(by_trend))


class Dense(Scores):
    """Every item has a score."""

    @abstractmethod
    def of(self, rows: Ints) -> Doubles: ...

    def best(self, eligible: Eligible, n: int) -> Ranking:
        return self.best_of(eligible.everything(), eligible, n)

    def best_of(self, rows: Ints, eligible: Eligible, n: int) -> Ranking:
        return eligible.top(rows, self.of(rows), n)

    def best_among(self, matches: Matches, eligible: Eligible, by_trend: Ints) -> Ranking:
        if len(matches.by_trend) == 1:
            return Ranking(by_trend, self.of(by_trend))
        if matches.are_few:
            return self.best_of(matches.by_trend, eligible, len(by_trend))
        return super().best_among(matches, eligible, by_trend)


class Sparse(Scores):
    """Only these items have a score."""

    def __init__(
        self,
        rows: Ints = NO_ROWS,
        scores: Doubles = NO_SCORES,
        reason: Callable[[int], Reason] = lambda _: Reason("unranked"),
    ) -> None:
        self._reason = reason
        self.rows = rows
        self.scores = scores

    def best(self, eligible: Eligible, n: int) -> Ranking:
        return eligible.top(self.rows, self.scores, n)

    def best_of(self, rows: Ints, eligible: Eligible, n: int) -> Ranking:
        wanted = among(self.rows, rows)
        return eligible.top(self.rows[wanted], self.scores[wanted], n)

    def over(self, rows: Ints, scores: Doubles) -> Doubles:
        """Some rows' scores, with this one's in their place where it has any."""
        return _overlaid(scores, places_in(rows, self.rows), self.scores)

    def best_among(self, matches: Matches, eligible: Eligible, by_trend: Ints) -> Ranking:
        return eligible.top_among(self.rows, self.scores, matches, len(by_trend))

    def reason(self, row: int) -> Reason:
        return self._reason(row)


Strategy = Callable[[RequestContext], Scores]
Base = Callable[[RequestContext], Dense | Sparse]  # one that FeatureMatching can order anew


@kernel
def _overlaid(scores: Doubles, places: Ints, others: Doubles) -> Doubles:
    found = scores.copy()
    for index, place in enumerate(places):
        if place != ABSENT:
            found[index] = others[place]
    return found
