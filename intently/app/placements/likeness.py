"""How alike two items are in the catalog: the cosine of their terms, rare ones weighing more."""

from copy import copy
from weakref import WeakKeyDictionary

import numpy as np

from intently.app.catalog.index import TITLE_WORD
from intently.app.catalog.shelf import Shelf
from intently.app.kernels import Doubles, Ints, Longs, Mask, Scratch, inlined, kernel, scratch
from intently.app.lists import ChangingLists, Lists
from intently.app.prefetch import prefetch_lists
from intently.app.strategies.reasons import Reason

_FOLLOWED_TERMS = 12  # of an item, the rarest first,
_HOLDERS = 40  # each to so many items that are on sale,
_SCANNED = 400  # which are sought among so many
_NAMED = ("brand", "category")  # a reason names no other attribute, since it may be private
_NUMBER_WEIGHT = 0.3  # in a title: a set of 3 ducks is not like a set of 3 tins


class Likeness:
    """Holds for one state of a shelf's terms; see `likeness_on`."""

    def __init__(self, shelf: Shelf) -> None:
        self.changed, self.compared = shelf.changed, shelf.compared
        # The rows that the stored index lacks get one of their own, the latest change first.
        rows = shelf.changed[np.argsort(-shelf.row_versions[shelf.changed], kind="stable")]
        terms = _picked(shelf.item_terms, rows)
        fresh = Lists.group(terms.values, rows[terms.owners()], len(shelf.terms))
        stored = shelf.index.term_items
        indexed = shelf.index.item_terms
        outdated = _picked(ChangingLists(indexed), rows[rows < len(indexed)]).values
        holders = np.diff(fresh.offsets) - np.bincount(outdated, minlength=len(fresh))
        holders[: len(stored)] += np.diff(stored.offsets)
        is_word = shelf.term_attributes == shelf.attributes.row(TITLE_WORD)
        is_named = np.isin(shelf.term_attributes, shelf.attributes.rows(_NAMED))
        # Equal amounts, such as of stock, are chance; a value that one item has is an id or prose.
        telling = (holders > 1) & (is_named | np.isnan(shelf.term_numbers))
        telling &= shelf.term_attributes != shelf.attributes.row("title")
        self._weights = np.log((len(shelf) + 1) / holders.clip(1)) * (is_word | telling)
        self._weights *= shelf.compared
        self._weights[is_word & ~np.isnan(shelf.term_numbers)] *= _NUMBER_WEIGHT
        self._terms = shelf.item_terms
        self._holders = fresh.offsets, fresh.values, stored.offsets, stored.values
        self._prices = shelf.term_attributes, shelf.term_numbers, shelf.compared_attribute("price")

    def candidates(self, shelf: Shelf, item: int) -> Ints:
        """Items that share a term with this one; an item may come more than once."""
        terms = shelf.item_terms.get(item)
        return _candidates(terms, self._weights, *self._holders, shelf.recommendable)

    def of(self, item: int, rows: Ints) -> Doubles:
        """From 0 to 1, for each row."""
        zeros = scratch(len(self._weights))
        return _cosines(item, rows, *self._terms.arrays, self._weights, *self._prices, zeros)

    def reason(self, shelf: Shelf, item: int, row: int) -> Reason:
        """By the kind of term that gave most of the likeness."""
        shared = np.intersect1d(shelf.item_terms.get(item), shelf.item_terms.get(row), True)
        shared = shared[shelf.compared[shared]]
        names = [shelf.attributes[one] for one in shelf.term_attributes[shared].tolist()]
        named = Reason("same_features", item, tuple(name for name in _NAMED if name in names))
        kinds = dict.fromkeys(_NAMED, named) | {TITLE_WORD: Reason("similar_title", item)}
        given: dict[Reason, float] = {}
        for name, weight in zip(names, self._weights[shared].tolist(), strict=True):
            kind = kinds.get(name, Reason("similar_attributes", item))
            given[kind] = given.get(kind, 0) + weight
        return max(given, key=given.__getitem__, default=Reason("similar_attributes", item))


def _picked(lists: ChangingLists, rows: Ints) -> Lists:
    some = copy(lists)
    some.starts, some.ends = lists.starts[rows], lists.ends[rows]
    return some.freeze()


_built: WeakKeyDictionary[Shelf, Likeness] = WeakKeyDictionary()


def likeness_on(shelf: Shelf) -> Likeness:
    """Built again only when some item's terms, or the internal fields, have changed."""
    found = _built.get(shelf)
    if found is None or found.changed is not shelf.changed or found.compared is not shelf.compared:
        found = _built[shelf] = Likeness(shelf)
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
    prefetch_lists(rows, starts, terms)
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
