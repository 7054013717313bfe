"""The parts of a snapshot. Items are rows of `Models.catalog`; visitors, of `Histories`."""

from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

import numpy as np

from intently.core.catalog.index import CatalogIndex
from intently.core.events import KEY_SEPARATOR, Kind, digest
from intently.core.kernels import (
    NO_ROWS,
    Doubles,
    DoubleTable,
    Floats,
    FloatTable,
    Ints,
    Longs,
    LongTable,
)
from intently.core.ragged import RaggedArray
from intently.core.snapshot.signals import (
    TREND_COLUMNS,
    Ease,
    Links,
    Related,
    SessionIndex,
    Trees,
    Trends,
)
from intently.core.vocabulary import Vocabulary

# The columns of an events table. A thing is an item's row or, for the kinds without an item, a
# row of `Models.words`. A search has one table row for each word.
KEY, TIME, SESSION, KIND, THING = range(5)
EVENT_COLUMNS = 5
# The columns of a tally: what one visitor did with one item. A time is 0 for never.
ITEM, VIEWS, PURCHASES, LAST_VIEW, LAST_PURCHASE, LAST_TOUCH = range(6)
TALLY_COLUMNS = 6
BLOCK = 256
# BPR's score for an item without training events. They come last, and JSON has no minus infinity.
UNTRAINED = -1e6


class Domain(IntEnum):
    """Zanker and Jessenitschnig's rating domains, with `cart` and `wish` added."""

    BUY = 0
    CART = 1
    WISH = 2
    VIEW = 3
    NAV = 4
    CTX = 5


DOMAIN_OF = {
    Kind.PURCHASE: Domain.BUY,
    Kind.CART: Domain.CART,
    Kind.WISHLIST: Domain.WISH,
    Kind.VIEW: Domain.VIEW,
    Kind.NAVIGATE: Domain.NAV,
    Kind.SEARCH: Domain.CTX,
    Kind.CONTEXT: Domain.CTX,
}


@dataclass(frozen=True)
class Histories:
    """Visitor v has events[event_offsets[v]:event_offsets[v + 1]], oldest first; tallies alike."""

    visitors: Vocabulary
    event_offsets: Longs
    events: LongTable
    tally_offsets: Longs
    tallies: LongTable


@dataclass(frozen=True)
class Factors:
    """BPR: the score is visitors[v] · items[i] + biases[i], for the items that have events."""

    visitors: FloatTable
    items: FloatTable
    biases: Floats
    lists: RaggedArray  # for each visitor, their best items

    @cached_property
    def lengths(self) -> Floats:
        """Of each item's factors."""
        lengths: Floats = np.sqrt(np.einsum("ij,ij->i", self.items, self.items))
        return lengths

    @cached_property
    def ceilings(self) -> FloatTable:
        """Row k: the greatest length and the greatest bias, from item k × BLOCK to the last."""
        starts = np.arange(0, len(self.items), BLOCK)
        blocks = [np.maximum.reduceat(one, starts) for one in (self.lengths, self.biases)]
        return np.maximum.accumulate(np.stack(blocks, axis=1)[::-1])[::-1].copy()


@dataclass(frozen=True)
class Cooccurrence:
    partners: RaggedArray  # for each item, the items that shared most sessions with it
    together: Ints  # beside partners.values: the sessions with both
    sessions: Ints  # for each item, the sessions with it


@dataclass(frozen=True)
class Peers:
    """Training sessions, numbered by their last event, earliest first."""

    names: Longs  # see `peer_name`
    ratings: RaggedArray  # list peer × len(Domain) + domain: the things rated
    norms: DoubleTable  # [domain, peer]: 1 / sqrt(number of ratings), or 0 for an erased peer
    domain_starts: Longs  # rating number = domain_starts[domain] + thing
    raters: RaggedArray  # for each rating number, its latest peers
    of_visitor: RaggedArray | None = None  # for each visitor, their peers; older snapshots lack it


@dataclass(frozen=True)
class Neighbourhoods:
    """For each visitor, the `fch` neighbours of their last buying visit, most similar first."""

    peers: RaggedArray
    similarities: Doubles


@dataclass(frozen=True)
class Screened:
    """What `auto` shares with the papers' strategies, made again without bots and bulk buyers."""

    peers: Peers | None
    neighbourhoods: Neighbourhoods | None
    bpr_lists: RaggedArray | None


@dataclass(frozen=True)
class Models:
    catalog: CatalogIndex
    words: Vocabulary  # menu entries, search words and stated preferences
    popularity: Longs
    histories: Histories
    has_views: bool
    links: Links
    trends: Trends
    # A model is None where the log was too small for it.
    bpr: Factors | None = None
    cooccurrence: Cooccurrence | None = None
    peers: Peers | None = None
    neighbourhoods: Neighbourhoods | None = None
    sessions: SessionIndex | None = None
    ease: Ease | None = None
    related: Related | None = None
    ranker: Trees | None = None
    screened: Screened | None = None  # None where the log has no such visitor

    @cached_property
    def for_auto(self) -> "Models":
        if not (own := self.screened):
            return self
        bpr = replace(self.bpr, lists=own.bpr_lists) if self.bpr and own.bpr_lists else None
        return replace(
            self, peers=own.peers, neighbourhoods=own.neighbourhoods, bpr=bpr, screened=None
        )

    @classmethod
    def untrained(cls) -> "Models":
        nothing, start = Vocabulary.of(()), np.zeros(1, np.int64)
        events = np.empty((0, EVENT_COLUMNS), np.int64)
        tallies = np.empty((0, TALLY_COLUMNS), np.int64)
        histories = Histories(nothing, start, events, start, tallies)
        links = Links(RaggedArray.empty(), np.empty((0, 3), np.float32))
        trends = Trends(np.empty((0, TREND_COLUMNS), np.float32), NO_ROWS, 0.0)
        catalog = CatalogIndex.unlisted(nothing, 0)
        return cls(catalog, nothing, start[:0], histories, False, links, trends)


def peer_name(visitor_id: str, session_id: str | None) -> int:
    return digest(f"{visitor_id}{KEY_SEPARATOR}{session_id or ''}")
