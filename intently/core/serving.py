"""All that a request reads besides the visitor's events, as one value that never changes."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from intently.core.applying.book import book_of
from intently.core.applying.problems import problem_of
from intently.core.auto.new_items import new_items
from intently.core.catalog.filters import Filters
from intently.core.catalog.live import LiveCatalog
from intently.core.catalog.reductions import reduced
from intently.core.catalog.text.index import text_index
from intently.core.erasures import Erasures, Pseudonyms
from intently.core.errors import FieldError
from intently.core.kernels import NO_ROWS, Ints, Longs
from intently.core.merchandising import Filter, Merchandising
from intently.core.plan import Plans
from intently.core.snapshot.masking import without
from intently.core.snapshot.models import TIME, Models
from intently.core.strategies.evidence import prepare_evidence

_PREFIX = np.dtype("<i8")


@dataclass(frozen=True)
class Snapshot:
    id: str | None  # None before the first training
    models: Models


@dataclass(frozen=True)
class ServingState:
    """Any thread may make the next state from one that requests are reading."""

    snapshot: Snapshot
    models: Models  # the snapshot's, less the people who have been erased
    filters: Filters
    erasures: Erasures | None = None
    plans: Plans = field(default_factory=lambda: Plans(Merchandising()))
    _erased_visitors: Ints = field(default_factory=lambda: NO_ROWS)
    # The first bytes of each visitor's pseudonym, since an erasure names nobody by id.
    _prefixes: Longs | None = None

    @property
    def catalog(self) -> LiveCatalog:
        return self.filters.catalog

    def with_catalog(self, catalog: LiveCatalog) -> Self:
        """Filters' results are kept if `catalog` is a later state of this one's."""
        if catalog is self.catalog:
            return self
        is_later = catalog.index is self.catalog.index and catalog.version >= self.catalog.version
        return replace(self, filters=Filters(catalog, self.filters if is_later else None))

    def with_plans(self, plans: Plans) -> Self:
        """`prepared` then keeps its work in `filters`, which both states share."""
        return replace(self, plans=plans)

    def with_erasures(self, erasures: Erasures) -> Self:
        """The state whose models lack these people. At the first, every visitor is hashed."""
        if not erasures.until and not len(self._erased_visitors):
            return replace(self, erasures=erasures)
        whole, prefixes = self.snapshot.models, self._prefixes
        if prefixes is None:
            prefixes = _hashed_visitors(whole, erasures.pseudonyms)
        visitors, models = _erased_visitors(whole, prefixes, erasures), self.models
        if not np.array_equal(visitors, self._erased_visitors):
            models = without(whole, visitors)
        return replace(
            self, models=models, erasures=erasures, _erased_visitors=visitors, _prefixes=prefixes
        )

    def rule_problems(self) -> dict[str, str]:
        """For each named rule that the catalog or the placements have left with no effect: why."""
        rules, placements = self.plans.merchandising.rules, self.plans.names
        found = {name: problem_of(one, self.filters, placements) for name, one in rules.items()}
        return {name: problem for name, problem in found.items() if problem}

    def prepared(self, expected: Iterable[Filter] = ()) -> Self:
        """Fill the caches, also for the `expected` filters, so that no request has to."""
        text_index(self.catalog)
        reduced(self.catalog)
        new_items(self.models, self.catalog)
        models = self.models
        _ = (
            models.events,
            models.trends.trend,
            models.trends.average,
            models.bpr and models.bpr.ceilings,
        )
        prepare_evidence(models)
        book_of(self.filters, models).prepare(self.plans.rule_sets())
        for conditions in expected:
            with suppress(FieldError):  # its attribute has gone
                self.filters.recommendable(conditions, "filter")
        return self


def _hashed_visitors(models: Models, pseudonyms: Pseudonyms) -> Longs:
    visitors, prefixes = models.histories.visitors, bytearray()
    for row in range(len(visitors)):
        prefixes += pseudonyms(visitors[row])[: _PREFIX.itemsize]
    return np.frombuffer(prefixes, _PREFIX)


def _erased_visitors(models: Models, prefixes: Longs, erasures: Erasures) -> Ints:
    """The snapshot's visitors who have an event that is hidden."""
    histories = models.histories
    erased = np.frombuffer(b"".join(one[: _PREFIX.itemsize] for one in erasures.until), _PREFIX)
    rows = np.flatnonzero(np.isin(prefixes, erased)).astype(np.int32)
    until = erasures.times(histories.visitors.texts(rows.tolist()))
    firsts = (histories.events[row][:1, TIME] for row in rows.tolist())
    found: Ints = rows[[(first <= time).any() for first, time in zip(firsts, until, strict=True)]]
    return found
