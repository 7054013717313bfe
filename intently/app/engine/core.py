"""One list for one profile. Synchronous, with no clock and no store."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from intently.app.catalog.shelf import Shelf
from intently.app.engine.candidates import order_candidates
from intently.app.engine.query import Query
from intently.app.kernels import Mask
from intently.app.profile.profile import Profile
from intently.app.profile.sessions import taken
from intently.app.snapshot.models import Models
from intently.app.strategies import STRATEGIES
from intently.app.strategies.eligible import Eligible, Ranking
from intently.app.strategies.options import DEFAULTS
from intently.app.strategies.scores import DEFAULT_N, Ask, Scores

SEEN_IN_TEN = 3


class Answer(NamedTuple):
    ids: list[str]
    scores: Sequence[float | None]
    threshold: Sequence[str] | None


def answer(models: Models, shelf: Shelf, profile: Profile, query: Query) -> Answer:
    ask = ask_for(models, shelf, profile, query, shelf.recommendable)
    scores = STRATEGIES[query.strategy](ask)
    if query.candidates is not None:
        return Answer(*order_candidates(scores, shelf, profile, query), scores.threshold)
    ranking = _with_few_seen(scores, ask, by_default=query.strategy == "auto")
    return Answer(profile.ids(ranking.rows), ranking.scores.tolist(), scores.threshold)


def ask_for(models: Models, shelf: Shelf, profile: Profile, query: Query, allowed: Mask) -> Ask:
    eligible = Eligible.of(shelf, profile, allowed, strangers=not shelf.has_catalog)
    eligible = eligible.without(taken(profile.events, profile.ages))
    if query.exclude:
        eligible = eligible.without(profile.rows(query.exclude))
    if query.max_seen == 0:
        eligible = eligible.without(profile.touched)
    n = query.n if query.n and query.candidates is None else DEFAULT_N
    return Ask(models, shelf, profile, query.options or DEFAULTS, eligible, n, query.max_seen)


def _with_few_seen(scores: Scores, ask: Ask, *, by_default: bool) -> Ranking:
    """The best list within `max_seen`, which may have a default."""
    n, by_default = ask.n, by_default and ask.max_seen is None
    max_seen = n * SEEN_IN_TEN // 10 if by_default else ask.max_seen
    ranking = scores.best(ask.eligible, n)
    if max_seen is None or max_seen >= n or ask.max_seen == 0:
        return ranking
    touched = set(ask.profile.touched.tolist())
    seen = [row for row in ranking.rows.tolist() if row in touched]

    def with_only(count: int) -> Ranking:
        others = np.array(list(touched.difference(seen[:count])), np.int32)
        return scores.best(ask.eligible.without(others), n)

    if len(seen) > max_seen:
        ranking = with_only(max_seen)
        # The default limit gives way to the promise of a full list.
        if by_default and (missing := n - len(ranking.rows)):
            ranking = with_only(max_seen + missing)
    return ranking
