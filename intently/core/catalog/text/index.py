"""TF-IDF cosines between items and texts, over the live catalog.

An item is the sum of its terms, and a term the sum of its n-grams. The catalog already holds the
first step, so this index grows with the vocabulary and not with the number of items.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np

from intently.core.catalog.index import DERIVED_FROM
from intently.core.catalog.live import LiveCatalog
from intently.core.catalog.text.grams import gram_hashes
from intently.core.catalog.text.terms import TermGrams
from intently.core.kernels import (
    NO_ROWS,
    Doubles,
    Floats,
    Ints,
    Longs,
    Mask,
    MutableRagged,
    Ragged,
    Scratch,
    Weighted,
    WritableFloats,
    kernel,
    scratch,
    step,
)
from intently.core.largest import best_weighted
from intently.core.ragged import MutableRaggedArray, RaggedArray
from intently.core.searching import place_in, sorted_distinct

# How many entries a search for the nearest items reads at each of its two steps, in any catalog.
_TERMS_READ, _ITEMS_READ = 1500, 2500
_REMEMBERED = 5000
FULL_WORD = 10  # n-grams, as of five letters; a shorter word is raised to the weight of that

# N-grams, and weights that include the item side's IDF. A gram may come more than once.
Vector = Weighted
# Each item's terms, each term's weight and grams, each gram's squared IDF, and each item's length.
Items = tuple[MutableRagged, Floats, Ragged, Floats, WritableFloats]
Result = TypeVar("Result")


class TextIndex:
    """Valid for one `text_version` of a catalog; see `text_index`."""

    def __init__(self, catalog: LiveCatalog, earlier: "TextIndex | None") -> None:
        self.version = catalog.text_version
        terms = (earlier.terms if earlier else TermGrams.empty()).extended(catalog)
        self.terms: TermGrams = terms
        fresh, self.holder_counts = _fresh_holders(catalog, terms.weights > 0)
        # For each term, its items: those that changed since the snapshot, and then the others.
        self.holders = fresh.arrays, catalog.index.term_items.arrays
        self.searched = _searched_terms(catalog)
        owners = terms.grams.owners()
        frequencies = np.bincount(terms.grams.values, self.holder_counts[owners], len(terms.hashes))
        size = int(np.count_nonzero(catalog.stock)) or 1
        self._idf = np.square(np.log1p(size / frequencies.clip(1, size)), dtype=np.float32)
        # For each gram, its terms, the commonest first.
        common = np.argsort(-self.holder_counts, kind="stable").astype(np.int32)
        common = common[: np.count_nonzero(self.holder_counts)]
        grams = MutableRaggedArray(terms.grams).freeze(common)
        self.gram_terms = RaggedArray.group(grams.values, common[grams.owners()], len(self._idf))
        lengths = np.zeros(len(catalog), np.float32)  # each is worked out when first needed
        # Otherwise "mug" would count for a quarter of "harbour", which has more n-grams.
        sizes = np.diff(terms.grams.offsets).clip(1, FULL_WORD)
        weights = terms.weights / np.sqrt(sizes, dtype=np.float32)
        self.items: Items = (
            catalog.item_terms.arrays,
            weights,
            terms.grams.arrays,
            self._idf,
            lengths,
        )
        self._size = len(self._idf) + len(terms.weights) + len(catalog)
        self._remembered: dict[Hashable, Any] = {}
        # See `names.remembered`. They are apart from those above, which visitors' searches churn.
        self.results: defaultdict[Hashable, dict[Any, Any]] = defaultdict(dict)

    def __bool__(self) -> bool:
        return bool(len(self.gram_terms.values))

    def of_items(self, items: Weighted) -> Vector:
        """The weighted sum of these items' unit vectors."""
        return _sum(items, self.items, scratch(self._size))

    def of_item(self, row: int) -> Vector:
        return self.of_items((np.array([row], np.int32), np.ones(1)))

    def of_text(self, text: str) -> Vector:
        """A unit vector, of the n-grams that the catalog has."""
        return _unit(gram_hashes([text])[1], self.terms.hashes, self.terms.numbers, self._idf)

    def cosines(self, vector: Vector, rows: Ints) -> Doubles:
        """From 0 to 1, for each row."""
        return _cosines(vector, rows, self.items, scratch(self._size))

    def nearest(self, vector: Vector, allowed: Mask, n: int) -> Weighted:
        """About the n most similar of the allowed rows, in no order, and their cosines."""
        gram_terms, zeros = self.gram_terms.arrays, scratch(self._size)
        rows = _reach(vector, gram_terms, self.terms.weights, self.holders, (allowed, n), zeros)
        return rows, self.cosines(vector, rows)

    def closest(self, row: int, others: Ints, n: int) -> Ints:
        """The n of a few other rows that are most like this one, the likest first."""
        return _closest(row, others, n, self.items, scratch(self._size))

    def first_holders(self, terms: Ints, most: int) -> Ints:
        """Rows with these terms, the first term's first: so many of those that changed last, and
        so many of the most popular. A row may come twice, and may have lost the term since."""
        found = [NO_ROWS]
        for offsets, rows in self.holders:
            room = most
            for term in terms[terms < len(offsets) - 1].tolist():
                found.append(rows[offsets[term] : offsets[term + 1]][:room])
                room -= len(found[-1])
        return np.concatenate(found)

    def remembered(self, key: Hashable, work_out: Callable[[], Result]) -> Result:
        """For what many requests ask of one index, such as the items of a menu entry."""
        found: Result | None = self._remembered.get(key)
        if found is None:
            if len(self._remembered) >= _REMEMBERED:
                self._remembered.clear()
            found = self._remembered[key] = work_out()
        return found


def text_index(catalog: LiveCatalog) -> TextIndex:
    """Built again only when some item's text has changed."""
    index: TextIndex | None = catalog.cache.get(TextIndex)
    if index is None or index.version != catalog.text_version:
        index = catalog.cache[TextIndex] = TextIndex(catalog, index)
    return index


def _searched_terms(catalog: LiveCatalog) -> Mask:
    """Anyone may search, so a match must reveal nothing that is private."""
    fields = {
        name.casefold() for name in (*catalog.shop.search_fields, *catalog.shop.public_fields)
    }
    names = (catalog.attributes[row] for row in range(len(catalog.attributes)))
    by_attribute = [DERIVED_FROM.get(name, name).casefold() in fields for name in names]
    searched: Mask = np.array(by_attribute, np.bool_)[catalog.term_attributes]
    return searched


def _fresh_holders(catalog: LiveCatalog, is_text: Mask) -> tuple[RaggedArray, Ints]:
    """For each term, the changed rows that have it, latest first; and how many rows have it now."""
    changed = np.zeros(len(catalog), np.bool_)
    for attribute in np.unique(catalog.term_attributes[is_text]).tolist():
        changed[catalog.changed_in(attribute)] = True
    rows = np.flatnonzero(changed).astype(np.int32)
    rows = rows[np.argsort(-catalog.row_versions[rows], kind="stable")]
    terms = catalog.item_terms.freeze(rows)
    fresh = RaggedArray.group(terms.values, rows[terms.owners()], len(catalog.terms))
    indexed, stored = catalog.index.item_terms, catalog.index.term_items
    outdated = MutableRaggedArray(indexed).freeze(rows[rows < len(indexed)]).values
    counts = np.diff(fresh.offsets) - np.bincount(outdated, minlength=len(fresh))
    counts[: len(stored)] += np.diff(stored.offsets)
    return fresh, (counts.clip(0) * is_text).astype(np.int32)


@kernel
def _unit(hashes: Longs, known: Longs, numbers: Ints, idf: Floats) -> Vector:
    found, count = np.empty(len(hashes), np.int32), 0
    for one in hashes:
        at = place_in(known, one)
        if at < len(known) and known[at] == one:
            found[count] = numbers[at]
            count += 1
    grams, square = sorted_distinct(found[:count]), 0.0
    weights = np.zeros(len(grams))
    for gram in found[:count]:
        weights[place_in(grams, gram)] += idf[gram]
    for gram in found[:count]:
        square += weights[place_in(grams, gram)]
    for at in range(len(grams)):
        weights[at] /= np.sqrt(square)
    return grams, weights


@step
def _measure(rows: Ints, items: Items, sums: Scratch) -> None:
    """Fill in the lengths that these rows lack. One without text gets an infinite length."""
    (starts, ends, terms), weights, (offsets, grams), idf, lengths = items
    for row in rows:
        if row >= len(lengths) or lengths[row]:
            continue
        square = 0.0
        for adding in (True, False):
            for term in terms[starts[row] : ends[row]]:
                for gram in grams[offsets[term] : offsets[term + 1]]:
                    if adding:
                        sums[gram] += weights[term]
                    else:
                        square += sums[gram] * sums[gram] * idf[gram]
                        sums[gram] = 0
        lengths[row] = np.sqrt(square) if square else np.inf


@kernel
def _sum(summed: Weighted, items: Items, zeros: Scratch) -> Vector:
    (starts, ends, terms), weights, (offsets, grams), idf, lengths = items
    rows, shares = summed
    _measure(rows, items, zeros)
    most = 1
    for row in rows:
        if row < len(lengths):
            for term in terms[starts[row] : ends[row]]:
                most += offsets[term + 1] - offsets[term]
    found, count = np.empty(most, np.int32), 0
    for index, row in enumerate(rows):
        if row < len(lengths):
            for term in terms[starts[row] : ends[row]]:
                weight = shares[index] * weights[term] / lengths[row] + 1e-300
                for gram in grams[offsets[term] : offsets[term + 1]].view(np.uint32):
                    found[count] = gram
                    count += zeros[gram] == 0
                    zeros[gram] += weight
    values = np.empty(count)
    for index, gram in enumerate(found[:count]):
        values[index], zeros[gram] = zeros[gram] * idf[gram], 0
    return found[:count], values


@kernel
def _cosines(vector: Vector, rows: Ints, items: Items, zeros: Scratch) -> Doubles:
    (starts, ends, terms), weights, (offsets, grams), idf, lengths = items
    _measure(rows, items, zeros)
    # A term's product with the vector is worked out once.
    query, products = zeros[: len(idf)], zeros[len(idf) :]
    for index, gram in enumerate(vector[0]):
        query[gram] += vector[1][index]
    cosines = np.zeros(len(rows))
    for index, row in enumerate(rows.view(np.uint32)):
        if row < len(lengths):
            total = 0.0
            for position in range(np.uint64(starts[row]), np.uint64(ends[row])):
                term = np.uint32(terms[position])
                if not products[term]:
                    product = 1e-300
                    for at in range(np.uint64(offsets[term]), np.uint64(offsets[term + 1])):
                        product += query[np.uint32(grams[at])]
                    products[term] = product
                total += weights[term] * products[term]
            cosines[index] = min(total / lengths[row], 1.0) if total > 1e-200 else 0.0
    for row in rows.view(np.uint32):
        if row < len(lengths):
            for position in range(np.uint64(starts[row]), np.uint64(ends[row])):
                products[np.uint32(terms[position])] = 0
    for gram in vector[0]:
        query[gram] = 0
    return cosines


@kernel
def _closest(row: int, others: Ints, n: int, items: Items, zeros: Scratch) -> Ints:
    vector = _sum((np.full(1, row, np.int32), np.ones(1)), items, zeros)
    cosines = _cosines(vector, others, items, zeros)
    found, count = np.empty(len(others), np.int32), 0
    for _ in range(len(others)):
        best = cosines.argmax()
        found[count], cosines[best] = others[best], -1
        count += others[best] != row
        if count == n:
            break
    return found[:count]


@step
def _follow(origins: Weighted, lists: Ragged, budget: int, sums: Scratch) -> Weighted:
    """Add each origin's weight to the first entries of its list: more of them if it is heavier."""
    (things, weights), (offsets, values) = origins, lists
    found, count = np.empty(budget + 1, np.int32), 0
    weight_left, budget_left = weights.sum(), float(budget)
    for index, thing in enumerate(things):
        weight = weights[index]
        if weight > 0 and thing < len(offsets) - 1:
            share = int(budget_left * min(weight / max(weight_left, 1e-300), 1.0))
            read = values[offsets[thing] : min(offsets[thing + 1], offsets[thing] + share)]
            for value in read.view(np.uint32):
                found[count] = value
                count += sums[value] == 0
                sums[value] += weight
            budget_left -= len(read)
        weight_left -= weight
    totals = np.empty(count)
    for index, value in enumerate(found[:count]):
        totals[index], sums[value] = sums[value], 0
    return found[:count], totals


@kernel
def _reach(
    vector: Vector,
    gram_terms: Ragged,
    term_weights: Floats,
    holders: tuple[Ragged, Ragged],
    wanted: tuple[Mask, int],
    zeros: Scratch,
) -> Ints:
    """So many distinct allowed rows: those that share roughly the most n-grams with the vector."""
    allowed, n = wanted
    terms, products = _follow(vector, gram_terms, _TERMS_READ, zeros)
    for index, term in enumerate(terms):
        products[index] *= term_weights[term]
    fresh = _follow((terms, products), holders[0], _ITEMS_READ, zeros)
    stored = _follow((terms, products), holders[1], _ITEMS_READ, zeros)
    most, count = len(fresh[0]) + len(stored[0]), 0
    rows, rough = np.empty(most, np.int32), np.empty(most)
    for found, totals in (fresh, stored):
        for index, row in enumerate(found):
            if allowed[row] and not zeros[row]:
                # Of equals, the lower row is the more popular.
                rows[count], rough[count], zeros[row] = row, totals[index] * (1 - 1e-9 * row), 1
                count += 1
    for row in rows[:count]:
        zeros[row] = 0
    return best_weighted(rows[:count], rough[:count], n)[0]
