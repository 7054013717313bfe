"""Reasons that claim something about other people or about two items, and the proof they need.

Each function gives None where the proof is lacking, so that the caller gives a plainer reason.
"""

import weakref
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from intently.core.catalog.live import LiveCatalog
from intently.core.catalog.text.index import text_index
from intently.core.catalog.text.names import (
    Name,
    are_alike,
    is_everywhere,
    name_of,
    remembered,
    terms_by_attribute,
    value_of,
)
from intently.core.catalog.text.qualifiers import only_qualifies
from intently.core.kernels import (
    NO_ROWS,
    NO_SCORES,
    Bytes,
    Doubles,
    Floats,
    Ints,
    Ragged,
    Scratch,
    Weighted,
    kernel,
    scratch,
)
from intently.core.searching import place_in
from intently.core.snapshot.models import Models, SessionIndex
from intently.core.strategies.reasons import Reason
from intently.core.vocabulary import UNKNOWN

SEVERAL = 3  # visitors
# Beyond chance is half as often again, and this many standard deviations more.
_LEAST_LIFT, _LEAST_DEVIATIONS = 1.5, 1.5
_COMPARED = 4  # of the visitor's items, those whose text is nearest
_SHOWN = "brand", "category"
# Each item's sessions, each session's items and their strengths, each item's rarity, and each
# session's visitor.
_Arrays = tuple[Ragged, Ragged, Bytes, Floats, Ints]
_MOST_PROOFS, _NO_PROOFS = 50_000, (NO_ROWS, NO_SCORES)


class _Sessions(NamedTuple):
    arrays: _Arrays
    items: int
    # By row and `chosen`. They hold for every visitor, and cost most for the items listed most.
    proofs: dict[tuple[int, bool], Weighted]


_by_index: dict[int, _Sessions] = {}


def resemblance(catalog: LiveCatalog, row: int, items: Ints) -> Reason | None:
    """What a shopper can see that `row` shares with one of `items`: its category, what it is
    called or, failing those, its brand. A colour is not enough, nor is what the whole shop has."""
    best, most = None, -1
    name, values = _looks(catalog, row)
    for item in text_index(catalog).closest(row, items, _COMPARED).tolist():
        other_name, other_values = _looks(catalog, item)
        shared = tuple([one for one in _SHOWN if not values[one].isdisjoint(other_values[one])])
        named_alike, same_category = are_alike(name, other_name), "category" in shared
        if (shared or named_alike) and (worth := 2 * named_alike + same_category) > most:
            by_title = named_alike and not same_category
            best = (
                Reason("similar_title", item) if by_title else Reason("same_features", item, shared)
            )
            if (most := worth) == 3:
                break
    return best


@remembered
def _looks(catalog: LiveCatalog, row: int) -> tuple[Name, dict[str, set[int]]]:
    """The item's name, and its telling values of the features that a reason may name."""
    terms = terms_by_attribute(catalog, row)
    values = {name: {term for term in terms(name) if _tells(catalog, term)} for name in _SHOWN}
    return name_of(catalog, row), values


def same_features(
    catalog: LiveCatalog, row: int, items: Ints, features: Sequence[str]
) -> Reason | None:
    """The first of `items` that share most of these features with `row`, and which those are.
    A value that the whole shop has does not count."""
    attributes = {catalog.compared_attribute(name): name for name in features}
    own = {
        term: attributes[attribute]
        for term in catalog.item_terms.get(row).tolist()
        if (attribute := int(catalog.term_attributes[term])) in attributes
        and catalog.compared[term]
        and not is_everywhere(catalog, term)
    }
    best = None
    for item in items[items != row].tolist() if own else ():
        names = {own.get(term) for term in catalog.item_terms.get(item).tolist()}
        shared = tuple(name for name in features if name in names)
        if len(shared) > len(best.details if best else ()):
            best = Reason("same_features", item, shared)
    return best


def shared_features(
    catalog: LiveCatalog, row: int, item: int, features: Sequence[str]
) -> tuple[str, ...]:
    """Those of the features in which two items have a telling value in common."""
    attributes = {int(catalog.term_attributes[one]) for one in telling_terms(catalog, row, item)}
    return tuple(name for name in features if catalog.attributes.row(name) in attributes)


def telling_terms(catalog: LiveCatalog, row: int, item: int) -> list[int]:
    """The values that two items share, less those like "Sale" or "Red" and the whole shop's."""
    common = set(catalog.item_terms.get(row).tolist()) & set(catalog.item_terms.get(item).tolist())
    return [term for term in common if _tells(catalog, term)]


@remembered
def _tells(catalog: LiveCatalog, term: int) -> bool:
    weights = text_index(catalog).terms.weights
    return bool(term < len(weights) and weights[term]) and not (
        is_everywhere(catalog, term) or only_qualifies(value_of(catalog, term))
    )


def goes_with(models: Models, row: int, interests: Weighted) -> Reason | None:
    """The item of `interests` that several visitors' sessions held with `row`, beyond chance."""
    return _best("goes_with", models, row, interests, chosen=False)


def bought_after(models: Models, row: int, interests: Weighted) -> Reason | None:
    """The item of `interests` in whose sessions several visitors carted or bought `row`."""
    return _best("bought_after", models, row, interests, chosen=True)


def met_more_than_once(models: Models, one: int, other: int) -> bool:
    """Whether the sessions of more than one visitor held both items."""
    # The index has only an item's latest sessions, which reach further back for the rarer item.
    ways = (meetings(models, a, np.array([b], np.int32)) for a, b in ((one, other), (other, one)))
    return any(visitors[0] > 1 for _, _, visitors in ways)


def _best(code: str, models: Models, row: int, interests: Weighted, chosen: bool) -> Reason | None:
    if (sessions := _sessions_of(models, row)) is None:
        return None
    if (proofs := sessions.proofs.get((row, chosen))) is None:
        if len(sessions.proofs) >= _MOST_PROOFS:
            sessions.proofs.clear()
        proofs = _proofs(row, chosen, sessions.arrays, scratch(sessions.items))
        proofs = sessions.proofs[row, chosen] = proofs if len(proofs[0]) else _NO_PROOFS
    item = UNKNOWN if proofs is _NO_PROOFS else _best_proven(*proofs, *interests)
    return None if item == UNKNOWN else Reason(code, item)


def meetings(
    models: Models, row: int, items: Ints, *, chosen: bool = False
) -> tuple[Doubles, Doubles, Doubles]:
    """For each of the distinct `items`: how many of `row`'s latest sessions held it, how many would
    by chance, and how many visitors those were, counted up to SEVERAL. With `chosen`, only the
    sessions that carted or bought `row` count."""
    if (sessions := _sessions_of(models, row)) is None:
        return np.zeros(len(items)), np.zeros(len(items)), np.zeros(len(items))
    return _meetings((row, items, chosen), sessions.arrays, scratch(sessions.items))


def prepare_evidence(models: Models) -> None:
    """This sorts all sessions, which the first reason would otherwise wait for."""
    _sessions_of(models, 0)


def _sessions_of(models: Models, row: int) -> _Sessions | None:
    """Worked out once for a snapshot. None if no session can hold the row."""
    index = models.sessions
    if index is None or row >= len(index.rarity):
        return None
    if (found := _by_index.get(id(index))) is None:
        lists = index.sessions.arrays, index.items.arrays
        arrays = *lists, index.strengths, index.rarity, _visitors_of(index)
        found = _by_index[id(index)] = _Sessions(arrays, len(index.rarity), {})
        weakref.finalize(index, _by_index.pop, id(index), None)
    return found


def _visitors_of(index: SessionIndex) -> Ints:
    """Each session's visitor; empty if the snapshot does not say."""
    if (lists := index.of_visitor) is None:
        return NO_ROWS
    owners, visitors = lists.owners(), np.zeros(len(index.items), np.int32)
    # A session with a login has two. The one with more sessions is written last, and stays.
    order = np.argsort(np.diff(lists.offsets)[owners], kind="stable")
    visitors[lists.values[order]] = owners[order]
    return visitors


@kernel
def _meetings(
    asked: tuple[int, Ints, bool], arrays: _Arrays, places: Scratch
) -> tuple[Doubles, Doubles, Doubles]:
    (starts, with_item), (offsets, held), strengths, rarity, visitor_of = arrays
    row, items, chosen = asked
    sessions = with_item[starts[row] : starts[row + 1]]
    together, by_chance, visitors = np.zeros(len(items)), np.zeros(len(items)), np.zeros(len(items))
    who = np.full((len(items), SEVERAL), -1)
    for index, item in enumerate(items):
        if item < len(rarity) and item != row:
            places[item] = index + 1
    others = 0
    for session in sessions:
        start, end = offsets[session], offsets[session + 1]
        if chosen and strengths[start + place_in(held[start:end], row)] <= 1:
            continue
        others += end - start - 1
        visitor = visitor_of[session] if len(visitor_of) else session
        for item in held[start:end]:
            if places[item]:
                index = int(places[item]) - 1
                together[index] += 1
                if visitors[index] < SEVERAL and visitor not in who[index]:
                    who[index, int(visitors[index])] = visitor
                    visitors[index] += 1
    # Long sessions hold any item more often, so chance is reckoned for each place in a session.
    count = len(offsets) - 1
    all_others = max(len(held) - (count / np.expm1(rarity[row]) - 1), 1.0)
    for index, item in enumerate(items):
        if item < len(rarity):
            places[item] = 0
            by_chance[index] = others * max(count / np.expm1(rarity[item]) - 1, 0.0) / all_others
    return together, by_chance, visitors


@kernel
def _proofs(row: int, chosen: bool, arrays: _Arrays, marks: Scratch) -> Weighted:
    """The items that are proven to go with the row, and how strong each proof is."""
    (starts, with_item), (offsets, held), _, _, _ = arrays
    sessions, size, count = with_item[starts[row] : starts[row + 1]], 0, 0
    for session in sessions:
        size += offsets[session + 1] - offsets[session]
    met = np.empty(size + 1, np.int32)
    for session in sessions:
        for item in held[offsets[session] : offsets[session + 1]]:
            met[count], marks[item] = item, marks[item] + 1
            count += marks[item] == SEVERAL
    for session in sessions:
        for item in held[offsets[session] : offsets[session + 1]]:
            marks[item] = 0
    together, by_chance, visitors = _meetings((row, met[:count], chosen), arrays, marks)
    proofs, kept = np.empty(count), 0
    for at in range(count):
        times, expected = together[at], by_chance[at]
        margin = max((_LEAST_LIFT - 1) * expected, _LEAST_DEVIATIONS * np.sqrt(expected))
        met[kept] = met[at]
        proofs[kept] = times**2 / (times + expected + 1) if chosen else times - expected
        kept += visitors[at] >= SEVERAL and (chosen or times >= expected + margin)
    return met[:kept].copy(), proofs[:kept].copy()


@kernel
def _best_proven(proven: Ints, proofs: Doubles, items: Ints, weights: Doubles) -> int:
    """The item whose proof, times its weight, is the strongest; UNKNOWN if none has any."""
    best, most = UNKNOWN, 0.0
    for index, item in enumerate(items):
        for at in range(len(proven)):
            if proven[at] == item and proofs[at] * weights[index] > most:
                best, most = item, proofs[at] * weights[index]
    return best
