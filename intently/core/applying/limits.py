"""What `at_most` and the limits on seen items rule out, once some rows are listed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from intently.core.applying.in_force import Limit
from intently.core.catalog.live import LiveCatalog
from intently.core.kernels import NO_ROWS, Ints
from intently.core.strategies.eligible import Eligible


class SeenLimit(NamedTuple):
    """A list may hold so many of these rows."""

    rows: Ints
    most: int


def narrowed(
    eligible: Eligible, listed: list[int], seen: Sequence[SeenLimit], limits: Sequence[Limit]
) -> Eligible:
    for rows, most in seen:
        if len(set(rows.tolist()).intersection(listed)) >= most:
            eligible = eligible.without(rows)
    if full := full_terms(eligible.catalog, limits, listed):
        allowed = eligible.allowed.copy()
        allowed[eligible.catalog.holders(list(full)).astype(np.intp)] = False  # twice as fast
        eligible = replace(eligible, allowed=allowed)
    return eligible


def full_terms(
    catalog: LiveCatalog, limits: Sequence[Limit], listed: list[int]
) -> dict[int, Limit]:
    """The values of which these rows have as many as a limit allows, and that limit."""
    if all(len(listed) < limit.most for limit in limits):
        return {}
    terms = np.concatenate([NO_ROWS, *map(catalog.item_terms.get, listed)])
    attributes = catalog.term_attributes.take(terms)
    return {
        term: limit
        for limit in limits
        for term, count in Counter(terms[attributes == limit.attribute].tolist()).items()
        if count >= limit.most
    }
