"""Finds the rules that hold for a page, and remembers what it works out.

What does not depend on the page is worked out once, before any request needs it.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from intently.core.applying.bits import Bits, bits_of, is_matched
from intently.core.applying.in_force import Bound, InForce, Limit, Matching
from intently.core.applying.pins import Pinned
from intently.core.applying.problems import check_rule
from intently.core.applying.rule_set import Entry, RuleSet
from intently.core.catalog.filters import Filters
from intently.core.catalog.same import on_page
from intently.core.filter import Filter
from intently.core.kernels import Ints, Mask, MutableRagged, kernel
from intently.core.snapshot.models import Models
from intently.core.strategies.matches import Matches
from intently.core.vocabulary import UNKNOWN

KEPT_BYTES, _MOST_KEPT = 64_000_000, 20_000
_BYTES_A_TRAIT, _BYTES_A_PAGE = 40, 100
_BYTES_A_MATCH = 4  # in `Matches.by_trend`


class _InDate(NamedTuple):
    """The rules of a set that are in date."""

    entries: list[Entry]
    whens: list[Entry]
    on_page: tuple[Bits, int, Ints, MutableRagged, Ints]  # what `_traits` needs
    allowed: Mask
    bound: dict[Entry, Bound]  # those that are the same on every page, once one has needed them
    in_force: dict[tuple[int, ...], InForce]  # by `_traits`
    on_pages: dict[bytes, InForce]  # the same, by the rows of some pages that were met lately


class Book:
    """What has been worked out for one state of the catalog. Threads may share it."""

    def __init__(self, filters: Filters, models: Models) -> None:
        self._filters, self._catalog, self.trends = filters, filters.catalog, models.trends
        self._in_date: dict[tuple[RuleSet, int], _InDate] = {}
        self._matches: dict[object, Matches] = {}
        self._allowed: dict[object, Mask] = {}
        self._bits: dict[tuple[Matches, ...], Bits] = {}
        self._bytes = self._kept = 0
        self._prepared: dict[object, Matches] = {}

    def in_force(self, rules: RuleSet, page: Ints, time: int) -> InForce:
        """For a page that is about these rows. Raises for a mistake in a request's own rules."""
        in_date = self._in_date.get(when := (rules, rules.period(time)))
        if in_date and (found := in_date.on_pages.get(page.tobytes())):
            return found
        if self._bytes > KEPT_BYTES or self._kept + len(self._matches) > _MOST_KEPT:
            self._forget()
        in_date = self._in_date.get(when) or self._find_in_date(rules, time)
        traits = tuple(_traits(page, *in_date.on_page))
        if (found := in_date.in_force.get(traits)) is None:
            known = [row for row in page.tolist() if row < len(self._catalog)]
            met = [in_date.whens[~trait] for trait in traits if trait < 0]
            entries = [one for one in in_date.entries if not one.rule.when or one in met]
            held = [in_date.bound.get(one) or self.bound(one, known) for one in entries]
            in_date.bound.update({one.entry: one for one in held if not one.entry.compared})
            found = InForce(held, in_date.allowed, self._bits_of, in_date.on_page[-2:])
            if not rules.asked:
                self._in_date[when], in_date.in_force[traits] = in_date, found
                self._kept, self._bytes = self._kept + 1, self._bytes + _BYTES_A_TRAIT * len(traits)
        if not rules.asked:
            in_date.on_pages[page.tobytes()] = found
            self._bytes += _BYTES_A_PAGE + page.nbytes
        return found

    def prepare(self, sets: Iterable[RuleSet]) -> None:
        """Work out what these sets need on any page, and keep it until the next call."""
        needed: dict[object, Matches] = {}
        for one in {one for rules in sets for one in rules.entries}:
            if one.rule.when:
                needed[one.when_key] = self._matching(one.when_key, one.rule.when)
            if one.rule.filter is not None and not one.compared:
                matches = needed[one.filter_key] = self._matching(one.filter_key, one.rule.filter)
                _ = one.rule.action == "exclude" or matches.by_trend
        if needed.keys() != self._prepared.keys():
            self._prepared = needed
            self._forget()

    def bound(self, entry: Entry, page: Sequence[int]) -> Bound:
        rule, catalog = entry.rule, self._catalog
        if rule.item_id is not None:
            return Pinned(entry, catalog.rows([rule.item_id]).item(), rule.position or 1)
        if rule.attribute is not None:
            most = min(rule.places or 1, len(catalog) + 1)
            return Limit(entry, catalog.attributes.row(rule.attribute), most)
        key: object = entry.filter_key
        if entry.compared:
            key = key, *(catalog.terms_under(page, name) for name in entry.compared)
        matches = self._matching(key, rule.filter or {}, page)
        return Matching(entry, matches, rule.factor or rule.places or 0)

    def _find_in_date(self, rules: RuleSet, time: int) -> _InDate:
        catalog = self._catalog
        for one in rules.asked:
            check_rule(one.rule, catalog, one.name)
        entries = rules.at(time)
        whens = [one for one in entries if one.rule.when]
        met = self._bits_of(
            tuple(self._matching(one.when_key, one.rule.when or {}) for one in whens)
        )
        compared = catalog.attributes.rows(list({name for one in entries for name in one.compared}))
        on_page = met, len(whens), compared, catalog.item_terms.arrays, catalog.term_attributes
        always = [
            one for one in entries if one.rule.action == "exclude" and not one.depends_on_page
        ]
        key = frozenset(one.filter_key for one in always)
        if (allowed := self._allowed.get(key)) is None:
            allowed = catalog.recommendable
            for one in always:
                allowed = allowed > self._matching(one.filter_key, one.rule.filter or {}).mask[:-1]
            self._allowed[key] = allowed
            self._bytes += len(allowed) + sum(map(len, key))
        return _InDate(entries, whens, on_page, allowed, {}, {}, {})

    def _bits_of(self, matches: tuple[Matches, ...]) -> Bits:
        if (found := self._bits.get(matches)) is None:
            found = self._bits[matches] = bits_of(matches)
            self._bytes, self._kept = self._bytes + found.size, self._kept + 1
        return found

    def _matching(self, key: object, given: Filter, page: Sequence[int] = ()) -> Matches:
        if (found := self._matches.get(key)) is None:
            given = on_page(given, self._catalog, page)
            unknown = self._filters.passing(given, np.array([UNKNOWN], np.int32))
            mask = np.concatenate((self._filters.matching(given), unknown))
            found = self._matches[key] = Matches(mask, self._catalog, self.trends.order)
            self._bytes += len(mask) + _BYTES_A_MATCH * int(np.count_nonzero(mask))
            self._bytes += len(key) if isinstance(key, bytes) else 0
        return found

    def _forget(self) -> None:
        self._matches, self._allowed, self._bits = self._prepared.copy(), {}, {}
        self._in_date, self._bytes, self._kept = {}, 0, 0


def book_of(filters: Filters, models: Models) -> Book:
    book: Book | None = filters.cache.get(Book)
    if book is None or book.trends is not models.trends:
        book = filters.cache[Book] = Book(filters, models)
    return book


@kernel
def _traits(
    page: Ints, met: Bits, whens: int, compared: Ints, terms: MutableRagged, attributes: Ints
) -> list[int]:
    """All that the rules see of a page: `~index` for each `when` that it meets, and its terms of
    the compared attributes."""
    (starts, ends, item_terms), found = terms, [0 for _ in range(0)]
    for row in page:
        if row < len(starts):
            for when in range(whens):
                if is_matched(met, when, row) and ~when not in found:
                    found.append(~when)
            for position in range(starts[row], ends[row]):
                term = item_terms[position]
                for attribute in compared:
                    if attributes[term] == attribute and term not in found:
                        found.append(term)
    return found
