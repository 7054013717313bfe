"""What an item is called, once its brand, colour and size are taken out of its title."""

import re
from collections import defaultdict
from collections.abc import Callable
from functools import lru_cache, wraps
from itertools import takewhile
from typing import NamedTuple, TypeVar

import numpy as np

from intently.core.catalog.index import TERM_SEPARATOR, TITLE_WORD
from intently.core.catalog.live import LiveCatalog
from intently.core.catalog.text.grams import LONGEST_TEXT, words_in
from intently.core.catalog.text.index import Vector, text_index
from intently.core.catalog.text.qualifiers import PREPOSITIONS, ROMANCE_LINKS, is_qualifier
from intently.core.vocabulary import UNKNOWN

# A value that more than this share of the catalog has says nothing about an item.
_WHOLE_SHOP = 2 / 3
_ASIDE = re.compile(r"[,(|:]|\s[-\u2013\u2014/]\s")
_DIGIT = re.compile(r"\d")
# Two compounds share a part if so many letters at one end are equal. A shorter rest than
# `_FIRST_PART` makes only a rhyme: "speaker" and "sneaker".
_PART, _FIRST_PART = 5, 3
_KANA_PART, _HAN_PART = 3, 2
_SUFFIXES = ("ation", "ition", "ction", "ement", "ling", "ring", "ting")
_LEAST_SHARED = 0.45  # of two names' letters

Key = TypeVar("Key")
Result = TypeVar("Result")


class Name(NamedTuple):
    words: tuple[str, ...] = ()  # in the title's order, without plural endings
    head: str = ""  # the word that most likely says what the thing is
    head_term: int = UNKNOWN  # the title word that holds it


def remembered(
    work_out: Callable[[LiveCatalog, Key], Result], most: int = 10_000
) -> Callable[[LiveCatalog, Key], Result]:
    """Keeps a function's results, by row, term or word, until some item's text changes."""

    @wraps(work_out)
    def recall(catalog: LiveCatalog, key: Key) -> Result:
        known: dict[Key, Result] = text_index(catalog).results[recall]
        if (found := known.get(key)) is None:  # read once, since another thread may clear it
            if len(known) >= most:
                known.clear()
            found = known[key] = work_out(catalog, key)
        return found

    return recall


def is_remembered(
    function: Callable[[LiveCatalog, Key], object], catalog: LiveCatalog, key: Key
) -> bool:
    """Whether a `remembered` function has this result at hand."""
    return key in text_index(catalog).results[function]


@remembered
def name_of(catalog: LiveCatalog, row: int) -> Name:
    """For example, "Acme Women's Rain Jackets, Blue" gives "rain" and the head "jacket"."""
    terms = terms_by_attribute(catalog, row)
    if not (titles := terms("title")):
        return Name()
    title = value_of(catalog, titles[0])[:LONGEST_TEXT]
    own = [*terms("brand"), *terms("colour"), *terms("color"), *terms("size")]
    left_out = {word for term in own for word in _spelled(catalog, term)[0]}

    def naming(words: list[str]) -> list[str]:
        return [w for w in words if not (is_qualifier(w) or w in left_out or _DIGIT.search(w))]

    phrase = next(filter(naming, map(words_in, _ASIDE.split(title))), [])
    if not (named := naming(phrase)):
        return Name()
    if " à " in title or not ROMANCE_LINKS.isdisjoint(phrase):
        head = named[0]
    else:
        rest = phrase[phrase.index(named[0]) :]
        head = naming(list(takewhile(lambda word: word not in PREPOSITIONS, rest)))[-1]
    head_term = UNKNOWN
    for term in terms(TITLE_WORD):
        words, everywhere = _spelled(catalog, term)
        if head in words:
            head_term = term
        elif everywhere:
            left_out.update(words)
    return Name(tuple(map(singular, naming(words_in(title)))), singular(head), head_term)


@remembered
def _spelled(catalog: LiveCatalog, term: int) -> tuple[list[str], bool]:
    """The term's words, and whether it `is_everywhere`."""
    return words_in(value_of(catalog, term)), is_everywhere(catalog, term)


def terms_in(catalog: LiveCatalog, row: int, attribute: str) -> list[int]:
    """The row's values of the attribute; none if models must ignore it."""
    return terms_by_attribute(catalog, row)(attribute)


def terms_by_attribute(catalog: LiveCatalog, row: int) -> Callable[[str], list[int]]:
    """`terms_in`, for a row of which several attributes are wanted."""
    found, attribute_of = defaultdict(list), catalog.term_attributes.item
    for term in catalog.item_terms.get(row).tolist():
        found[attribute_of(term)].append(term)
    return lambda attribute: found[catalog.compared_attribute(attribute)]


@remembered
def word_vector(catalog: LiveCatalog, words: str) -> Vector:
    """For a name's head or its qualifiers, which many items share. It must not be changed."""
    return text_index(catalog).of_text(words)


def value_of(catalog: LiveCatalog, term: int) -> str:
    return catalog.terms[term].partition(TERM_SEPARATOR)[2]


def is_everywhere(catalog: LiveCatalog, term: int, share: float = _WHOLE_SHOP) -> bool:
    """Whether more than this share of the catalog has the term, as with a shop's own brand."""
    index = text_index(catalog)
    size = index.remembered("listed", lambda: np.count_nonzero(catalog.stock))
    return term < len(index.holder_counts) and bool(index.holder_counts[term] > share * size)


def singular(word: str) -> str:
    """One spelling for an English word and its plural. It need not be a word."""
    if word.endswith(("sses", "xes", "ches", "shes", "ies")):
        return word[:-2]
    if word.endswith(("ie", "s")) and not word.endswith("ss"):
        return word[:-1]
    return word[:-1] + "i" if word.endswith("y") else word


def ending(word: str) -> str:
    """What a compound has in common with others of its kind: "Teetasse" with "Kaffeetasse"."""
    if word[-1:] >= "\u3040":
        return word[-(_KANA_PART if word[-1] <= "\u30ff" else _HAN_PART) :]
    return word if len(word) < _FIRST_PART + _PART or word.endswith(_SUFFIXES) else word[-_PART:]


def have_one_head(one: Name, other: Name) -> bool:
    """Whether two items are called the same thing, or a compound of it."""
    short, long = (
        (one.head, other.head) if len(one.head) < len(other.head) else (other.head, one.head)
    )
    if short and ending(short) == ending(long):
        return True
    return _FIRST_PART < len(short) <= len(long) - _FIRST_PART and long.endswith(short)


@lru_cache(maxsize=20_000)
def are_alike(one: Name, other: Name) -> bool:
    """Whether two items are called the same thing, or have much of their names in common."""
    if have_one_head(one, other):
        return True
    short, long = sorted((one.head, other.head), key=len)
    start = next((at for at, letter in enumerate(short) if letter != long[at]), len(short))
    if start >= _PART and 2 * start >= _LEAST_SHARED * len(short + long):
        return True  # "Regenjacke" and "Regenmantel"
    shared = set(one.words) & set(other.words)
    letters = sum(map(len, one.words + other.words))
    return len(shared) > 1 and 2 * sum(map(len, shared)) >= _LEAST_SHARED * letters
