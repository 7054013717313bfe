"""The items that match a query, word by word."""

from string import ascii_lowercase

import numpy as np

from intently.core.catalog.text.grams import gram_hashes, words_in
from intently.core.catalog.text.index import TextIndex
from intently.core.kernels import (
    NO_ROWS,
    NO_SCORES,
    Doubles,
    Ints,
    MutableRagged,
    Ragged,
    Scratch,
    Weighted,
    kernel,
    scratch,
)
from intently.core.vocabulary import UNKNOWN

MOST_WORDS = 8
ITEMS_PER_WORD = 5000  # the most popular, and as many that changed since the training
# A term matches a word if it has this share of the word's n-grams, and fits it this well.
_LEAST_SHARE, _LEAST_FIT = 0.4, 0.5
_TERMS_PER_GRAM, _TERMS_PER_WORD = 200, 50
# What an item keeps of its relevance if it lacks the query's most telling word.
_LACKING = 0.25
_LEAST_RELEVANCE = 0.4  # of the best item's
_FIELD_POWER = 0.25
_CORRECTED_LENGTHS = range(5, 13)  # one edit turns most shorter words into other words
_COMPARED, _USUAL_COHESION = 20, 0.1


def matches(index: TextIndex, query: str) -> Weighted:
    """Distinct rows, whether on sale or not, and their relevance, which is 1 for the best."""
    found = [_terms_for(index, word) for word in list(dict.fromkeys(words_in(query)))[:MOST_WORDS]]
    if not (found := [one for one in found if len(one[0])]):
        return NO_ROWS, NO_SCORES
    held = [index.first_holders(terms, ITEMS_PER_WORD) for terms, _ in found]
    rows = np.unique(np.concatenate(held))
    importance = np.array([_cohesion(index, one) for one in held])
    relevance, matched = np.ones(len(rows)), np.zeros(len(rows), np.bool_)
    for (terms, fits), power in zip(found, importance / importance.max(), strict=True):
        fits = fits * index.terms.weights[terms] ** _FIELD_POWER
        best = _best_fits(rows, (terms, fits), index.items[0], scratch(len(index.terms.weights)))
        relevance *= (_LACKING + (1 - _LACKING) * best) ** power
        matched |= best > 0
    relevance /= relevance.max()
    kept = matched & (relevance >= _LEAST_RELEVANCE)
    return rows[kept], relevance[kept]


def _terms_for(index: TextIndex, word: str) -> Weighted:
    """A typo in the middle of a short word spoils most of its n-grams. So where nothing matches,
    the catalog's words that are one edit away are tried."""
    found = _terms_like(index, word)
    if len(found[0]) or len(word) not in _CORRECTED_LENGTHS or not word.isalpha():
        return found
    letters, edits = sorted({*ascii_lowercase, *word}), []
    for start, rest in ((word[:at], word[at:]) for at in range(1, len(word))):
        edits += [start + rest[1:2] + rest[0] + rest[2:], start + rest[1:]]
        edits += [start + letter + kept for letter in letters for kept in (rest, rest[1:])]
    offsets, hashes = gram_hashes(edits)
    known = index.terms.numbers_of(hashes[offsets[:-1]]) != UNKNOWN  # the first is the whole word
    return _terms_like(index, edits[known.argmax()]) if known.any() else found


def _terms_like(index: TextIndex, word: str) -> Weighted:
    """The terms that match, best first, and how well: 1 for the word itself."""
    grams = index.terms.numbers_of(np.unique(gram_hashes([word])[1]))
    known = grams[grams != UNKNOWN]
    terms = np.unique(
        np.concatenate([NO_ROWS, *(index.gram_terms[one][:_TERMS_PER_GRAM] for one in known)])
    )
    terms, lists = terms[index.searched[terms]], index.terms.grams
    shared = _shared(known, terms, lists.arrays, scratch(len(index.terms.hashes)))
    of_word, of_term = (
        shared / len(grams),
        shared / (lists.offsets[terms + 1] - lists.offsets[terms]),
    )
    # A longer term that holds the word fits well, as does a term that the word only adds to.
    fits = np.maximum(0.85 * of_word + 0.15 * of_term, (of_word + of_term) / 2)
    best = np.flatnonzero((of_word >= _LEAST_SHARE) & (fits >= _LEAST_FIT))
    best = best[np.argsort(-fits[best], kind="stable")[:_TERMS_PER_WORD]]
    return terms[best], fits[best]


def _cohesion(index: TextIndex, rows: Ints) -> float:
    """The mean cosine between a word's items. Mugs resemble each other and red things do not, so
    a shop with no red mug answers "red mug" with mugs."""
    rows = np.unique(rows[:: len(rows) // _COMPARED + 1])
    pairs = index.cosines(index.of_items((rows, np.full(len(rows), 1 / len(rows)))), rows).sum()
    return float(max(pairs - 1, 0) + _USUAL_COHESION) / len(rows)


@kernel
def _shared(grams: Ints, terms: Ints, term_grams: Ragged, marks: Scratch) -> Doubles:
    """How many of the grams each term has."""
    (offsets, values), shared = term_grams, np.zeros(len(terms))
    for gram in grams:
        marks[gram] = -1
    for index, term in enumerate(terms):
        for gram in values[offsets[term] : offsets[term + 1]]:
            if marks[gram] and marks[gram] != index + 1:
                marks[gram] = index + 1
                shared[index] += 1
    for gram in grams:
        marks[gram] = 0
    return shared


@kernel
def _best_fits(rows: Ints, fitting: Weighted, item_terms: MutableRagged, marks: Scratch) -> Doubles:
    (starts, ends, terms), best = item_terms, np.zeros(len(rows))
    for index, term in enumerate(fitting[0]):
        marks[term] = fitting[1][index]
    for index, row in enumerate(rows):
        for position in range(starts[row], ends[row]):
            best[index] = max(best[index], marks[terms[position]])
    for term in fitting[0]:
        marks[term] = 0
    return best
