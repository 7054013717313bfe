"""The parts of a snapshot that `auto` and its rivals `sknn`, `ease` and `trending` read."""

from dataclasses import dataclass
from functools import cached_property

from intently.core.kernels import Floats, FloatTable, Ints, Mask
from intently.core.ragged import RaggedArray

# The columns of `Links.shares`: of the sessions with the source, the share that ...
NEXT, NEAR, BOUGHT = range(3)  # went on to the item; had it close by; bought it
# The columns of `Trends.table`. The first five are shares of all such events, times the number of
# popular items, so that 1 is an average item in any shop.
TREND, INTEREST, SALES, LASTING_SALES, ORDER_SHARE = range(5)
CONVERSION, REBOUGHT, DAYS_KNOWN, DAYS_QUIET = range(5, 9)
TREND_COLUMNS = 9


@dataclass(frozen=True)
class Links:
    """From each item, and then from each word, to the items that sessions led on to."""

    items: RaggedArray
    shares: FloatTable


@dataclass(frozen=True)
class Pairs:
    """For each item, those that go with it more often than by chance, strongest first."""

    items: RaggedArray
    strengths: Floats  # beside items.values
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
    strengths: Floats  # beside items.values: a purchase counts for more than a view
    weights: Floats  # for each session: its recency and intent, over sqrt(length)
    sessions: RaggedArray  # for each item, its latest sessions
    rarity: Floats  # for each item: inverse document frequency
    # For each visitor, their sessions. Older snapshots lack it.
    of_visitor: RaggedArray | None = None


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
