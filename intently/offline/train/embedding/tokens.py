"""A token's vector is its own row of a table plus the rows of its terms, at unit length."""

import numpy as np

from intently.core.kernels import (
    Floats,
    FloatTable,
    Ints,
    Ragged,
    WritableFloats,
    WritableFloatTable,
    inlined,
    summing_kernel,
)
from intently.core.ragged import RaggedArray

_CONTENT_WEIGHT = 3.0  # of all an item's terms, against its id
_INITIAL_LENGTH = 0.1


class Tokens:
    def __init__(self, terms: RaggedArray, dimensions: int, random: np.random.Generator) -> None:
        """`terms` has a list for each token, with the terms numbered from 0."""
        self._terms = terms.offsets, terms.values + np.int32(len(terms))
        rows = len(terms) + int(terms.values.max(initial=-1)) + 1
        self.table = random.standard_normal((rows, dimensions), np.float32)
        self.table *= _INITIAL_LENGTH / dimensions**0.5
        self._squares = np.full(rows, 1e-6, np.float32)

    def vectors(self, tokens: Ints) -> tuple[FloatTable, Floats]:
        """[token, dimension], and each one's length before it was scaled to 1."""
        return _compose(tokens, self._terms, self.table)

    def descend(self, tokens: Ints, gradients: FloatTable, rate: float) -> None:
        """One step of AdaGrad, with one sum of squares a row. `gradients` are [token, dimension],
        by the vectors before their scaling."""
        _descend(tokens, gradients, rate, self._terms, self.table, self._squares)


@inlined
def _add(target: WritableFloatTable, at: int, weight: float, source: FloatTable, row: int) -> None:
    for dimension in range(target.shape[1]):
        target[at, dimension] += np.float32(weight) * source[row, dimension]


@inlined
def _square(table: FloatTable, row: int) -> float:
    square = np.float32(1e-12)
    for dimension in range(table.shape[1]):
        square += table[row, dimension] * table[row, dimension]
    return float(square)


@summing_kernel
def _compose(tokens: Ints, terms: Ragged, table: FloatTable) -> tuple[FloatTable, Floats]:
    offsets, rows = terms
    vectors = np.zeros((len(tokens), table.shape[1]), np.float32)
    lengths = np.empty(len(tokens), np.float32)
    for index, token in enumerate(tokens):
        start, end = offsets[token], offsets[token + 1]
        _add(vectors, index, 1.0, table, token)
        for position in range(start, end):
            _add(vectors, index, _CONTENT_WEIGHT / np.sqrt(end - start), table, rows[position])
        lengths[index] = length = np.float32(np.sqrt(_square(vectors, index)))
        for dimension in range(table.shape[1]):
            vectors[index, dimension] /= length
    return vectors, lengths


@summing_kernel
def _descend(
    tokens: Ints,
    gradients: FloatTable,
    rate: float,
    terms: Ragged,
    table: WritableFloatTable,
    squares: WritableFloats,
) -> None:
    (offsets, rows), most = terms, len(tokens)
    for token in tokens:
        most += offsets[token + 1] - offsets[token]
    sums = np.empty((min(most, len(table)), table.shape[1]), np.float32)
    slots, touched, count = np.zeros(len(table), np.int32), np.empty(most, np.int32), 0
    for index, token in enumerate(tokens):
        start, end = offsets[token], offsets[token + 1]
        for position in range(start - 1, end):
            row = token if position < start else rows[position]
            if not slots[row]:
                touched[count], sums[count] = row, 0
                slots[row] = count = count + 1
            weight = 1.0 if position < start else _CONTENT_WEIGHT / np.sqrt(end - start)
            _add(sums, slots[row] - 1, weight, gradients, index)
    for slot, row in enumerate(touched[:count]):
        squares[row] += _square(sums, slot) / table.shape[1]
        _add(table, row, -rate / np.sqrt(squares[row]), sums, slot)
