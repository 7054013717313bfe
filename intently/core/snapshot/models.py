"""The parts of a snapshot. Items are rows of `Models.catalog`; visitors, of `Histories`."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from intently.core.catalog.index import CatalogIndex
from intently.core.events import KEY_SEPARATOR, Kind, digest
from intently.core.kernels import (
    NO_ROWS,
    Bytes,
    ByteTable,
    Doubles,
    DoubleTable,
    Floats,
    FloatTable,
    Ints,
    LevelTable,
    Longs,
    Mask,
    ShortTable,
)
from intently.core.ragged import RaggedArray
from intently.core.snapshot.packed import PackedTables
from intently.core.vocabulary import Vocabulary

# The columns of an events table. A thing is an item's row or, for the kinds without an item, a
# row of `Models.words`. A search has one table row for each word.
KEY, TIME, SESSION, KIND, THING = range(5)
EVENT_COLUMNS = 5
# The columns of a tally: what one visitor did with one item. A time is 0 for never. To save
# room, LAST_TOUCH may be 0 where one of the other two times says the same.
ITEM, VIEWS, PURCHASES, LAST_VIEW, LAST_PURCHASE, LAST_TOUCH = range(6)
TALLY_COLUMNS = 6
BLOCK = 256
# The places of `auto`'s default list that may go to items which the visitor has touched.
SEEN_IN_TEN = 3
# BPR's score for an item without training events. They come last, and JSON has no minus infinity.
UNTRAINED = -1e6
# The columns of `Links.shares`: of the sessions with the source, the share that ...
NEXT, NEAR, BOUGHT = range(3)  # went on to the item; had it close by; bought it
# The columns of `Trends.table`. INTEREST to ORDER_SHARE are shares of all such events, times the
# number of popular items, so that 1 is an average item in any shop. TREND adds up three such.
TREND, INTEREST, SALES, LASTING_SALES, ORDER_SHARE = range(5)
CONVERSION, REBOUGHT, DAYS_KNOWN, DAYS_QUIET = range(5, 9)
TREND_COLUMNS = 9
# The length of an embedding's vectors, whose numbers are stored in one byte each.
UNIT = 254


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
    """Visitor v has the tables events[v], oldest first, and tallies[v], by item."""

    visitors: Vocabulary
    events: PackedTables
    tallies: PackedTables


@dataclass(frozen=True)
class Factors:
    """BPR: the score is taste(v) · items[i] + biases[i], for the items that have events."""

    visitors: ShortTable
    items: ShortTable
    biases: Floats
    scale: float  # of a product of the two tables' whole numbers

    @classmethod
    def of(cls, visitors: FloatTable, items: FloatTable, biases: Floats) -> "Factors":
        """With the factors rounded to 16 bits, which moves a score by about 0.0001."""
        steps = [float(np.abs(one).max() or 1) / (2**15 - 1) for one in (visitors, items)]
        tables = np.rint(visitors / steps[0]), np.rint(items / steps[1])
        first, second = (np.ascontiguousarray(one, np.int16) for one in tables)
        return cls(first, second, biases, steps[0] * steps[1])

    def taste(self, visitor: int) -> Floats:
        """All zeros for a visitor without views or purchases."""
        taste: Floats = self.visitors[visitor] * np.float32(self.scale)
        return taste

    @cached_property
    def lengths(self) -> Floats:
        """Of each item's factors."""
        lengths: Floats = np.sqrt(np.einsum("ij,ij->i", self.items, self.items, dtype=np.float32))
        return lengths

    @cached_property
    def ceilings(self) -> FloatTable:
        """Row k: the greatest length and the greatest bias, from item k × BLOCK to the last."""
        starts = np.arange(0, len(self.items), BLOCK)
        blocks = [np.maximum.reduceat(one, starts) for one in (self.lengths, self.biases)]
        return np.maximum.accumulate(np.stack(blocks, axis=1)[::-1])[::-1].copy()


@dataclass(frozen=True)
class Cooccurrence:
    # For each item, the items that shared most sessions with it, most first. An erased pair has
    # the item itself in place of its partner.
    partners: RaggedArray
    # For each item, the sessions that it shared with its first partners. The rest had one.
    together: RaggedArray
    sessions: Ints  # for each item, the sessions with it

    @classmethod
    def of(cls, partners: RaggedArray, together: Ints, sessions: Ints) -> "Cooccurrence":
        """`together` is beside `partners.values`."""
        several = np.flatnonzero(together > 1)
        offsets = np.searchsorted(several, partners.offsets)
        return cls(partners, RaggedArray(offsets, together[several]), sessions)

    def share(self, item: int, partner: int) -> float:
        """P(partner | item), or 0 if they are no pair."""
        if item >= len(self.partners) or item == partner:
            return 0
        for place in np.flatnonzero(self.partners[item] == partner):
            counts = self.together[item]
            return float((counts[place] if place < len(counts) else 1) / self.sessions[item])
        return 0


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
class Links:
    """From each item, and then from each word, to the items that sessions led on to."""

    items: RaggedArray
    shares: LevelTable  # [link, column]; see `levels.py`
    # Whether several visitors had it, for each of the words' links, which end `items.values`.
    several: Mask | None = None


@dataclass(frozen=True)
class Pairs:
    """For each item, those that go with it more often than by chance, strongest first."""

    items: RaggedArray
    strengths: Bytes  # beside items.values; see `levels.py`
    repeated: Mask  # likewise: whether more than one visitor had the pair


@dataclass(frozen=True)
class Related:
    """What `similar` and `bought_together` read."""

    viewed: Pairs  # in one session
    bought: Pairs  # in one order
    bought_with_category: Pairs  # from the catalog's terms, not from items


@dataclass(frozen=True)
class Ease:
    """For each of the most popular items, its largest weights."""

    items: RaggedArray
    weights: Floats


@dataclass(frozen=True)
class SessionIndex:
    """Training sessions with two items or more, numbered by their last event."""

    items: RaggedArray
    strengths: Bytes  # beside items.values: a purchase counts for more than a view
    weights: Floats  # for each session: its recency and intent, over sqrt(length)
    sessions: RaggedArray  # for each item, its latest sessions
    rarity: Floats  # for each item: inverse document frequency
    # For each visitor, their sessions. Older snapshots lack it.
    of_visitor: RaggedArray | None = None


@dataclass(frozen=True)
class Embedding:
    """See `core/auto/sequence.py`. A vector of zeros stands for none."""

    items: ByteTable  # [item, dimension], for the most popular
    words: ByteTable
    word_rows: Ints  # for each of `Models.words`, its row in `words`, or -1
    weights: Floats
    mix: FloatTable  # [dimension, dimension]
    centres: ByteTable  # [cluster, dimension]
    clusters: RaggedArray  # each one's items


@dataclass(frozen=True)
class Trends:
    table: FloatTable
    order: Ints  # the items by TREND
    rebought: float  # of the purchases by returning buyers, the share that they had made before

    @cached_property
    def trend(self) -> Floats:
        """The column TREND by itself, which is small enough to stay in the processor's cache."""
        return self.table[:, TREND].copy()

    @cached_property
    def average(self) -> float:
        """An average item's trend: 1 for each of its three parts that the log has events for."""
        totals = self.table[:, [TREND, INTEREST]].sum(axis=0, dtype=np.float64)
        return float(round(totals[0] / totals[1])) if totals[1] else 1.0

    @cached_property
    def best(self) -> float:
        """The highest trend, or 1 if no item has one."""
        return float(self.trend[self.order[0]]) if len(self.order) else 1.0


@dataclass(frozen=True)
class Trees:
    """Complete binary trees of one depth. Node i leads to 2i + 1 if the feature is at most the
    threshold, and otherwise to 2i + 2. Each array has one row for each tree."""

    inputs: list[str]  # the names of the features, in the order that `features` numbers them
    features: Ints
    thresholds: FloatTable
    leaves: FloatTable

    @cached_property
    def used(self) -> frozenset[str]:
        """The features that they split on."""
        return frozenset(self.inputs[index] for index in self.features.tolist())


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
    embedding: Embedding | None = None
    due_days: Floats | None = None  # for each item, how soon after a purchase it may be offered
    ranker: Trees | None = None
    seen_in_ten: int = SEEN_IN_TEN  # more where buyers come back for what they bought before
    # For each item, how many of the latest lists held it; None where no lists were recorded.
    showings: Ints | None = None
    # The sorted keys of refunded and repeated purchases, which live profiles still hold, or None.
    refunded: Longs | None = None

    @cached_property
    def events(self) -> int:
        """The views and purchases that training saw."""
        return int(self.popularity.sum())

    @classmethod
    def untrained(cls) -> "Models":
        nothing, start = Vocabulary.of(()), np.zeros(1, np.int64)
        events = PackedTables.of(start, [NO_ROWS] * EVENT_COLUMNS)
        histories = Histories(nothing, events, PackedTables.of(start, [NO_ROWS] * TALLY_COLUMNS))
        links = Links(RaggedArray.empty(), np.empty((0, 3), np.uint8))
        trends = Trends(np.empty((0, TREND_COLUMNS), np.float32), NO_ROWS, 0.0)
        catalog = CatalogIndex.unlisted(nothing, 0)
        return cls(catalog, nothing, start[:0], histories, False, links, trends)


def peer_name(visitor_id: str, session_id: str | None) -> int:
    return digest(f"{visitor_id}{KEY_SEPARATOR}{session_id or ''}")
