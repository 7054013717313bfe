"""How alike two items are in the catalog: the cosine of their terms, rare ones weighing more."""

import numpy as np

from intently.core.catalog.index import TITLE_WORD
from intently.core.catalog.live import LiveCatalog
from intently.core.kernels import Doubles, Ints, Longs, Mask, Scratch, inlined, kernel, scratch
from intently.core.ragged import MutableRaggedArray, RaggedArray
from intently.core.strategies.reasons import Reason

_FOLLOWED_TERMS = 12  # how many of an item's terms bring candidates, the rarest first
_HOLDERS = 40  # how many items on sale each term brings
_SCANNED = 400  # how many of a term's items are searched for those
_NAMED = ("brand", "category")  # a reason names no other attribute, since it may be private
_NUMBER_WEIGHT = 0.3  # in a title: a set of 3 ducks is not like a set of 3 tins


class Similarity:
    """Valid for one state of a catalog's terms; see `similarity_on`."""

    def __init__(self, catalog: LiveCatalog) -> None:
        # The rows that the stored index lacks get one of their own, the latest change first.
        rows = catalog.changed[np.argsort(-catalog.row_versions[catalog.changed], kind="stable")]
        terms = catalog.item_terms.freeze(rows)
        fresh = RaggedArray.group(terms.values, rows[terms.owners()], len(catalog.terms))
        stored = catalog.index.term_items
        indexed = catalog.index.item_terms
        outdated = MutableRaggedArray(indexed).freeze(rows[rows < len(indexed)]).values
        holders = np.diff(fresh.offsets) - np.bincount(outdated, minlength=len(fresh))
        holders[: len(stored)] += np.diff(stored.offsets)
        is_word = catalog.term_attributes == catalog.attributes.row(TITLE_WORD)
        is_named = np.isin(catalog.term_attributes, catalog.attributes.rows(_NAMED))
        # Equal amounts, such as of stock, are chance; a value that one item has is an id or prose.
        telling = (holders > 1) & (is_named | np.isnan(catalog.term_numbers))
        telling &= catalog.term_attributes != catalog.attributes.row("title")
        self._weights = np.log((len(catalog) + 1) / holders.clip(1)) * (is_word | telling)
        self._weights *= catalog.compared
        self._weights[is_word & ~np.isnan(catalog.term_numbers)] *= _NUMBER_WEIGHT
        self._holders = fresh.offsets, fresh.values, stored.offsets, stored.values
        self._price = catalog.compared_attribute("price")

    def candidates(self, catalog: LiveCatalog, item: int) -> Ints:
        """Items that share a term with this one; an item may come more than once."""
        terms = catalog.item_terms.get(item)
        return _candidates(terms, self._weights, *self._holders, catalog.recommendable)

    def of(self, catalog: LiveCatalog, item: int, rows: Ints) -> Doubles:
        """From 0 to 1, for each row."""
        zeros = scratch(len(self._weights))
        prices = catalog.term_attributes, catalog.term_numbers, self._price
        return _cosines(item, rows, *catalog.item_terms.arrays, self._weights, *prices, zeros)

    def reason(self, catalog: LiveCatalog, item: int, row: int) -> Reason:
        """By the kind of term that gave most of the similarity."""
        shared = np.intersect1d(catalog.item_terms.get(item), catalog.item_terms.get(row), True)
        shared = shared[catalog.compared[shared]]
        names = [catalog.attributes[one] for one in catalog.term_attributes[shared].tolist()]
        named = Reason("same_features", item, tuple(name for name in _NAMED if name in names))
        kinds = dict.fromkeys(_NAMED, named) | {TITLE_WORD: Reason("similar_title", item)}
        given: dict[Reason, float] = {}
        for name, weight in zip(names, self._weights[shared].tolist(), strict=True):
            kind = kinds.get(name, Reason("similar_attributes", item))
            given[kind] = given.get(kind, 0) + weight
        return max(given, key=given.__getitem__, default=Reason("similar_attributes", item))


def similarity_on(catalog: LiveCatalog) -> Similarity:
    """Built again only when some item's terms have changed."""
    if Similarity not in catalog.cache:
        catalog.cache[Similarity] = Similarity(catalog)
    found: Similarity = catalog.cache[Similarity]
    return found


@kernel
def _candidates(
    terms: Ints,
    weights: Doubles,
    fresh_offsets: Longs,
    fresh: Ints,
    stored_offsets: Longs,
    stored: Ints,
    on_sale: Mask,
) -> Ints:
    rows, count = np.empty(2 * _FOLLOWED_TERMS * _HOLDERS, np.int32), 0
    followed = np.zeros(len(terms), np.bool_)
    for _ in range(_FOLLOWED_TERMS):
        rarest, most = -1, 0.0
        for index, term in enumerate(terms):
            if weights[term] > most and not followed[index]:
                rarest, most = index, weights[term]
        if rarest < 0:
            break
        followed[rarest], term = True, terms[rarest]
        for offsets, holders in ((fresh_offsets, fresh), (stored_offsets, stored)):
            if term < len(offsets) - 1:
                full = count + _HOLDERS
                for row in holders[offsets[term] : offsets[term + 1]][:_SCANNED]:
                    if count == full:
                        break
                    if on_sale[row]:
                        rows[count] = row
                        count += 1
    return rows[:count]


@inlined
def _describe(
    terms: Ints, weights: Doubles, attributes: Ints, numbers: Doubles, price: int, marks: Scratch
) -> tuple[float, float, float]:
    """The weight of an item's terms, that of the marked ones, and its price or 0."""
    whole = marked = amount = 0.0
    for term in terms.view(np.uint32):
        whole += weights[term]
        marked += marks[term]
        if attributes[term] == price:
            amount = numbers[term]
    return whole, marked, amount


@kernel
def _cosines(
    item: int,
    rows: Ints,
    starts: Longs,
    ends: Longs,
    terms: Ints,
    weights: Doubles,
    attributes: Ints,
    numbers: Doubles,
    price: int,
    marks: Scratch,
) -> Doubles:
    cosines = np.zeros(len(rows))
    if item >= len(starts):
        return cosines
    own = terms[starts[item] : ends[item]]
    for term in own:
        marks[term] = weights[term]
    own_whole, _, own_amount = _describe(own, weights, attributes, numbers, price, marks)
    for index, row in enumerate(rows):
        theirs = terms[starts[row] : ends[row]]
        whole, shared, amount = _describe(theirs, weights, attributes, numbers, price, marks)
        if shared:
            cosines[index] = shared / np.sqrt(whole * own_whole)
            if amount > 0 and own_amount > 0:
                # An item at 16 times the price is half as alike.
                cosines[index] *= np.sqrt(
                    np.sqrt(min(amount, own_amount) / max(amount, own_amount))
                )
    for term in own:
        marks[term] = 0
    return cosines
