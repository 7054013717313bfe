"""The n-grams of a catalog's terms. Terms are only ever added, so each is spelled out once."""

from dataclasses import dataclass

import numpy as np

from intently.core.catalog.index import (
    DESCRIPTION_WORD,
    PARENT_CATEGORY,
    TERM_SEPARATOR,
    TITLE_WORD,
)
from intently.core.catalog.live import LiveCatalog
from intently.core.catalog.text.grams import gram_hashes
from intently.core.kernels import NO_ROWS, Floats, Ints, Longs
from intently.core.ragged import RaggedArray
from intently.core.vocabulary import UNKNOWN

# Titles and descriptions count through their words.
FIELD_WEIGHTS = {
    TITLE_WORD: 1.0,
    "category": 1.0,
    PARENT_CATEGORY: 0.5,
    "brand": 0.7,
    DESCRIPTION_WORD: 0.25,
    "title": 0.0,
    "description": 0.0,
    "price": 0.0,
}
OTHER_FIELDS = 0.5
_TERMS_AT_ONCE = 5000  # a kernel blocks the other threads, so each call is kept short


@dataclass(frozen=True)
class TermGrams:
    weights: Floats  # for each term, its field's; 0 if it is no text, or is internal
    grams: RaggedArray  # for each term; a gram may come more than once
    hashes: Longs  # of every gram, in ascending order
    numbers: Ints  # beside `hashes`

    @classmethod
    def empty(cls) -> "TermGrams":
        return cls(np.empty(0, np.float32), RaggedArray.empty(), np.empty(0, np.int64), NO_ROWS)

    def extended(self, catalog: LiveCatalog) -> "TermGrams":
        """With the terms that the catalog has gained."""
        first = len(self.weights)
        weights = term_weights(catalog)[first:]
        sizes, found = np.zeros(len(weights), np.int64), [self.hashes[:0]]
        spelled = np.flatnonzero(weights)
        for start in range(0, len(spelled), _TERMS_AT_ONCE):
            some = spelled[start : start + _TERMS_AT_ONCE]
            terms = map(catalog.terms.__getitem__, (some + first).tolist())
            offsets, hashes = gram_hashes(term.partition(TERM_SEPARATOR)[2] for term in terms)
            sizes[some] = np.diff(offsets)
            found.append(hashes)
        distinct, places = np.unique(np.concatenate(found), return_inverse=True)
        numbers = self.numbers_of(distinct)
        is_new = numbers == UNKNOWN
        numbers[is_new] = len(self.hashes) + np.arange(is_new.sum())
        at = np.searchsorted(self.hashes, distinct[is_new])
        return TermGrams(
            np.concatenate((self.weights, weights)),
            RaggedArray(
                np.concatenate((self.grams.offsets, self.grams.offsets[-1] + sizes.cumsum())),
                np.concatenate((self.grams.values, numbers[places])),
            ),
            np.insert(self.hashes, at, distinct[is_new]),
            np.insert(self.numbers, at, numbers[is_new]),
        )

    def numbers_of(self, hashes: Longs) -> Ints:
        """UNKNOWN for a gram that no term has."""
        if not len(self.hashes):
            return np.full(len(hashes), UNKNOWN, np.int32)
        at = np.minimum(np.searchsorted(self.hashes, hashes), len(self.hashes) - 1)
        return np.where(self.hashes[at] == hashes, self.numbers[at], np.int32(UNKNOWN))


def term_weights(catalog: LiveCatalog) -> Floats:
    """See `TermGrams.weights`."""
    names = [catalog.attributes[row] for row in range(len(catalog.attributes))]
    by_field = np.array([FIELD_WEIGHTS.get(name, OTHER_FIELDS) for name in names], np.float32)
    is_named = np.array([name in FIELD_WEIGHTS for name in names], np.bool_)
    # Equal amounts, such as of stock, are chance.
    is_text = is_named[catalog.term_attributes] | np.isnan(catalog.term_numbers)
    weights: Floats = by_field[catalog.term_attributes] * (is_text & catalog.compared)
    return weights
