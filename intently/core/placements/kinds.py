"""Whether two items are the same kind of thing, so that a buyer takes one instead of the other.

Only the catalog is read. In doubt the answer is yes, since orders can still overrule it.
"""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from intently.core.catalog.index import PARENT_CATEGORY, TITLE_WORD
from intently.core.catalog.live import LiveCatalog
from intently.core.catalog.text.grams import words_in
from intently.core.catalog.text.index import text_index
from intently.core.catalog.text.names import (
    Name,
    are_alike,
    ending,
    have_one_head,
    is_everywhere,
    name_of,
    remembered,
    singular,
    terms_in,
    value_of,
)
from intently.core.catalog.text.qualifiers import is_qualifier
from intently.core.kernels import NO_ROWS, Ints, Mask, MutableRagged, kernel
from intently.core.vocabulary import UNKNOWN

_CATCH_ALL = 0.9  # a category with more of the catalog than this is no kind
_SAMPLED, _SAMPLED_NAMESAKES = 30, 12  # items of a category, and items with a word
# If this share of the items that are called "backpack" are in Bags, then every backpack is a bag.
_USUAL_SHARE = 0.25
_MANY_THINGS, _ELSEWHERE = 6, 0.5  # see `_is_mixed`


class Kind(NamedTuple):
    name: Name
    ending: str  # of its name's head
    categories: frozenset[int]  # terms: its own, and those that things of its name are usually in
    labels: frozenset[str]  # the endings of its own categories' names


@remembered
def kind_of(catalog: LiveCatalog, row: int) -> Kind:
    name, own = name_of(catalog, row), _named_categories(catalog, row)
    above = [one for one in terms_in(catalog, row, PARENT_CATEGORY) if _namesakes(catalog, one)]
    heads = {name.head_term, *(head for one in own for head in _namesakes(catalog, one))}
    categories = frozenset((*own, *above)).union(*(_usual_categories(catalog, h) for h in heads))
    labels = frozenset().union(*(_labels(catalog, one) for one in own))
    return Kind(name, ending(name.head), categories, labels)


def is_substitute(catalog: LiveCatalog, other: Kind, one: Kind) -> bool:
    """Whether a buyer of `one` might have taken `other` in its place."""
    if one.ending in other.labels or other.ending in one.labels:
        return True
    if have_one_head(one.name, other.name) or unmixed(catalog, one.categories & other.categories):
        return True
    if (one.categories and other.categories) or not (one.ending and other.ending):
        return False
    # With no categories to go by, the thing may stand anywhere in a title: "Rucksack Alpin".
    if one.name.words[0] == other.name.words[0] or other.ending in map(ending, one.name.words):
        return True
    return are_alike(one.name, other.name)


def unmixed(catalog: LiveCatalog, categories: Iterable[int]) -> list[int]:
    """Those that each hold one kind of thing."""
    return [one for one in categories if _labels(catalog, one) and not _is_mixed(catalog, one)]


@remembered
def one_kind_in(catalog: LiveCatalog, category: int) -> Ints:
    """The category's members, sorted, if they are one kind of thing, or else none."""
    return np.sort(members(catalog, category)) if unmixed(catalog, [category]) else NO_ROWS


def shares_category(catalog: LiveCatalog, item: int, rows: Ints) -> Mask:
    """For each row, whether it is in one of the item's categories, of whatever sort."""
    own = [one for one in terms_in(catalog, item, "category") if not _holds_all(catalog, one)]
    return _has_any(rows, np.array(own, np.int32), catalog.item_terms.arrays)


def members(catalog: LiveCatalog, term: int, most: int | None = None) -> Ints:
    """Rows that have the term, or had it at the last training."""
    found = [
        rows[offsets[term] : offsets[term + 1]][:most]
        for offsets, rows in text_index(catalog).holders
        if term < len(offsets) - 1
    ]
    return np.concatenate([NO_ROWS, *found])[:most]


def _holds_all(catalog: LiveCatalog, category: int) -> bool:
    return is_everywhere(catalog, category, _CATCH_ALL)


def _named_categories(catalog: LiveCatalog, row: int) -> list[int]:
    return [term for term in terms_in(catalog, row, "category") if _labels(catalog, term)]


@remembered
def _labels(catalog: LiveCatalog, category: int) -> frozenset[str]:
    """For "Kitchen > Mugs & Cups", the endings of "mug" and "cup"; none for "Sale"."""
    if _holds_all(catalog, category):
        return frozenset()
    levels = map(words_in, reversed(value_of(catalog, category).split(">")))
    named = ([word for word in words if not is_qualifier(word)] for words in levels)
    return frozenset(ending(singular(word)) for word in next(filter(None, named), []))


@remembered
def _namesakes(catalog: LiveCatalog, category: int) -> set[int]:
    """The heads of its items that are called after it. "Bags" has some, and "Camping" none."""
    labels, found = _labels(catalog, category), set()
    sample = catalog.item_terms.freeze(rows := members(catalog, category, _SAMPLED))
    is_word = catalog.term_attributes[sample.values] == catalog.compared_attribute(TITLE_WORD)
    words = zip(
        rows[sample.owners()[is_word]].tolist(), sample.values[is_word].tolist(), strict=True
    )
    for row, word in words:
        # Reading a name is the costly part, so it comes last.
        may_be = word not in found and _word_ending(catalog, word) in labels
        if may_be and name_of(catalog, row).head_term == word:
            found.add(word)
    return found


@remembered
def _word_ending(catalog: LiveCatalog, word: int) -> str:
    return ending(singular("".join(words_in(value_of(catalog, word))[-1:])))


@remembered
def _is_mixed(catalog: LiveCatalog, category: int) -> bool:
    """Whether it is a collection, such as "Gifts": many things, which other categories have too."""
    if _namesakes(catalog, category):
        return False
    heads = {name_of(catalog, row).head_term for row in _sample(catalog, category)} - {UNKNOWN}
    if len(heads) < _MANY_THINGS:
        return False
    elsewhere = [head for head in heads if _homes(catalog, head) - {category}]
    return len(elsewhere) >= _ELSEWHERE * len(heads)


@remembered
def _homes(catalog: LiveCatalog, word: int) -> set[int]:
    """The categories of the items whose titles have this word."""
    terms = catalog.item_terms.freeze(members(catalog, word, _SAMPLED)).values
    found = terms[catalog.term_attributes[terms] == catalog.compared_attribute("category")]
    return {term for term in set(found.tolist()) if _labels(catalog, term)}


@remembered
def _usual_categories(catalog: LiveCatalog, head: int) -> list[int]:
    if head == UNKNOWN or catalog.compared_attribute("category") == UNKNOWN:
        return []
    rows = _sample(catalog, head, _SAMPLED_NAMESAKES)
    rows = [row for row in rows if name_of(catalog, row).head_term == head]
    homes = Counter(term for row in rows for term in _named_categories(catalog, row))
    return [term for term, count in homes.items() if count >= _USUAL_SHARE * homes.total()]


def _sample(catalog: LiveCatalog, term: int, most: int = _SAMPLED) -> list[int]:
    rows: list[int] = members(catalog, term, most).tolist()
    return rows


@kernel
def _has_any(rows: Ints, wanted: Ints, item_terms: MutableRagged) -> Mask:
    (starts, ends, terms), found = item_terms, np.zeros(len(rows), np.bool_)
    for index, row in enumerate(rows):
        for term in terms[starts[row] : ends[row]]:
            found[index] |= term in wanted
    return found
