"""User-based collaborative filtering over several rating domains (Zanker and Jessenitschnig).

A user is one visit: the peers are training sessions, and the live user is the current session.
"""

from collections.abc import Mapping

import numpy as np

from intently.core.events import Kind
from intently.core.kernels import (
    Doubles,
    DoubleTable,
    Ints,
    Longs,
    LongTable,
    Scratch,
    kernel,
    scratch,
)
from intently.core.profile.sessions import CURRENT
from intently.core.snapshot.models import DOMAIN_OF, KIND, THING, Domain, Peers, peer_name
from intently.core.strategies.options import DomainName
from intently.core.strategies.reasons import Reason
from intently.core.strategies.scores import RequestContext, Sparse

NOBODY = -1
_DOMAINS = len(Domain)
_NUMBERS = {domain.name.lower(): domain.value for domain in Domain}
_DOMAIN_OF_KIND = np.array([DOMAIN_OF.get(kind, -1) for kind in Kind], np.int64)


class Visit:
    """The live user's ratings."""

    def __init__(self, request: RequestContext) -> None:
        self._request = request
        self._domains, self._things = _ratings(request.profile.events, request.profile.ages)
        self._rated = set(self._domains.tolist())

    def has(self, domain: DomainName) -> bool:
        return _NUMBERS[domain] in self._rated

    @property
    def is_empty(self) -> bool:
        return not len(self._domains)

    def scores(self, weights: Mapping[DomainName, float]) -> Sparse:
        """Equations 2 and 6: rec(i) = Σ sim(u, v) over the neighbours v that have i, / |N|."""
        models, options = self._request.models, self._request.options
        if (peers := models.peers) is None:
            return Sparse()
        left_out = NOBODY
        if peer := options.without_peer:
            named = np.flatnonzero(peers.names == peer_name(peer.visitor_id, peer.session_id))
            left_out = int(named[0]) if len(named) else NOBODY
        if self.is_empty:
            neighbours, similarities = self._stored(peers, left_out)
        else:
            neighbours, similarities = nearest(
                peers, self._domains, self._things, weight_array(weights), options.k, left_out
            )
        d_rec = _NUMBERS[options.d_rec or ("view" if models.has_views else "buy")]
        lists, zeros = peers.ratings, scratch(len(models.popularity))
        votes = _votes(neighbours, similarities, d_rec, lists.offsets, lists.values, zeros)
        return Sparse(*votes, lambda _: Reason("similar_visits"))

    def _stored(self, peers: Peers, left_out: int) -> tuple[Ints, Doubles]:
        """A returning buyer's neighbourhood, from their last buying visit."""
        if (stored := self._request.models.neighbourhoods) is not None:
            for visitor in self._request.profile.visitors:
                start, end = stored.peers.offsets[visitor : visitor + 2]
                if start < end:
                    theirs = stored.peers[visitor]
                    erased = peers.norms[0, theirs] == 0
                    kept = start + np.flatnonzero((theirs != left_out) & ~erased)
                    kept = kept[: self._request.options.k]
                    return stored.peers.values[kept], stored.similarities[kept]
        return np.empty(0, np.int32), np.empty(0)


def weight_array(weights: Mapping[DomainName, float]) -> Doubles:
    array = np.zeros(_DOMAINS)
    for name, weight in weights.items():
        array[_NUMBERS[name]] = weight
    return array


def nearest(
    peers: Peers, domains: Longs, things: Longs, weights: Doubles, k: int, left_out: int
) -> tuple[Ints, Doubles]:
    """The k most similar peers to a set of ratings; of equally similar ones, the later.

    Equations 1 and 4: sim(u, v) = Σ_d w_d · |u_d ∩ v_d| / sqrt(|u_d| · |v_d|).
    """
    index = peers.domain_starts, peers.raters.offsets, peers.raters.values, peers.norms
    return _nearest(domains, things, weights, k, left_out, *index, scratch(len(peers.names)))


@kernel
def _ratings(events: LongTable, ages: Longs) -> tuple[Longs, Longs]:
    domains, things = np.empty(len(events), np.int64), np.empty(len(events), np.int64)
    count = 0
    seen = {(-1, -1)}
    for index in range(len(events)):
        domain, thing = _DOMAIN_OF_KIND[events[index, KIND]], events[index, THING]
        if ages[index] == CURRENT and domain >= 0 and (domain, thing) not in seen:
            seen.add((domain, thing))
            domains[count], things[count] = domain, thing
            count += 1
    return domains[:count], things[:count]


@kernel
def _nearest(
    domains: Longs,
    things: Longs,
    weights: Doubles,
    k: int,
    left_out: int,
    domain_starts: Longs,
    offsets: Longs,
    raters: Ints,
    norms: DoubleTable,
    similarity: Scratch,
) -> tuple[Ints, Doubles]:
    sizes = np.bincount(domains, minlength=_DOMAINS)
    ratings = domain_starts[domains] + things
    usable = (things >= 0) & (ratings < domain_starts[domains + 1]) & (weights[domains] > 0)
    domains, ratings = domains[usable], ratings[usable]
    found = np.empty((offsets[ratings + 1] - offsets[ratings]).sum(), np.int32)
    count = 0
    for index, rating in enumerate(ratings):
        domain = domains[index]
        share = weights[domain] / np.sqrt(sizes[domain])
        for peer in raters[offsets[rating] : offsets[rating + 1]]:
            if not similarity[peer]:
                found[count] = peer
                count += 1
            similarity[peer] += share * norms[domain, peer]

    peers, values, keys = np.empty(k, np.int32), np.empty(k), np.empty(k)
    kept = 0
    for peer in found[:count]:
        value, key = similarity[peer], np.rint(similarity[peer] * 1e9)
        similarity[peer] = 0
        if peer == left_out or key <= 0:
            continue
        if kept == k and (key, peer) < (keys[k - 1], peers[k - 1]):
            continue
        kept = min(kept + 1, k)
        at = kept - 1
        while at and (key, peer) > (keys[at - 1], peers[at - 1]):
            peers[at], values[at], keys[at] = peers[at - 1], values[at - 1], keys[at - 1]
            at -= 1
        peers[at], values[at], keys[at] = peer, value, key
    return peers[:kept], values[:kept]


@kernel
def _votes(
    neighbours: Ints, similarities: Doubles, d_rec: int, offsets: Longs, things: Ints, sums: Scratch
) -> tuple[Ints, Doubles]:
    starts, ends, most = offsets[d_rec::_DOMAINS], offsets[d_rec + 1 :: _DOMAINS], 0
    for peer in neighbours:
        most += ends[peer] - starts[peer]
    rows, count = np.empty(most + 1, np.int32), 0
    for index, peer in enumerate(neighbours):
        for position in range(starts[peer], ends[peer]):
            rows[count] = item = things[position]
            count += sums[item] == 0
            sums[item] += similarities[index]
    scores = np.empty(count)
    for index in range(count):
        scores[index], sums[rows[index]] = sums[rows[index]] / len(neighbours), 0
    return rows[:count], scores
