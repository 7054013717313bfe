"""The catalog in arrays, as a snapshot stores it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from math import nan

import numpy as np

from intently.core.catalog.item import Fields, category_path, normal_text
from intently.core.catalog.plain_text import plain_text
from intently.core.kernels import NO_ROWS, NO_SCORES, Bytes, Doubles, Ints, Longs, Mask
from intently.core.ragged import RaggedArray
from intently.core.sharded import ShardedDict
from intently.core.vocabulary import UNKNOWN, Vocabulary

TERM_SEPARATOR = "\x1f"
# An attribute that every item with a title has, so that items with like titles are alike.
TITLE_WORD = "title_word"
# Likewise, the levels above a category that is written as `Clothing > Jackets`.
PARENT_CATEGORY = "parent_category"
# And the first distinct words of a description.
DESCRIPTION_WORD, _DESCRIPTION_WORDS = "description_word", 40
DERIVED_FROM = {TITLE_WORD: "title", PARENT_CATEGORY: "category", DESCRIPTION_WORD: "description"}
END_OF_OFFER = -1
_NOT_ATTRIBUTES = frozenset({
    "item_id", "group_id", "aliases", "available", "url", "image_url",
    "description", "created_at", "cross_sells", "recommendable",
})  # fmt: skip


class Stock(IntEnum):
    UNLISTED = 0  # known from the log alone
    AVAILABLE = 1
    UNAVAILABLE = 2


@dataclass(frozen=True)
class Descriptions:
    """What replies show of the products. Text i is letters[offsets[i]:offsets[i + 1]]."""

    letters: Bytes  # see `Product.to_json`
    offsets: Longs
    of_row: Ints  # each product's text, or UNKNOWN
    sold_out: Mask  # beside `CatalogIndex.aliases`: its own item is unavailable, or was deleted


class LiveDescriptions:
    """A snapshot's descriptions, which processes map and share, and those that came later."""

    def __init__(self, stored: Descriptions | None) -> None:
        self._stored = stored
        self._later = ShardedDict[int, bytes]()

    def fork(self) -> "LiveDescriptions":
        """A copy to write to, while this one stays as it is."""
        forked = LiveDescriptions(self._stored)
        forked._later = self._later.fork()
        return forked

    def put(self, row: int, text: bytes) -> None:
        self._later[row] = text

    def text(self, row: int) -> bytes:
        """Empty for a row that has none."""
        stored, text = self._stored, self._later.get(row, b"")
        if text or not stored or not 0 <= row < len(stored.of_row):
            return text
        if (at := stored.of_row.item(row)) == UNKNOWN:
            return b""
        return stored.letters[stored.offsets.item(at) : stored.offsets.item(at + 1)].tobytes()

    def freeze(self, rows: int, sold_out: Mask) -> Descriptions:
        texts = [self.text(row) for row in range(rows)]
        offsets = np.cumsum([0, *map(len, texts)], dtype=np.int64)
        letters = np.frombuffer(b"".join(texts), np.uint8)
        return Descriptions(letters, offsets, np.arange(rows, dtype=np.int32), sold_out)


@dataclass(frozen=True)
class CatalogIndex:
    """Every product, numbered by popularity and then by id: the order that breaks ties.

    A term is one value of one attribute, such as the brand Acme.
    """

    identity: str  # the catalog database that this was made from,
    version: int  # and how far into it
    popular: int  # rows from here on have popularity 0
    ids: Vocabulary
    product_rows: Ints  # see `LiveCatalog.product_rows`
    stock: Bytes
    aliases: Vocabulary  # with the ids of variants
    alias_rows: Ints
    attributes: Vocabulary
    terms: Vocabulary
    term_attributes: Ints
    term_numbers: Doubles  # NaN where the value is no number
    item_terms: RaggedArray
    offer_terms: RaggedArray  # for a product with variants: each one on sale, END_OF_OFFER between
    term_items: RaggedArray
    # Older snapshots lack these, and then every product is read again.
    descriptions: Descriptions | None = None
    created: Longs | None = None  # see `Product.created`
    withheld: Mask | None = None  # see `is_withheld`

    @classmethod
    def unlisted(cls, ids: Vocabulary, popular: int) -> "CatalogIndex":
        """These products, with no catalog behind them."""
        nothing = Vocabulary.of(())
        return cls(
            identity="",
            version=0,
            popular=popular,
            ids=ids,
            product_rows=np.arange(len(ids), dtype=np.int32),
            stock=np.zeros(len(ids), np.uint8),
            aliases=nothing,
            alias_rows=NO_ROWS,
            attributes=nothing,
            terms=nothing,
            term_attributes=NO_ROWS,
            term_numbers=NO_SCORES,
            item_terms=RaggedArray.empty(len(ids)),
            offer_terms=RaggedArray.empty(len(ids)),
            term_items=RaggedArray.empty(),
        )


def term(attribute: str, value: str | float | bool) -> str:
    """One spelling for a value, whether a file gave it as text or JSON as a number."""
    if isinstance(value, bool):
        value = str(value).lower()
    elif isinstance(value, float) and value.is_integer():
        value = int(value)
    return f"{attribute}{TERM_SEPARATOR}{value}"


def normal_term(term: str) -> str:
    """The term with its value spelled as `Item` stores it."""
    attribute, separator, value = term.partition(TERM_SEPARATOR)
    return attribute + separator + normal_text(value)


def terms_of(offer: Fields) -> Iterator[tuple[str, str]]:
    """(attribute, term) for each value that is not empty."""
    for attribute, given in offer.items():
        if attribute in _NOT_ATTRIBUTES:
            continue
        for value in given if isinstance(given, list) else (given,):
            if attribute == "category" and ">" in str(value):
                path = value = category_path(value)
                while path := path.rpartition(" > ")[0]:
                    yield PARENT_CATEGORY, term(PARENT_CATEGORY, path)
            if value != "":
                yield attribute, term(attribute, value)
    for word in words_of(offer.get("title", "")):
        yield TITLE_WORD, term(TITLE_WORD, word)
    if isinstance(description := offer.get("description"), str):
        text = plain_text(description)  # older catalogs hold it as it was sent
        for word in list(dict.fromkeys(words_of(text)))[:_DESCRIPTION_WORDS]:
            yield DESCRIPTION_WORD, term(DESCRIPTION_WORD, word)


def words_of(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def number_of(term: str) -> float:
    try:
        return float(term.rpartition(TERM_SEPARATOR)[2])
    except ValueError:
        return nan
