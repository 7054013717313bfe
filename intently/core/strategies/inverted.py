"""Kernels that find the rows with some feature values through the catalog's inverted index.

Each serves the method of its name in `FeatureValues`.
"""

import numpy as np

from intently.core.kernels import Doubles, Ints, Mask, Ragged, Scratch, Weighted, kernel


@kernel
def with_matches(
    bounds: tuple[int, int],
    values: tuple[Ints, Ints, int, Mask],
    lists: Ragged,
    wanted: Mask,
    outdated: Ints,
    zeros: Scratch,
) -> Weighted:
    """A row that misses at most k features has one of any k + 1. So only the features with the
    fewest holders bring rows, and the others add to those."""
    (least, most), (offsets, term_items) = bounds, lists
    terms, features, feature_count, their_terms = values
    marks = zeros.view(np.uint16)  # for each row, one bit for each feature
    holders = np.zeros(feature_count, np.int64)
    for index, term in enumerate(terms):
        if term < len(offsets) - 1:
            holders[features[index]] += offsets[term + 1] - offsets[term]
    order, bringing = np.argsort(holders, kind="mergesort"), feature_count - least + 1
    rows, count = np.empty(holders[order[:bringing]].sum() + 1, np.int32), 0
    for place, feature in enumerate(order):
        bit = np.uint16(1 << feature)
        for index, term in enumerate(terms):
            if features[index] != feature or term >= len(offsets) - 1:
                continue
            if term < len(their_terms) and not their_terms[term]:
                continue
            held = term_items[offsets[term] : offsets[term + 1]].view(np.uint32)
            if place < bringing:
                for row in held:
                    if wanted[row]:
                        rows[count] = row
                        count += marks[row] == 0
                        marks[row] |= bit
            else:
                for row in held:
                    if marks[row]:
                        marks[row] |= bit
    for row in outdated:
        marks[row] = 0
    kept, matches = 0, np.empty(count)
    for row in rows[:count]:
        bits, found, marks[row] = int(np.int64(marks[row])), 0, 0
        for feature in range(feature_count):
            found += bits >> feature & 1
        rows[kept], matches[kept] = row, found
        kept += least <= found <= most
    return rows[:kept], matches[:kept]


@kernel
def with_any(terms: Ints, lists: Ragged, wanted: Mask, others: Ints) -> Mask:
    (offsets, term_items), found = lists, np.zeros(len(wanted), np.bool_)
    for term in terms:
        if term < len(offsets) - 1:
            for row in term_items[offsets[term] : offsets[term + 1]].view(np.uint32):
                found[row] = wanted[row]
    for row in others:
        found[row] = False
    return found


@kernel
def leading(
    count: int,
    values: tuple[Ints, Ints, int, int],
    weights: Doubles,
    lists: Ragged,
    outdated: Ints,
    zeros: Scratch,
) -> Weighted:
    """A term's holders are in order, so those below `count` are read without the rest."""
    (terms, features, feature_count, holders), (offsets, term_items) = values, lists
    rows, found = np.empty(min(count, holders) + 1, np.int32), 0
    sums, best = zeros[:count], zeros[count:]
    for turn in range(2 * feature_count):  # a feature's best weights are found, and then added
        for index, term in enumerate(terms):
            if features[index] != turn // 2 or term >= len(offsets) - 1:
                continue
            for row in term_items[offsets[term] : offsets[term + 1]].view(np.uint32):
                if row >= count:
                    break
                if turn % 2 == 0:
                    best[row] = max(best[row], weights[index])
                elif best[row]:
                    rows[found] = row
                    found += sums[row] == 0
                    sums[row], best[row] = sums[row] + best[row], 0
    for row in outdated:
        sums[row] = 0
    theirs, kept = np.empty(found), 0
    for row in rows[:found]:
        rows[kept], theirs[kept], sums[row] = row, sums[row], 0
        kept += theirs[kept] > 0
    return rows[:kept], theirs[:kept]
