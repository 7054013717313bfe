"""A filter's conditions as the numbers of a catalog's terms, and the kernel that checks them."""

import re
from collections.abc import Sequence
from functools import reduce
from operator import or_

import numpy as np

from intently.core.catalog.index import END_OF_OFFER, PARENT_CATEGORY, term
from intently.core.catalog.item import category_path
from intently.core.catalog.live import LiveCatalog
from intently.core.errors import FieldError
from intently.core.filter import Condition, Filter, Value, alternatives, conditions_in
from intently.core.kernels import Doubles, Ints, Longs, Mask, Scratch, kernel, scratch
from intently.core.ragged import MutableRaggedArray
from intently.core.vocabulary import UNKNOWN

_ALWAYS_KNOWN = (
    *("item_id", "available", "title", "category", "brand"),
    *("price", "regular_price", "sale_price", "currency"),
)
_NO_TERMS = ("item_id", "available")
# One bit for each condition that a value meets, and one for a value that rules an offer out.
_IN_RANGE, _RULED_OUT = 30, 62
# No language piles up so many accents, and putting them in order takes quadratic time.
_PILE_OF_MARKS = re.compile(r"(?<![^\w\0-\x7f])[^\w\0-\x7f]{31}")


def check_attribute(catalog: LiveCatalog, name: str, field: str) -> None:
    """Raises for an attribute that no item has, unless every shop may have it."""
    if catalog.attributes.row(name) == UNKNOWN and name not in _ALWAYS_KNOWN:
        raise FieldError(field, "no item in the catalog has such an attribute to compare")


def check_filter(catalog: LiveCatalog, given: Filter, field: str) -> None:
    """Raises, under `field`, for a condition that makes no sense in this catalog."""
    for path, name, condition in conditions_in(given):
        check_attribute(catalog, name, f"{field}.{path}")
        if name in _NO_TERMS and condition.has_range:
            raise FieldError(f"{field}.{path}", "this is no number, so it has no range")


class Either:
    """A filter in which `same` is resolved: an offer must meet one of its sets of conditions."""

    def __init__(self, catalog: LiveCatalog, given: Filter) -> None:
        self.given = given
        self.sets = [Conditions(catalog, one) for one in alternatives(given)]

    def passing(self, products: Ints, rows: Ints, *lists: MutableRaggedArray) -> Mask:
        """For these rows of the lists of terms and of offers, which belong to these products."""
        return reduce(or_, (one.by_id(products) & one.by_terms(rows, *lists) for one in self.sets))


class Conditions:
    """All must hold on one offer. Valid for one state of the catalog."""

    def __init__(self, catalog: LiveCatalog, given: Sequence[tuple[str, Condition]]) -> None:
        # For each condition that lists values, the terms of which an item needs one.
        self.wanted: list[Ints] = []
        self._catalog = catalog
        # For each list of ids: its rows, and whether a row must not be among them.
        self._ids = [
            (self._rows(ids), is_negated)
            for name, one in given
            if name == "item_id"
            for ids, is_negated in ((one.none_of, True), (one.any_of, False))
            if ids is not None
        ]
        # Listed items are all available.
        self._possible = all(_admits_true(one) for name, one in given if name == "available")
        self._needed = 0
        self._ranges = np.full(len(catalog.attributes), -1, np.int32)
        self._lows, self._highs = np.full(len(given), -np.inf), np.full(len(given), np.inf)
        marked, marks = [np.empty(0, np.int32)], [np.empty(0, np.int64)]
        for bit, (name, condition) in enumerate(given):
            if condition.has_range:
                self._add_range(bit, catalog.attributes.row(name), condition)
            if name in _NO_TERMS:
                continue
            for values, mark in ((condition.none_of, _RULED_OUT), (condition.any_of, bit)):
                if values is not None:
                    marked.append(self._terms(name, values))
                    marks.append(np.full(len(marked[-1]), 1 << mark))
            if condition.any_of is not None:
                self.wanted.append(marked[-1])
                self._needed |= 1 << bit
        self._marked, self._marks = np.concatenate(marked), np.concatenate(marks)

    def by_id(self, rows: Ints) -> Mask:
        """For each row, whether it meets the conditions on `item_id`, if there are any."""
        passing = np.ones(len(rows), np.bool_)
        for named, is_negated in self._ids:
            passing &= np.isin(rows, named, invert=is_negated)
        return passing

    def by_terms(self, rows: Ints, terms: MutableRaggedArray, offers: MutableRaggedArray) -> Mask:
        """For each row of these lists, whether one of its offers meets the other conditions."""
        if not self._possible:
            return np.zeros(len(rows), np.bool_)
        catalog = self._catalog
        return _passing(
            rows,
            *(self._marked, self._marks, self._needed),
            *(self._ranges, self._lows, self._highs),
            *terms.arrays,
            *offers.arrays,
            catalog.term_attributes,
            catalog.term_numbers,
            scratch(len(catalog.terms)),
        )

    def _add_range(self, bit: int, attribute: int, condition: Condition) -> None:
        if attribute != UNKNOWN:
            if self._ranges[attribute] >= 0:  # it has a range both beside `$or` and within it
                bit = int(self._ranges[attribute])
            self._ranges[attribute] = bit
        self._needed |= 1 << _IN_RANGE + bit
        if condition.min is not None:
            self._lows[bit] = max(self._lows[bit], condition.min)
        if condition.max is not None:
            self._highs[bit] = min(self._highs[bit], condition.max)

    def _rows(self, ids: Sequence[Value]) -> Ints:
        named = self._catalog.rows(list(map(str, ids)))
        return named.compress(named != UNKNOWN)

    def _terms(self, name: str, values: Sequence[Value]) -> Ints:
        names = [name]
        if name == "category":
            names.append(PARENT_CATEGORY)
            values = [category_path(one) if isinstance(one, str) else one for one in values]
        texts = {term(one, value) for one in names for value in values}
        as_given = {text for text in texts if not text.isascii() and _PILE_OF_MARKS.search(text)}
        found = self._catalog.terms_meeting(list(texts - as_given))
        rows: Ints = np.array([*found, *self._catalog.terms.rows(list(as_given))], np.int32)
        return rows.compress(rows != UNKNOWN)


def _admits_true(condition: Condition) -> bool:
    def has_true(values: Sequence[Value]) -> bool:
        return True in values or "true" in values

    wanted = condition.any_of is None or has_true(condition.any_of)
    return wanted and not has_true(condition.none_of or ())


@kernel
def _passing(
    rows: Ints,
    marked: Ints,
    marks: Longs,
    needed: int,
    ranges: Ints,
    lows: Doubles,
    highs: Doubles,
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
    """`ranges` has, for each attribute, the place of its range in `lows` and `highs`, or -1."""
    bits = zeros.view(np.int64)
    for index, one in enumerate(marked):
        bits[one] |= marks[index]
    has_ranges = needed >> _IN_RANGE != 0
    passing = np.full(len(rows), needed == 0)
    for index, row in enumerate(rows):
        if not 0 <= row < len(starts):
            continue
        has_variants = offer_ends[row] > offer_starts[row]
        start = offer_starts[row] if has_variants else starts[row]
        end = offer_ends[row] if has_variants else ends[row]
        terms = offer_terms if has_variants else item_terms
        met = 0
        for position in range(start, end):
            one = terms[position]
            if one == END_OF_OFFER:
                if met == needed:
                    break
                met = 0
                continue
            met |= bits[one]
            if has_ranges:
                at = ranges[attributes[one]]
                if at >= 0 and lows[at] <= numbers[one] <= highs[at]:
                    met |= 1 << _IN_RANGE + at
        passing[index] = met == needed
    for one in marked:
        bits[one] = 0
    return passing
