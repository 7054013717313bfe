"""How soon after a purchase this shop's buyers buy the same item again, if they do."""

from itertools import pairwise

import narwhals as nw
import numpy as np

from intently.core.catalog.index import CatalogIndex
from intently.core.events import Kind
from intently.core.fields import DAY
from intently.core.kernels import DoubleTable, Floats, Longs
from intently.core.profile.interests import NEVER, ONE_ORDER
from intently.offline.frames import collect
from intently.offline.train.log import Log
from intently.offline.train.trainer import Trainer

# An item is due once this share of its buyers have bought it a second time.
DUE_SHARE = 0.01
# And only if this share ever do.
EVER_SHARE = 0.05
_EDGES = np.array([ONE_ORDER / DAY, *(1.5 * 2 ** np.arange(9))])  # of spans of days, up to a year
# An item's rates are drawn to its category's by so many buyers. Those are drawn to the shop's
# by far fewer, since coffee says little about backpacks.
_ITEM_PRIOR, _CATEGORY_PRIOR = 30, 3


def train_due_days(log: Log, catalog: CatalogIndex) -> Floats:
    """For each item, the days until it is due, or NEVER: from a Kaplan–Meier estimate of the time
    between a buyer's first and second purchase of it."""
    time = nw.col("timestamp")
    pairs = collect(
        log.events.filter(nw.col("kind") == Kind.PURCHASE.value)
        .with_columns(first=time.min().over("visitor", "thing"))
        .with_columns(again=nw.when(time > nw.col("first") + ONE_ORDER).then(time))
        .group_by("visitor", "thing")
        .agg(nw.col("first", "again").min())
    )
    items, bins = len(log.items), len(_EDGES) - 1
    days = (pairs["again"].fill_null(log.end) - pairs["first"]).to_numpy().clip(0) / DAY
    rows, again = pairs["thing"].to_numpy(), pairs["again"].is_not_null().to_numpy()
    # [0] holds the second purchases in each span of days, and [1] the buyers watched through it.
    counts = np.zeros((2, items, bins))
    for span, (start, end) in enumerate(pairwise(_EDGES)):
        bought = again & (start <= days) & (days < end)
        watched = np.where(bought, 1, ((days - start) / (end - start)).clip(0, 1))
        counts[:, :, span] = np.bincount(rows, bought, items), np.bincount(rows, watched, items)

    groups = _categories(catalog)
    by_group = np.zeros((2, groups.max(initial=0) + 1, bins))
    np.add.at(by_group.swapaxes(0, 1), groups, counts.swapaxes(0, 1))
    in_shop = _rates(counts.sum(axis=1), np.zeros(bins), _ITEM_PRIOR)
    rates = _rates(counts, _rates(by_group, in_shop, _CATEGORY_PRIOR)[groups], _ITEM_PRIOR)
    shares = 1 - (1 - rates).cumprod(axis=1)
    due = _EDGES[(shares >= DUE_SHARE).argmax(axis=1)]
    return np.where(shares[:, -1] >= EVER_SHARE, due, NEVER).astype(np.float32)


def _rates(counts: DoubleTable, prior: DoubleTable, buyers: int) -> DoubleTable:
    rates: DoubleTable = (counts[0] + buyers * prior) / (counts[1] + buyers)
    return rates


def _categories(catalog: CatalogIndex) -> Longs:
    """A number for each item's category, or for one of them. Items with none share a number."""
    terms = catalog.item_terms
    is_category = catalog.term_attributes[terms.values] == catalog.attributes.row("category")
    found = np.full(len(terms), -1)
    found[terms.owners()[is_category]] = terms.values[is_category]
    return np.unique(found, return_inverse=True)[1]


TRAINER = Trainer("due_days", train_due_days, ["screened_log", "catalog"], "Repurchases")
