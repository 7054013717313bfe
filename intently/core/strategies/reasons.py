"""Why an item is in a list, and which of the visitor's items or words stands behind its score."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from intently.core.catalog.index import TITLE_WORD
from intently.core.catalog.live import LiveCatalog
from intently.core.kernels import Doubles, Ints
from intently.core.profile import interests
from intently.core.profile.profile import Profile
from intently.core.ragged import RaggedArray
from intently.core.snapshot.models import SessionIndex

# {item} is the item that the reason points to; {detail}, the features or the visitor's words.
SENTENCES = {
    "viewed": "You viewed this",
    "saved": "You put this aside",
    "bought": "You bought this before",
    "same_features": "Same {detail} as {item}",
    "similar_title": "Like {item}",
    "similar_attributes": "Similar to {item}",
    "viewed_once": "Seen in a visit with {item}",
    "viewed_together": "Often viewed with {item}",
    "bought_together": "Often bought with {item}",
    "cross_sell": "Picked by the shop to go with {item}",
    "bought_with_similar": "Often bought with items like {item}",
    "bought_after": "Chosen by people who were interested in {item}",
    "goes_with": "Popular with people who liked {item}",
    "browsed": "Popular with people who looked for {detail}",
    "matches": "Matches {detail}",
    "new": "New in this shop",
    "similar_visits": "Chosen in visits like yours",
    "taste": "Liked by people with your taste",
    "trending": "Popular now",
    "popular": "Popular in this shop",
    "in_catalog": "Also in this shop",
    "pinned": "Picked by the shop",
    "unranked": "Left where you put it",
}


class Reason(NamedTuple):
    code: str  # a key of SENTENCES
    item: int | None = None  # a row
    details: tuple[str, ...] = ()


def strongest_origin(
    row: int, origins: Ints, weights: Doubles, lists: RaggedArray, values: NDArray[Any]
) -> int | None:
    """The origin whose list gives `row` the most, by its weight times the value beside `row`."""
    best, most = None, 0.0
    for origin, weight in zip(origins.tolist(), weights.tolist(), strict=True):
        if origin < len(lists):
            given = (
                weight * values[lists.offsets[origin] + np.flatnonzero(lists[origin] == row)].sum()
            )
            if given > most:
                best, most = origin, given
    return best


def companion(row: int, items: Ints, weights: Doubles, index: SessionIndex | None) -> int | None:
    """The item whose indexed sessions most often hold `row`."""
    if index is None or row >= len(index.rarity):
        return None
    best, most = None, 0.0
    for item, weight in zip(items.tolist(), weights.tolist(), strict=True):
        if item != row and item < len(index.rarity):
            shared = weight * len(np.intersect1d(index.sessions[item], index.sessions[row], True))
            if shared > most:
                best, most = item, shared
    return best


def similarity(
    catalog: LiveCatalog, row: int, items: Ints, features: Sequence[str]
) -> Reason | None:
    """The first of the items that share most of these features with `row`."""
    terms = catalog.item_terms.get(row)
    best, own = None, set(terms[catalog.compared[terms]].tolist())
    for item in items.tolist():
        common = list(own.intersection(catalog.item_terms.get(item).tolist()))
        names = {catalog.attributes[one] for one in catalog.term_attributes[common].tolist()}
        shared = tuple(name for name in features if name in names)
        if item != row and len(shared) > len(best.details if best else ()):
            best = Reason("same_features", item, shared)
    return best


def resemblance(catalog: LiveCatalog, row: int, items: Ints) -> Reason | None:
    """What a shopper can see that `row` has in common with one of the items."""
    if found := similarity(catalog, row, items, ("brand", "category")):
        return found
    found = similarity(catalog, row, items, (TITLE_WORD,))
    return found and Reason("similar_title", found.item)


def own_reason(profile: Profile, row: int) -> Reason | None:
    items, own = profile.own
    for done in own[items == row]:
        if done[interests.PURCHASES] and not done[interests.VIEWS_NOW]:
            return Reason("bought")
        if done[interests.VIEWS]:
            return Reason("viewed")
        return Reason("saved")
    return None
