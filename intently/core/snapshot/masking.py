"""A snapshot's models without some visitors, until a training leaves them out for good.

Their sessions are no longer peers or neighbours. A pair of their items stays in a table only if
someone else had it too, and then keeps its weight. An item that nobody else touched loses its
trend, its factors and its vector. Popularity stays, since it also numbers the items.
"""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from intently.core.events import Kind
from intently.core.kernels import NO_ROWS, Ints, Longs, Mask, kernel
from intently.core.profile.entries import PROFILE_EVENTS
from intently.core.ragged import RaggedArray, span_positions
from intently.core.snapshot.mapping import mapped
from intently.core.snapshot.models import (
    ITEM,
    KIND,
    PURCHASES,
    THING,
    UNTRAINED,
    VIEWS,
    Cooccurrence,
    Domain,
    Ease,
    Embedding,
    Factors,
    Links,
    Models,
    Pairs,
    Peers,
    Related,
    SessionIndex,
    Trends,
    peer_name,
)

Array = TypeVar("Array", bound=NDArray[Any])
# A kernel keeps the interpreter's lock, so each call is kept short for the requests' sake.
_PAIRS_AT_ONCE = 200


def without(models: Models, visitors: Ints) -> Models:
    """`models` less what these rows of `models.histories` alone put in. `models` is not changed."""
    if not len(visitors):
        return models
    erased = _Erased(models, visitors)
    trends = _trends(models.trends, erased)
    return replace(
        models,
        trends=trends,
        links=_links(models.links, erased, trends),
        bpr=models.bpr and _bpr(models.bpr, erased),
        cooccurrence=models.cooccurrence and _cooccurrence(models.cooccurrence, erased),
        peers=models.peers and _peers(models.peers, erased),
        sessions=models.sessions and _sessions(models.sessions, erased),
        ease=models.ease and _ease(models.ease, erased),
        related=models.related and _related(models.related, erased),
        embedding=models.embedding and _embedding(models.embedding, erased),
    )


class _Erased:
    """What the erased visitors touched, and who else touched the same."""

    def __init__(self, models: Models, visitors: Ints) -> None:
        self.models, self.visitors = models, visitors
        tallies = models.histories.tallies
        self.items: Mask = np.zeros(len(models.popularity), np.bool_)
        self.items[tallies.joined(visitors.tolist())[:, ITEM]] = True
        items, views, purchases = tallies.select(ITEM, VIEWS, PURCHASES)
        at, who = _others(self.items[items], tallies.offsets, visitors)
        item, bought = items[at], purchases[at] > 0
        liked = bought | (views[at] > 0)
        # For each of their items, the other visitors who touched, viewed or bought, and bought it.
        self.touchers = RaggedArray.group(item, who, len(self.items))
        self.likers = RaggedArray.group(item[liked], who[liked], len(self.items))
        self.buyers = RaggedArray.group(item[bought], who[bought], len(self.items))
        self.theirs_alone: Mask = self.items & (np.diff(self.touchers.offsets) == 0)

    @cached_property
    def words(self) -> Mask:
        histories = self.models.histories
        offsets, visitors = histories.events.offsets, self.visitors
        # Only a visitor's latest events are kept, and an earlier one may have had any word.
        cut = (offsets[visitors + 1] - offsets[visitors] >= PROFILE_EVENTS).any()
        words = np.full(len(self.models.words), cut)
        events = histories.events.joined(visitors.tolist())
        words[events[events[:, KIND] > Kind.PURCHASE, THING]] = True
        return words

    @cached_property
    def word_users(self) -> RaggedArray:
        """For each of their words, the other visitors who used it."""
        events = self.models.histories.events
        kinds, things = events.select(KIND, THING)
        found = kinds > Kind.PURCHASE
        found[found] = self.words[things[found]]
        at, who = _others(found, events.offsets, self.visitors)
        return RaggedArray.group(things[at], who, len(self.words))

    @cached_property
    def sessions(self) -> Ints:
        """Theirs, among `models.sessions`."""
        index = self.models.sessions
        if index is None:
            return NO_ROWS
        if index.of_visitor is None:
            return self.might_be_theirs(index.items.owners(), index.items.values)
        return index.of_visitor.values[_positions(index.of_visitor.offsets, self.visitors)]

    def might_be_theirs(self, sessions: Ints, items: Ints) -> Ints:
        """For a snapshot without `of_visitor`: the sessions that have only their items, or an
        item that nobody else touched. `items` is beside `sessions`."""
        sizes = np.bincount(sessions)
        theirs = np.bincount(sessions[self.items[items]], minlength=len(sizes))
        found = (theirs == sizes) & (sizes > 0)
        found[sessions[self.theirs_alone[items]]] = True
        return np.flatnonzero(found).astype(np.int32)

    @cached_property
    def other_sessions(self) -> RaggedArray:
        """For each of their items, the sessions of other visitors that hold it."""
        if (index := self.models.sessions) is None:
            return RaggedArray.empty(len(self.items))
        items = index.items.values
        at, sessions = _others(self.items[items], index.items.offsets, self.sessions)
        return RaggedArray.group(items[at], sessions, len(self.items))

    def pairs(self, lists: RaggedArray, origins: Mask, first: int = 0) -> tuple[Longs, Ints, Ints]:
        """The entries from one of `origins` to one of their items: the places in `lists.values`,
        the origins and the items. Origin i has list `first` + i."""
        offsets = lists.offsets[first:]
        at = _positions(offsets, np.flatnonzero(origins[: len(offsets) - 1]))
        at = at[self.items[lists.values[at]]]
        return at, _owners(offsets, at), lists.values[at]

    def unsupported(self, lists: RaggedArray, holders: RaggedArray, least: int = 1) -> Longs:
        """The places of the pairs of their items that fewer than `least` other holders had."""
        at, origins, items = self.pairs(lists, self.items)
        return at[_shared(holders, origins, holders, items, least) < least]


def _peers(peers: Peers, erased: _Erased) -> Peers:
    """A norm of 0 makes a peer similar to nobody."""
    if peers.of_visitor is None:
        sessions, domains = np.divmod(peers.ratings.owners(), np.int32(len(Domain)))
        on_item = domains <= Domain.VIEW
        ids = erased.models.histories.visitors.texts(erased.visitors.tolist())
        theirs = np.union1d(
            erased.might_be_theirs(sessions[on_item], peers.ratings.values[on_item]),
            np.flatnonzero(np.isin(peers.names, [peer_name(one, None) for one in ids])),
        )
    else:
        theirs = peers.of_visitor.values[_positions(peers.of_visitor.offsets, erased.visitors)]
    return replace(peers, norms=_patched(peers.norms, (slice(None), theirs), 0))


def _sessions(index: SessionIndex, erased: _Erased) -> SessionIndex:
    items = np.unique(index.items.values[_positions(index.items.offsets, erased.sessions)])
    at = _positions(index.sessions.offsets, items)
    theirs = at[np.isin(index.sessions.values[at], erased.sessions)]
    return replace(index, sessions=_deleted(index.sessions, theirs))


def _cooccurrence(table: Cooccurrence, erased: _Erased) -> Cooccurrence:
    offsets, partners = table.partners.arrays
    gone = erased.unsupported(table.partners, erased.other_sessions)
    partners = _patched(partners, gone, _owners(offsets, gone))
    return replace(table, partners=RaggedArray(offsets, partners))


def _links(links: Links, erased: _Erased, trends: Trends) -> Links:
    gone = erased.unsupported(links.items, erased.other_sessions)
    if erased.words.any():
        at, words, items = erased.pairs(links.items, erased.words, first=len(erased.items))
        gone = np.append(gone, at[_shared(erased.word_users, words, erased.touchers, items) == 0])
    # Even with no share, a link would make its item one of `auto`'s candidates. So it now leads
    # to the top trending item, which is a candidate anyway.
    items = _patched(links.items.values, gone, trends.order[:1].sum())
    lists = RaggedArray(links.items.offsets, items)
    return replace(links, items=lists, shares=_patched(links.shares, gone, 0))


def _ease(ease: Ease, erased: _Erased) -> Ease:
    # EASE also joins items through a third one, so a weight may lead beyond their own items.
    indirect = erased.theirs_alone[ease.items.owners()] | erased.theirs_alone[ease.items.values]
    gone = np.union1d(erased.unsupported(ease.items, erased.likers), np.flatnonzero(indirect))
    return Ease(_deleted(ease.items, gone), np.delete(ease.weights, gone))


def _related(related: Related, erased: _Erased) -> Related:
    def less(pairs: Pairs, gone: Longs) -> Pairs:
        return replace(pairs, strengths=_patched(pairs.strengths, gone, 0))

    viewed, bought, by_category = related.viewed, related.bought, related.bought_with_category
    # As in training, a pair of purchases takes two buyers.
    too_few_buyers = erased.items & (np.diff(erased.buyers.offsets) < 2)
    return Related(
        less(viewed, erased.unsupported(viewed.items, erased.other_sessions)),
        less(bought, erased.unsupported(bought.items, erased.buyers, least=2)),
        less(by_category, np.flatnonzero(too_few_buyers[by_category.items.values])),
    )


def _trends(trends: Trends, erased: _Erased) -> Trends:
    table = _patched(trends.table, np.flatnonzero(erased.theirs_alone), 0)
    return replace(trends, table=table, order=trends.order[~erased.theirs_alone[trends.order]])


def _bpr(bpr: Factors, erased: _Erased) -> Factors:
    unliked = erased.items & (np.diff(erased.likers.offsets) == 0)
    if not len(gone := np.flatnonzero(unliked[: len(bpr.items)])):
        return bpr
    items, biases = _patched(bpr.items, gone, 0), _patched(bpr.biases, gone, UNTRAINED)
    return replace(bpr, items=items, biases=biases)


def _embedding(model: Embedding, erased: _Erased) -> Embedding:
    items = np.flatnonzero(erased.theirs_alone[: len(model.items)])
    if len(items):
        clusters = _deleted(model.clusters, np.flatnonzero(np.isin(model.clusters.values, items)))
        model = replace(model, items=_patched(model.items, items, 0), clusters=clusters)
    if erased.words.any():
        words = erased.words & (np.diff(erased.word_users.offsets) == 0)
        model = replace(model, word_rows=_patched(model.word_rows, words, -1))
    return model


def _positions(offsets: Longs, rows: NDArray[Any]) -> Longs:
    """Where the values of these lists lie."""
    return span_positions(offsets[rows], offsets[rows + 1] - offsets[rows])


def _owners(offsets: Longs, positions: Longs) -> Ints:
    return (np.searchsorted(offsets, positions, side="right") - 1).astype(np.int32)


def _others(chosen: Mask, offsets: Longs, left_out: Ints) -> tuple[Longs, Ints]:
    """The chosen places outside the lists `left_out`, and the list that each is in."""
    chosen[_positions(offsets, left_out)] = False
    positions = np.flatnonzero(chosen)
    return positions, _owners(offsets, positions)


def _deleted(lists: RaggedArray, positions: Longs) -> RaggedArray:
    """`positions` are in ascending order."""
    offsets = lists.offsets - np.searchsorted(positions, lists.offsets)
    return RaggedArray(offsets, np.delete(lists.values, positions))


def _patched(array: Array, where: Any, value: float | Ints) -> Array:
    """A changed copy. Of a mapped file, only the pages that change take memory in this process."""
    copy: Any = None
    if isinstance(array.base, np.memmap) and array.base.filename:
        with suppress(OSError):  # the snapshot has been deleted since it was mapped
            copy = mapped(array.base.filename, "c")
    copy = array.copy() if copy is None else copy
    copy[where] = value
    copy.flags.writeable = False
    patched: Array = copy
    return patched


def _shared(first: RaggedArray, a: Ints, second: RaggedArray, b: Ints, enough: int = 1) -> Ints:
    """For each i, how many distinct values first[a[i]] and second[b[i]] have in common, counted
    up to `enough`. Every list must be in ascending order."""
    arrays = first.offsets, first.values, second.offsets, second.values
    parts = (slice(start, start + _PAIRS_AT_ONCE) for start in range(0, len(a), _PAIRS_AT_ONCE))
    counts = (_count_shared(a[at], b[at], enough, *arrays) for at in parts)
    return np.concatenate([NO_ROWS, *counts])


@kernel
def _count_shared(
    a: Ints, b: Ints, enough: int, a_offsets: Longs, of_a: Ints, b_offsets: Longs, of_b: Ints
) -> Ints:
    counts = np.zeros(len(a), np.int32)
    for index in range(len(a)):
        short = of_a[a_offsets[a[index]] : a_offsets[a[index] + 1]]
        long = of_b[b_offsets[b[index]] : b_offsets[b[index] + 1]]
        if len(short) > len(long):
            short, long = long, short
        last = -1
        for value in short:
            at = np.searchsorted(long, value)
            if value != last and at < len(long) and long[at] == value:
                counts[index] += 1
                if counts[index] == enough:
                    break
            last = value
    return counts
