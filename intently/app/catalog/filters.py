"""Which products pass a filter. All its conditions must hold on one variant that is on sale."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic_core import to_json

from intently.app.catalog.index import END_OF_OFFER, PARENT_CATEGORY, category_path, term, terms_of
from intently.app.catalog.item import Fields
from intently.app.catalog.shelf import Shelf
from intently.app.errors import FieldError
from intently.app.kernels import Doubles, Ints, Longs, Mask, Scratch, kernel, scratch
from intently.app.lists import ChangingLists, Lists
from intently.app.merchandising import Condition, Filter, Value
from intently.app.vocabulary import UNKNOWN

_ALWAYS_KNOWN = ("item_id", "available", "title", "category", "brand", "price")
_KEPT_BYTES, _MOST_KEPT = 32_000_000, 1000
_ROWS_AT_ONCE = 16_384  # since a kernel holds up the other threads
# One bit for each condition that a value meets, and one for a value that rules an offer out.
_IN_RANGE, _RULED_OUT = 30, 62


class _Kept(NamedTuple):
    conditions: Filter
    version: int
    has_catalog: bool
    passing: NDArray[np.bool_]


class Filters:
    """Remembers the latest filters, and checks again only the products that have changed."""

    def __init__(self, shelf: Shelf) -> None:
        self.shelf = shelf
        self._kept: dict[bytes, _Kept] = {}

    def recommendable(self, conditions: Filter, field: str) -> Mask:
        """For each row of the shelf, whether it may be recommended and passes."""
        shelf, key = self.shelf, to_json(conditions)
        kept = self._kept.pop(key, None)
        if kept is None or kept.version != shelf.version:
            passing = np.zeros(len(shelf), np.bool_)
            if kept and kept.has_catalog == shelf.has_catalog and "item_id" not in conditions:
                passing[: len(kept.passing)] = kept.passing
                rows = np.flatnonzero(shelf.row_versions > kept.version).astype(np.int32)
            else:
                rows = self._might_pass(conditions)
            for start in range(0, len(rows) or 1, _ROWS_AT_ONCE):
                some = rows[start : start + _ROWS_AT_ONCE]
                passing[some] = self.passing(conditions, some, field)
            passing &= shelf.recommendable
            kept = _Kept(conditions, shelf.version, shelf.has_catalog, passing)
        if len(self._kept) >= min(_MOST_KEPT, 1 + _KEPT_BYTES // (1 + len(shelf))):
            del self._kept[next(iter(self._kept))]
        self._kept[key] = kept
        return kept.passing

    def latest(self, most: int) -> list[Filter]:
        return [kept.conditions for kept in list(self._kept.values())[-most:]]

    def _might_pass(self, conditions: Filter) -> Ints:
        """The holders of the values that a condition lists; with no such condition, every row."""
        listed = [
            self.shelf.holders(self._terms(name, condition.any_of))
            for name, condition in conditions.items()
            if condition.any_of is not None and name not in ("item_id", "available")
        ]
        return min(listed, key=len, default=self.shelf.order)

    def passing(self, conditions: Filter, rows: Ints, field: str) -> Mask:
        """A row that the shelf lacks has no attributes: it passes only conditions with `not`."""
        return self._passing(conditions, rows, field, self.shelf.item_terms, self.shelf.offer_terms)

    def passing_offers(self, filters: Sequence[Filter], offers: Sequence[Fields]) -> Mask:
        """For variants of products that pass: which of them do."""
        terms = ChangingLists(Lists.empty())
        found = (self.shelf.terms.rows([text for _, text in terms_of(offer)]) for offer in offers)
        terms.replace(
            {at: one[one != UNKNOWN].tolist() for at, one in enumerate(found)}, len(offers)
        )
        rows, plain = (
            np.arange(len(offers), dtype=np.int32),
            ChangingLists(Lists.empty(len(offers))),
        )
        passing = np.ones(len(offers), np.bool_)
        for conditions in filters:
            others = {name: one for name, one in conditions.items() if name != "item_id"}
            passing &= self._passing(others, rows, "filter", terms, plain)
        return passing

    def _passing(
        self,
        conditions: Filter,
        rows: Ints,
        field: str,
        terms: ChangingLists,
        offers: ChangingLists,
    ) -> Mask:
        shelf = self.shelf
        marks: dict[int, int] = {}
        ranges: list[float] = []
        needed = 0
        passing = np.ones(len(rows), np.bool_)
        for bit, (name, condition) in enumerate(conditions.items()):
            attribute = self.attribute(name, f"{field}.{name}")
            if name in ("item_id", "available"):
                passing &= self._by_identity(name, condition, rows, f"{field}.{name}")
                continue
            for values, mark in ((condition.any_of, bit), (condition.none_of, _RULED_OUT)):
                for found in self._terms(name, values or []):
                    marks[found] = marks.get(found, 0) | 1 << mark
            needed |= (condition.any_of is not None) << bit
            if condition.min is not None or condition.max is not None:
                needed |= 1 << _IN_RANGE + len(ranges) // 3
                low = -np.inf if condition.min is None else condition.min
                ranges += [attribute, low, np.inf if condition.max is None else condition.max]
        passing &= _passing(
            rows,
            np.array(list(marks), np.int32),
            np.array(list(marks.values()), np.int64),
            np.array(ranges, np.float64),
            needed,
            *terms.arrays,
            *offers.arrays,
            shelf.term_attributes,
            shelf.term_numbers,
            scratch(len(shelf.terms)),
        )
        return passing

    def attribute(self, name: str, field: str) -> int:
        attribute = self.shelf.attributes.row(name)
        if attribute == UNKNOWN and name not in _ALWAYS_KNOWN:
            raise FieldError(field, "no item in the catalog has such an attribute to compare")
        return attribute

    def _terms(self, name: str, values: list[Value]) -> list[int]:
        texts = [term(name, value) for value in values]
        if name == "category":
            paths = [category_path(value) if isinstance(value, str) else value for value in values]
            texts = [term(level, path) for level in (name, PARENT_CATEGORY) for path in paths]
        return [row for row in self.shelf.terms.rows(texts).tolist() if row != UNKNOWN]

    def _by_identity(self, name: str, condition: Condition, rows: Ints, field: str) -> Mask:
        if condition.min is not None or condition.max is not None:
            raise FieldError(field, "this is no number, so it has no range")

        def among(values: list[Value]) -> Mask:
            if name == "available":  # as every item that can be listed is
                return np.full(len(rows), True in values or "true" in values)
            named = self.shelf.rows(list(map(str, values)))
            return np.isin(rows, named[named != UNKNOWN])

        kept: Mask = ~among(condition.none_of or [])
        return kept if condition.any_of is None else kept & among(condition.any_of)


@kernel
def _passing(
    rows: Ints,
    marked: Ints,
    marks: Longs,
    ranges: Doubles,
    needed: int,
    starts: Longs,
    ends: Longs,
    item_terms: Ints,
    offer_starts: Longs,
    offer_ends: Longs,
    offer_terms: Ints,
    attributes: Ints,
    numbers: Doubles,
    zeros: Scratch,
) -> Mask:
    """`ranges` holds an attribute, a minimum and a maximum for each range."""
    bits = zeros.view(np.int64)
    for index, one in enumerate(marked):
        bits[one] = marks[index]
    passing = np.full(len(rows), needed == 0)
    for index, row in enumerate(rows):
        if not 0 <= row < len(starts):
            continue
        has_variants = offer_ends[row] > offer_starts[row]
        start = offer_starts[row] if has_variants else starts[row]
        end = offer_ends[row] if has_variants else ends[row]
        met = 0
        for position in range(start, end):
            one = offer_terms[position] if has_variants else item_terms[position]
            if one == END_OF_OFFER:
                if met == needed:
                    break
                met = 0
                continue
            met |= bits[one]
            for at in range(0, len(ranges), 3):
                if (
                    attributes[one] == ranges[at]
                    and ranges[at + 1] <= numbers[one] <= ranges[at + 2]
                ):
                    met |= 1 << _IN_RANGE + at // 3
        passing[index] = met == needed
    for one in marked:
        bits[one] = 0
    return passing
