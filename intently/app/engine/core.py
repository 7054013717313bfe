"""One list for one profile. Synchronous, with no clock and no store."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from intently.app.catalog.shelf import Shelf
from intently.app.engine.candidates import order_candidates
from intently.app.engine.query import DEFAULT_N, Query
from intently.app.kernels import Ints
from intently.app.profile.profile import Profile
from intently.app.profile.sessions import taken
from intently.app.snapshot.models import Models
from intently.app.strategies import STRATEGIES
from intently.app.strategies.eligible import Eligible, Ranking
from intently.app.strategies.options import DEFAULTS
from intently.app.strategies.scores import Ask, Scores

SEEN_IN_TEN = 3


class Answer(NamedTuple):
    ids: list[str]
    scores: Sequence[float | None]
    threshold: Sequence[str] | None


def answer(models: Models, shelf: Shelf, profile: Profile, query: Query) -> Answer:
    strategy, options = STRATEGIES[query.strategy], query.options or DEFAULTS

    def score(eligible: Eligible, n: int) -> Scores:
        return strategy(Ask(models, shelf, profile, options, eligible, n, query.max_seen))

    eligible = Eligible.of(shelf, profile, shelf.recommendable, strangers=not shelf.has_catalog)
    eligible = eligible.without(taken(profile.events, profile.ages))
    if query.exclude:
        eligible = eligible.without(profile.rows(query.exclude))
    if query.max_seen == 0:
        eligible = eligible.without(profile.touched)
    if query.candidates is None:
        return _from_catalog(score, eligible, profile, query)
    scores = score(eligible, DEFAULT_N)
    return Answer(*order_candidates(scores, shelf, profile, query), scores.threshold)


def _from_catalog(
    score: Callable[[Eligible, int], Scores], eligible: Eligible, profile: Profile, query: Query
) -> Answer:
    n = query.n or DEFAULT_N
    by_default = query.max_seen is None and query.strategy == "auto"
    max_seen = n * SEEN_IN_TEN // 10 if by_default else query.max_seen
    scores = score(eligible, n)
    ranking = scores.best(eligible, n)
    if max_seen is not None and max_seen < n:
        seen = ranking.rows[np.isin(ranking.rows, profile.touched)]
        if len(seen) > max_seen:
            ranking, scores = _with_only(seen[:max_seen], score, eligible, profile, n)
            # The default limit gives way to the promise of a full list.
            if by_default and (missing := n - len(ranking.rows)):
                ranking, scores = _with_only(
                    seen[: max_seen + missing], score, eligible, profile, n
                )
    return Answer(profile.ids(ranking.rows), ranking.scores.tolist(), scores.threshold)


def _with_only(
    seen: Ints,
    score: Callable[[Eligible, int], Scores],
    eligible: Eligible,
    profile: Profile,
    n: int,
) -> tuple[Ranking, Scores]:
    """The list in which, of all that the visitor has touched, only `seen` may stand."""
    eligible = eligible.without(np.setdiff1d(profile.touched, seen))
    scores = score(eligible, n)
    return scores.best(eligible, n), scores
