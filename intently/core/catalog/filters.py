"""Which products pass a filter. All its conditions must hold on one variant that is on sale."""

from collections import deque
from collections.abc import Sequence
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from intently.core.catalog.conditions import Conditions
from intently.core.catalog.index import DERIVED_FROM, terms_of
from intently.core.catalog.item import Fields
from intently.core.catalog.live import LiveCatalog
from intently.core.kernels import Ints, Mask
from intently.core.merchandising import Filter
from intently.core.ragged import MutableRaggedArray, RaggedArray
from intently.core.vocabulary import UNKNOWN

KEPT_BYTES, _MOST_KEPT = 32_000_000, 1000
_MOST_IN_USE = 12  # a request's filter, its placement's, and ten boosts
_ROWS_AT_ONCE = 16_384  # a kernel blocks the other threads, so each call is kept short
_FILTER: TypeAdapter[Filter] = TypeAdapter(Filter)


class _Kept(NamedTuple):
    version: int
    has_catalog: bool
    passing: NDArray[np.bool_]


class Filters:
    """For one state of the catalog. It remembers the results of the latest filters."""

    def __init__(self, catalog: LiveCatalog, earlier: "Filters | None" = None) -> None:
        """Given those of a state that `catalog` came from, only changed rows are checked again."""
        self.catalog = catalog
        # By the filter's JSON, which is many times smaller than its objects. The latest is last.
        self._kept: dict[bytes, _Kept] = earlier._kept.copy() if earlier else {}
        self._kept_bytes = sum(len(key) + len(one.passing) for key, one in self._kept.items())
        self._in_use: deque[Conditions] = deque(maxlen=_MOST_IN_USE)

    def recommendable(self, conditions: Filter, field: str) -> Mask:
        """For each row of the catalog, whether it may be recommended and passes."""
        catalog, key = self.catalog, _FILTER.dump_json(conditions, exclude_none=True)
        kept = self._forget(key)
        if kept is None or kept.version != catalog.version:
            passing = np.zeros(len(catalog), np.bool_)
            checks = self._numbered(conditions, field)
            if kept and kept.has_catalog == catalog.has_catalog and "item_id" not in conditions:
                passing[: len(kept.passing)] = kept.passing
                rows = np.flatnonzero(catalog.row_versions > kept.version).astype(np.int32)
            else:
                rows = self._might_pass(checks)
                rows = rows[checks.by_id(rows)]
            for start in range(0, len(rows), _ROWS_AT_ONCE):
                some = rows[start : start + _ROWS_AT_ONCE]
                passing[some] = checks.by_terms(some, catalog.item_terms, catalog.offer_terms)
            passing &= catalog.recommendable
            kept = _Kept(catalog.version, catalog.has_catalog, passing)
        self._keep(key, kept)
        return kept.passing

    def latest(self, most: int) -> list[Filter]:
        """The filters that were used last, oldest first."""
        return [_FILTER.validate_json(key) for key in list(self._kept)[-most:]]

    def passing(self, conditions: Filter, rows: Ints, field: str) -> Mask:
        """A row that the catalog lacks has no attributes: it passes only conditions with `not`."""
        checks, catalog = self._numbered(conditions, field), self.catalog
        return checks.by_id(rows) & checks.by_terms(rows, catalog.item_terms, catalog.offer_terms)

    def passing_offers(self, filters: Sequence[Filter], offers: Sequence[Fields]) -> Mask:
        """For variants of products that pass: which of them do."""
        named = {DERIVED_FROM.get(name, name) for one in filters for name in one} - {"item_id"}
        found = self._terms_of(offers, named)
        offsets = np.array([*accumulate(map(len, found), initial=0)], np.int64)
        terms = MutableRaggedArray(
            RaggedArray(offsets, np.fromiter(chain.from_iterable(found), np.int32))
        )
        rows, passing = np.arange(len(offers), dtype=np.int32), np.ones(len(offers), np.bool_)
        no_variants = MutableRaggedArray(RaggedArray.empty(len(offers)))
        for conditions in filters:
            passing &= self._numbered(conditions, "filter").by_terms(rows, terms, no_variants)
        return passing

    def _terms_of(self, offers: Sequence[Fields], names: set[str]) -> list[list[int]]:
        """The terms of these fields that the catalog knows, for each offer."""
        spelt: dict[tuple[str, str], list[str]] = {}  # offers share most of their values
        texts: list[list[str]] = [[] for _ in offers]
        for own, offer in zip(texts, offers, strict=True):
            for name in names.intersection(offer):
                if (key := (name, repr(offer[name]))) not in spelt:
                    spelt[key] = [text for _, text in terms_of({name: offer[name]})]
                own += spelt[key]
        distinct = list(set(chain.from_iterable(spelt.values())))
        rows = dict(zip(distinct, self.catalog.terms.rows(distinct).tolist(), strict=True))
        return [[rows[text] for text in own if rows[text] != UNKNOWN] for own in texts]

    def _numbered(self, conditions: Filter, field: str) -> Conditions:
        """A request checks its filter many times, and looks the values up once."""
        for one in self._in_use:
            if one.given is conditions:
                return one
        self._in_use.appendleft(Conditions(self.catalog, conditions, field))
        return self._in_use[0]

    def _might_pass(self, checks: Conditions) -> Ints:
        """Distinct rows that include all that pass, found through the most selective condition."""
        catalog, index = self.catalog, self.catalog.index.term_items

        def holders(terms: Ints) -> int:
            stored = terms[terms < len(index)]
            return int((index.offsets[stored + 1] - index.offsets[stored]).sum())

        terms = min(checks.wanted, key=holders, default=None)
        if terms is None or holders(terms) >= len(catalog):
            return np.arange(len(catalog), dtype=np.int32)
        found = np.zeros(len(catalog), np.bool_)
        for one in terms[terms < len(index)].tolist():
            found[index[one]] = True
        for attribute in set(catalog.term_attributes[terms].tolist()):
            found[catalog.changed_in(attribute)] = True
        return np.flatnonzero(found).astype(np.int32)

    def _keep(self, key: bytes, kept: _Kept) -> None:
        self._kept[key] = kept
        self._kept_bytes += len(key) + len(kept.passing)
        while len(self._kept) > _MOST_KEPT or self._kept_bytes > KEPT_BYTES:
            self._forget(next(iter(self._kept)))

    def _forget(self, key: bytes) -> _Kept | None:
        if kept := self._kept.pop(key, None):
            self._kept_bytes -= len(key) + len(kept.passing)
        return kept
