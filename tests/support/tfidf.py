"""A catalog's text as a dense TF-IDF matrix, with the n-grams spelled out in plain Python."""

from collections import Counter

import numpy as np

from intently.core.catalog.index import TERM_SEPARATOR
from intently.core.catalog.text.grams import words_in
from intently.core.catalog.text.index import FULL_WORD
from intently.core.catalog.text.terms import FIELD_WEIGHTS, OTHER_FIELDS


def grams_of(text):
    found = []
    for word in words_in(text):
        if word.isascii():
            found.append(f"<{word}>")
            word, sizes = f" {word}", (3, 4, 5) if word.isalpha() else ()
        else:
            sizes = (1, 2)
        found += [word[at : at + size] for size in sizes for at in range(len(word) - size + 1)]
    return Counter(found)


class Tfidf:
    """`items` is [row, gram], at unit length."""

    def __init__(self, catalog):
        weights, grams = np.zeros(len(catalog.terms)), []
        for term in range(len(catalog.terms)):
            field = catalog.attributes[int(catalog.term_attributes[term])]
            is_amount = field not in FIELD_WEIGHTS and not np.isnan(catalog.term_numbers[term])
            if catalog.compared[term] and not is_amount:
                weights[term] = FIELD_WEIGHTS.get(field, OTHER_FIELDS)
            text = catalog.terms[term].partition(TERM_SEPARATOR)[2]
            grams.append(grams_of(text if weights[term] else ""))
        self._columns = {gram: at for at, gram in enumerate(sorted(set().union(*grams)))}
        spelled, has = (
            np.array(list(map(self._counts, grams))),
            np.zeros((len(catalog), len(grams))),
        )
        for row in range(len(catalog)):
            has[row, catalog.item_terms.get(row)] = 1
        size = np.count_nonzero(catalog.stock)
        self._idf = np.log1p(size / (has.sum(0) @ spelled).clip(1, size))
        weights /= np.sqrt(spelled.sum(1).clip(1, FULL_WORD))
        self.items = unit((has * weights) @ spelled * self._idf)

    def of_text(self, text):
        return unit(self._counts(grams_of(text)) * self._idf)

    def _counts(self, grams):
        counts = np.zeros(len(self._columns))
        for gram in grams.keys() & self._columns.keys():
            counts[self._columns[gram]] = grams[gram]
        return counts


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-12)
