"""The highest few of each row of a table."""

import numpy as np

from intently.core.kernels import FloatTable, Ints, kernel


def best_columns(table: FloatTable, k: int) -> Ints:
    """[row, k]: the columns of each row's k highest values, best first; of equals, the earlier."""
    if not k:
        return np.empty((len(table), 0), np.int32)
    return _best(np.ascontiguousarray(table), k).reshape(len(table), k)


@kernel
def _best(table: FloatTable, k: int) -> Ints:
    # Few values beat the k-th so far, so this is several times quicker than a partition.
    columns, values = np.empty((len(table), k), np.int32), np.empty(k, np.float32)
    for row in range(len(table)):
        kept, least = 0, np.float32(0)
        for column in range(table.shape[1]):
            value = table[row, column]
            if value > least or kept < k:
                kept = min(kept + 1, k)
                at = kept - 1
                while at and value > values[at - 1]:
                    columns[row, at], values[at] = columns[row, at - 1], values[at - 1]
                    at -= 1
                columns[row, at], values[at] = column, value
                least = values[kept - 1]
    return columns.ravel()
