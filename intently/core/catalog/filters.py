"""Which products pass a filter. All its conditions must hold on one variant that is on sale."""

from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from itertools import accumulate, chain
from threading import Lock
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter, ValidationError

from intently.core.catalog.conditions import Conditions, Either, check_filter
from intently.core.catalog.index import DERIVED_FROM, terms_of
from intently.core.catalog.item import Fields
from intently.core.catalog.live import LiveCatalog
from intently.core.filter import Filter, conditions_in
from intently.core.kernels import Ints, Mask
from intently.core.ragged import MutableRaggedArray, RaggedArray
from intently.core.vocabulary import UNKNOWN

KEPT_BYTES, _MOST_KEPT = 32_000_000, 1000
_MOST_IN_USE = 8
_ANY_STOCK = b"*"  # begins the keys of `matching`
_ROWS_AT_ONCE = 16_384  # a kernel blocks the other threads, so each call is kept short
_FILTER: TypeAdapter[Filter] = TypeAdapter(Filter)


def filter_key(conditions: Filter) -> bytes:
    """Its JSON, which is many times smaller than its objects."""
    return _FILTER.dump_json(conditions, exclude_none=True)


class _Kept(NamedTuple):
    version: int
    has_catalog: bool
    passing: NDArray[np.bool_]


class Filters:
    """For one state of the catalog. It remembers the results of the latest filters."""

    def __init__(self, catalog: LiveCatalog, earlier: "Filters | None" = None) -> None:
        """Given those of a state that `catalog` came from, only changed rows are checked again."""
        self.catalog = catalog
        # By `filter_key`. The latest is last.
        self._kept: dict[bytes, _Kept] = earlier._kept.copy() if earlier else {}
        self._kept_bytes = sum(len(key) + len(one.passing) for key, one in self._kept.items())
        self._keeping = Lock()  # a thread may prepare new rules while requests are served
        self._in_use: deque[Either] = deque(maxlen=_MOST_IN_USE)
        # For what others work out from these results. A later state starts without it.
        self.cache: dict[type, Any] = {}

    def recommendable(self, conditions: Filter, field: str) -> Mask:
        """For each row of the catalog, whether it may be recommended and passes."""
        check_filter(self.catalog, conditions, field)
        return self._mask(conditions, filter_key(conditions), self.catalog.recommendable)

    def matching(self, conditions: Filter) -> Mask:
        """For each row, whether it passes, in stock or not. An attribute may be unknown."""
        return self._mask(conditions, _ANY_STOCK + filter_key(conditions), None)

    def latest(self, most: int) -> list[Filter]:
        """The filters that requests used last, oldest first."""
        found = []
        for key in [key for key in list(self._kept) if not key.startswith(_ANY_STOCK)][-most:]:
            with suppress(ValidationError):  # `same` may have brought it too many values
                found.append(_FILTER.validate_json(key))
        return found

    def passing(self, conditions: Filter, rows: Ints, field: str | None = None) -> Mask:
        """A row that the catalog lacks has no attributes: it passes only conditions with `not`.
        With a `field`, a mistake in the filter is raised under it."""
        catalog = self.catalog
        if field:
            check_filter(catalog, conditions, field)
        lists = catalog.item_terms, catalog.offer_terms
        return self._numbered(conditions).passing(rows, rows, *lists)

    def passing_offers(
        self, filters: Sequence[Filter], offers: Sequence[Fields], products: int | Ints
    ) -> Mask:
        """Which of these variants pass by themselves. `products` has their row, or each one's."""
        names = (name for one in filters for _, name, _ in conditions_in(one))
        named = {DERIVED_FROM.get(name, name) for name in names} - {"item_id"}
        found = self._terms_of(offers, named)
        offsets = np.array([*accumulate(map(len, found), initial=0)], np.int64)
        terms = MutableRaggedArray(
            RaggedArray(offsets, np.fromiter(chain.from_iterable(found), np.int32))
        )
        rows, passing = np.arange(len(offers), dtype=np.int32), np.ones(len(offers), np.bool_)
        no_variants = MutableRaggedArray(RaggedArray.empty(len(offers)))
        products = np.full(len(offers), products, np.int32)
        for conditions in filters:
            passing &= self._numbered(conditions).passing(products, rows, terms, no_variants)
        return passing

    def _mask(self, conditions: Filter, key: bytes, within: Mask | None) -> Mask:
        catalog, kept = self.catalog, self._kept.get(key)
        if kept is None or kept.version != catalog.version:
            passing, changed = np.zeros(len(catalog), np.bool_), None
            by_id = any(name == "item_id" for _, name, _ in conditions_in(conditions))
            if kept and kept.has_catalog == catalog.has_catalog and not by_id:
                passing[: len(kept.passing)] = kept.passing
                changed = np.flatnonzero(catalog.row_versions > kept.version).astype(np.int32)
                passing[changed] = False
            for checks in self._numbered(conditions).sets:
                rows = self._might_pass(checks) if changed is None else changed
                rows = rows[checks.by_id(rows)]
                for start in range(0, len(rows), _ROWS_AT_ONCE):
                    some = rows[start : start + _ROWS_AT_ONCE]
                    passing[some] |= checks.by_terms(some, catalog.item_terms, catalog.offer_terms)
            if within is not None:
                passing &= within
            kept = _Kept(catalog.version, catalog.has_catalog, passing)
        self._keep(key, kept)
        return kept.passing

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

    def _numbered(self, conditions: Filter) -> Either:
        """A request checks its filter many times, and looks the values up once."""
        for one in tuple(self._in_use):
            if one.given is conditions:
                return one
        self._in_use.appendleft(numbered := Either(self.catalog, conditions))
        return numbered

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
        with self._keeping:
            self._forget(key)
            self._kept[key] = kept
            self._kept_bytes += len(key) + len(kept.passing)
            while len(self._kept) > _MOST_KEPT or self._kept_bytes > KEPT_BYTES:
                self._forget(next(iter(self._kept)))

    def _forget(self, key: bytes) -> None:
        if kept := self._kept.pop(key, None):
            self._kept_bytes -= len(key) + len(kept.passing)
