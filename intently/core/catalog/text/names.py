"""What an item is called, once its brand, colour and size are taken out of its title."""

import re
from typing import NamedTuple

import numpy as np

from intently.core.catalog.index import TERM_SEPARATOR, TITLE_WORD
from intently.core.catalog.live import LiveCatalog
from intently.core.catalog.text.grams import words_in
from intently.core.catalog.text.index import text_index
from intently.core.catalog.text.qualifiers import PREPOSITIONS, ROMANCE_LINKS, is_qualifier

# A value that more than this share of the catalog has says nothing about an item.
_WHOLE_SHOP = 2 / 3
_ASIDE = re.compile(r"[,(|:]|\s[-\u2013\u2014/]\s")
_DIGIT = re.compile(r"\d")
# Two compounds share a part if this many letters at one end are equal; in Japanese, fewer.
_PART, _UNSPACED_PART = 5, 2
_SUFFIXES = ("ation", "ition", "ction", "ement", "ering", "ling", "ting", "older", "eater")
_LEAST_SHARED = 0.45  # of two names' letters


class Name(NamedTuple):
    words: tuple[str, ...]  # in the title's order, without plural endings
    head: str  # the word that most likely says what the thing is; empty if there is none


def name_of(catalog: LiveCatalog, row: int) -> Name:
    """For example, "Acme Women's Rain Jackets, Blue" gives "rain" and the head "jacket"."""
    return text_index(catalog).remembered((Name, row), lambda: read_name(catalog, row))


def read_name(catalog: LiveCatalog, row: int) -> Name:
    """Like `name_of`, for a caller that remembers the result itself."""
    terms = catalog.item_terms.get(row)
    attributes = catalog.term_attributes[terms]

    def having(*names: str) -> list[int]:
        wanted = [catalog.attributes.row(name) for name in names]
        return [term for term, one in zip(terms.tolist(), attributes, strict=True) if one in wanted]

    if not (titles := having("title")):
        return Name((), "")
    title = value_of(catalog, titles[0])
    own = having("brand", "colour", "color", "size")
    left_out = {word for term in own for word in words_in(value_of(catalog, term))}

    def naming(words: list[str]) -> list[str]:
        return [w for w in words if not (is_qualifier(w) or w in left_out or _DIGIT.search(w))]

    phrase = next(filter(naming, map(words_in, _ASIDE.split(title))), [])
    first = next((at for at, word in enumerate(phrase) if naming([word])), 0)
    end = next((at for at in range(first, len(phrase)) if phrase[at] in PREPOSITIONS), None)
    leads = " à " in title or not ROMANCE_LINKS.isdisjoint(phrase)
    head = (naming(phrase[:end]) or [""])[0 if leads else -1]
    everywhere = [term for term in having(TITLE_WORD) if is_everywhere(catalog, term)]
    left_out |= {word for term in everywhere for word in words_in(value_of(catalog, term))} - {head}
    return Name(tuple(map(singular, naming(words_in(title)))), singular(head))


def value_of(catalog: LiveCatalog, term: int) -> str:
    return catalog.terms[term].partition(TERM_SEPARATOR)[2]


def is_everywhere(catalog: LiveCatalog, term: int, share: float = _WHOLE_SHOP) -> bool:
    """Whether more than this share of the catalog has the term, as with a shop's own brand."""
    index = text_index(catalog)
    size = index.remembered("listed", lambda: np.count_nonzero(catalog.stock))
    return bool(index.holder_counts[term] > share * size)


def singular(word: str) -> str:
    """One spelling for an English word and its plural. It need not be a word."""
    if word.endswith(("sses", "xes", "ches", "shes")):
        return word[:-2]
    if word.endswith(("sse", "xe", "che", "ie")):
        return word[:-1]
    if word.endswith("ies"):
        return word[:-2]
    if word.endswith("y"):
        return word[:-1] + "i"
    return word[:-1] if word.endswith("s") and not word.endswith("ss") else word


def ending(word: str) -> str:
    """What a compound has in common with others of its kind: "Teetasse" with "Kaffeetasse"."""
    if word[-1:] >= "\u3040":
        return word[-_UNSPACED_PART:]
    # `singular` has taken a letter from these.
    part = word[-(_PART - word.endswith(("ss", "ch"))) :]
    return word if part.endswith(_SUFFIXES) else part


def are_alike(one: Name, other: Name) -> bool:
    """Whether two items are called the same thing, or have much of their names in common."""
    if not (one.head and other.head):
        return False
    short, long = sorted((one.head, other.head), key=len)
    if ending(short) == ending(long) or (len(short) >= _PART - 1 and long.endswith(short)):
        return True
    start = next((at for at, letter in enumerate(short) if letter != long[at]), len(short))
    if start >= _PART and 2 * start >= _LEAST_SHARED * len(short + long):
        return True  # "Regenjacke" and "Regenmantel"
    shared = set(one.words) & set(other.words)
    letters = sum(map(len, one.words + other.words))
    return len(shared) > 1 and 2 * sum(map(len, shared)) >= _LEAST_SHARED * letters
