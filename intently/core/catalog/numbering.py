"""From an offer's fields to the rows of its terms, with the prices that a sale changes.

An item with a sale holds a timed term for each field that the sale changes. Such a term stands for
one ordinary term while the sale runs, and for another, or none, at other times. So an index is the
same whenever it is built, and nothing is indexed again when a sale begins or ends.
"""

from array import array
from collections.abc import Iterable
from functools import lru_cache
from itertools import starmap, zip_longest

import numpy as np

from intently.core.catalog.index import number_of, terms_of
from intently.core.catalog.item import Fields
from intently.core.catalog.prices import (
    FOREVER,
    PRICE_FIELDS,
    Period,
    during_sale,
    outside_sale,
    sale_period,
)
from intently.core.kernels import NO_ROWS, Ints
from intently.core.vocabulary import UNKNOWN, GrowingVocabulary, Vocabulary

# In the place of TERM_SEPARATOR, so that no value of an attribute spells a timed term.
_SEPARATOR = "\x1e"
_KEPT_ROWS = 50_000


class TimedTerms:
    """`terms` are the timed terms, and `meanings` the ordinary term that each stands for now.

    No array is changed in place, so a shallow copy keeps its meanings.
    """

    def __init__(self, stored: Vocabulary) -> None:
        self.terms = self.meanings = NO_ROWS
        self._table = np.empty((0, 5), np.int64)  # term, during, outside, starts, ends
        self._steady = Period(0, 0)  # no meaning changes within it
        places = np.flatnonzero(stored.letters == ord(_SEPARATOR))
        rows = np.unique(np.searchsorted(stored.offsets, places, "right") - 1).tolist()
        self.add(zip(rows, stored.texts(rows), strict=True))

    def add(self, terms: Iterable[tuple[int, str]]) -> None:
        """Note the timed ones among these (term, text) pairs. `move_to` gives them a meaning."""
        found = []
        for term, text in terms:
            attribute, _, numbers = text.partition(_SEPARATOR)
            if attribute in PRICE_FIELDS:
                found.append((term, *map(int, numbers.split())))
        if found:
            self._table = np.concatenate((self._table, found))
            self.terms = self._table[:, 0].astype(np.int32)
            self.meanings = np.append(self.meanings, np.full(len(found), UNKNOWN, np.int32))
            self._steady = Period(0, 0)

    def valid_at(self, time: int) -> bool:
        """Whether `meanings` are those of this time."""
        return self._steady.starts <= time < self._steady.ends

    def move_to(self, time: int) -> Ints:
        """Set `meanings` for this time. Returns the timed terms whose meaning has changed."""
        _, during, outside, starts, ends = self._table.T
        before = self.meanings
        self.meanings = np.where((starts <= time) & (time < ends), during, outside).astype(np.int32)
        edges = self._table[:, 3:]
        self._steady = Period(
            int(edges[edges <= time].max(initial=0)), int(edges[edges > time].min(initial=FOREVER))
        )
        changed: Ints = self.terms[self.meanings != before]
        return changed


class Numbering:
    """Adds to the vocabularies, and notes the attribute and the number of each term it adds."""

    def __init__(self, terms: GrowingVocabulary, attributes: GrowingVocabulary) -> None:
        self._terms, self._attributes = terms, attributes
        self._next = len(terms)
        self._row = lru_cache(_KEPT_ROWS)(self._added)  # most terms are common to many products
        self.new_attributes, self.new_numbers = array("i"), array("d")
        self.new_timed: list[tuple[int, str]] = []

    def terms_of(self, offer: Fields) -> set[int]:
        """The rows of the offer's terms, with timed terms for what a sale changes."""
        if (period := sale_period(offer)) is None:
            return set(starmap(self._row, terms_of(offer)))
        terms = self.terms_of({name: offer[name] for name in offer if name not in PRICE_FIELDS})
        forms = during_sale(offer), outside_sale(offer)
        for name in PRICE_FIELDS:
            both = (starmap(self._row, terms_of({name: form.get(name, "")})) for form in forms)
            for during, outside in zip_longest(*both, fillvalue=UNKNOWN):
                terms.add(
                    during if during == outside else self._timed(name, during, outside, period)
                )
        return terms

    def _added(self, attribute: str, text: str) -> int:
        row = self._terms.add(text)
        if row == self._next:
            self._next += 1
            self.new_attributes.append(self._attributes.add(attribute))
            self.new_numbers.append(number_of(text))
        return row

    def _timed(self, attribute: str, during: int, outside: int, period: Period) -> int:
        """`during` and `outside` are ordinary terms, or UNKNOWN."""
        text = f"{attribute}{_SEPARATOR}{during} {outside} {period.starts} {period.ends}"
        new = self._next
        if (row := self._row(attribute, text)) == new:
            self.new_timed.append((row, text))
        return row
