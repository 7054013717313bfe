"""From an offer's fields to the rows of its terms."""

from itertools import starmap, zip_longest

from intently.core.catalog.index import number_of, terms_of
from intently.core.catalog.item import Fields
from intently.core.catalog.prices import (
    PRICE_FIELDS,
    Period,
    during_sale,
    outside_sale,
    sale_period,
)
from intently.core.catalog.timed_terms import timed_term
from intently.core.vocabulary import UNKNOWN, GrowingVocabulary


class Numbering:
    """Adds to the vocabularies, and notes the attribute and the number of each term it adds."""

    def __init__(self, terms: GrowingVocabulary, attributes: GrowingVocabulary) -> None:
        self._terms, self._attributes = terms, attributes
        self._next = len(terms)
        self.new_attributes: list[int] = []
        self.new_numbers: list[float] = []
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

    def _row(self, attribute: str, text: str) -> int:
        row = self._terms.add(text)
        if row == self._next:
            self._next += 1
            self.new_attributes.append(self._attributes.add(attribute))
            self.new_numbers.append(number_of(text))
        return row

    def _timed(self, attribute: str, during: int, outside: int, period: Period) -> int:
        text, new = timed_term(attribute, during, outside, period), self._next
        if (row := self._row(attribute, text)) == new:
            self.new_timed.append((row, text))
        return row
