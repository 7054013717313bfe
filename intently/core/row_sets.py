"""Rows as sets, through a hash table. numpy's functions for this sort, which costs a request more
than scoring the rows does."""

import numpy as np

from intently.core.kernels import Ints, Mask, inlined, kernel, step

ABSENT = -1
_GOLDEN = np.uint32(0x9E3779B1)


def among(rows: Ints, others: Ints) -> Mask:
    """For each row, whether `others` has it."""
    return places_in(rows, others) > ABSENT


@step
def _empty_table(size: int) -> Ints:
    """Mostly empty even when filled, so that few lookups go past their first slot."""
    slots = 16
    while slots < 4 * size:
        slots *= 2
    return np.full(slots, ABSENT, np.int32)


@inlined
def _slot(table: Ints, rows: Ints, row: np.int32) -> int:
    """The one that has the row's place in `rows`, or else the empty one where that belongs."""
    slot = int(np.int64(np.uint32(np.uint32(row) * _GOLDEN)) * len(table) >> 32)
    while table[slot] != ABSENT and rows[table[slot]] != row:
        slot = (slot + 1) & (len(table) - 1)
    return slot


@kernel
def places_in(rows: Ints, others: Ints) -> Ints:
    """For each row, its first place in `others`, or ABSENT."""
    table, places = _empty_table(len(others)), np.empty(len(rows), np.int32)
    for place in range(len(others) - 1, -1, -1):
        table[_slot(table, others, others[place])] = place
    for index, row in enumerate(rows):
        places[index] = table[_slot(table, others, row)]
    return places


@kernel
def union(rows: Ints, more: Ints) -> Ints:
    """Each row once, in the order given. Negative ones, which stand for no row, are left out."""
    size, count = len(rows) + len(more), 0
    table, found = _empty_table(size), np.empty(size, np.int32)
    for part in (rows, more):
        for row in part:
            slot = _slot(table, found, row)
            if row >= 0 and table[slot] == ABSENT:
                table[slot], found[count] = count, row
                count += 1
    return found[:count]
