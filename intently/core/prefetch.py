"""Asking for memory ahead of its use, in a kernel.

A large snapshot does not fit the processor's caches. A loop that reads a little at each of many
places waits for each in turn, unless it has asked for them all first.
"""

from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from intently.core.kernels import Ints, Longs, step


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """`prefetch(array, index)`, where a table counts as flat. An index past the end is harmless."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        place = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [place.type, *[cgutils.int32_t] * 3])
        function = builder.module.declare_intrinsic("llvm.prefetch", [place.type], kind)
        to_read, to_keep, is_data = map(cgutils.int32_t, (0, 3, 1))
        builder.call(function, [place, to_read, to_keep, is_data])

    return numba.void(array, numba.int64), emit


@step
def prefetch_lists(rows: Ints, starts: Longs, values: Any) -> None:
    """The first two cache lines of these rows' lists, of four-byte values."""
    for row in rows:
        prefetch(starts, row)
    for row in rows:
        if row < len(starts):
            prefetch(values, starts[row])
            prefetch(values, starts[row] + 16)
