"""Hot loops, compiled by numba from their annotations when their module is imported.

Compiling at import means that no request waits for it. A kernel keeps the interpreter's lock, so
two of them never run at once in one process.

The busiest loops view their rows as unsigned, which spares numba's check for a negative index.
"""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar, cast, get_args, get_origin, get_type_hints

import numba
import numpy as np
from numpy.typing import NDArray

from intently.core.fingerprint import fingerprint

Function = TypeVar("Function", bound=Callable[..., Any])


def _array(element: Any, dimensions: int = 1, *, readonly: bool = True) -> Any:
    # Read-only types take both mapped snapshot arrays and fresh ones.
    return numba.types.Array(element, dimensions, "C", readonly=readonly)


Bytes = Annotated[NDArray[np.uint8], _array(numba.uint8)]
ByteTable = Annotated[NDArray[np.int8], _array(numba.int8, 2)]
LevelTable = Annotated[NDArray[np.uint8], _array(numba.uint8, 2)]
ShortTable = Annotated[NDArray[np.int16], _array(numba.int16, 2)]
Mask = Annotated[NDArray[np.bool_], _array(numba.boolean)]
MaskTable = Annotated[NDArray[np.bool_], _array(numba.boolean, 2)]
Ints = Annotated[NDArray[np.int32], _array(numba.int32)]
Longs = Annotated[NDArray[np.int64], _array(numba.int64)]
LongTable = Annotated[NDArray[np.int64], _array(numba.int64, 2)]
Floats = Annotated[NDArray[np.float32], _array(numba.float32)]
FloatTable = Annotated[NDArray[np.float32], _array(numba.float32, 2)]
Doubles = Annotated[NDArray[np.float64], _array(numba.float64)]
DoubleTable = Annotated[NDArray[np.float64], _array(numba.float64, 2)]
WritableFloatTable = Annotated[NDArray[np.float32], _array(numba.float32, 2, readonly=False)]
WritableFloats = Annotated[NDArray[np.float32], _array(numba.float32, readonly=False)]
Scratch = Annotated[NDArray[np.float64], _array(numba.float64, readonly=False)]
# Arrays that belong together enter a kernel as one tuple.
Weighted = tuple[Ints, Doubles]  # rows, and a weight or a score for each
Ragged = tuple[Longs, Ints]  # list i is values[offsets[i]:offsets[i + 1]]
MutableRagged = tuple[Longs, Longs, Ints]  # list i is values[starts[i]:ends[i]]

NO_ROWS = np.empty(0, np.int32)
NO_SCORES = np.empty(0, np.float64)

_SCALARS = {int: numba.int64, float: numba.float64, bool: numba.boolean}
_scratch = np.zeros(0)


def _numba_type(hint: Any) -> Any:
    if get_origin(hint) is tuple:
        return numba.types.Tuple([_numba_type(part) for part in get_args(hint)])
    return _SCALARS.get(hint) or hint.__metadata__[0]


def compiles_here(name: str) -> bool:
    """Replaced in the processes that share the first start's work; see `intently/compiling.py`."""
    return True


def is_first_start() -> bool:
    """Whether numba has a cache for this installation, and has yet to fill it."""
    probe: Any = kernel(_probe)
    return bool(probe.stats.cache_path and probe.stats.cache_misses)


def _probe(number: int) -> int:
    return number


def kernel(function: Function, **options: bool) -> Function:
    options["no_cfunc_wrapper"] = True  # no kernel is passed as a value
    if not compiles_here(f"{function.__module__}.{function.__name__}"):
        return cast(Function, numba.njit(**options)(function))
    hints = get_type_hints(function, include_extras=True)
    del hints["return"]
    signature = tuple(map(_numba_type, hints.values()))
    function.__qualname__ += f"_{fingerprint(function)}"  # numba names its cache files by this
    try:
        compiled = numba.njit(signature, cache=True, **options)(function)
    except RuntimeError:  # no folder is writable for the cache, as in a hardened container
        compiled = numba.njit(signature, **options)(function)
    return cast(Function, compiled)


def summing_kernel(function: Function) -> Function:
    """A kernel whose sums may be taken in any order, so that they use vector instructions."""
    return kernel(function, fastmath=True)


def long_kernel(function: Function) -> Function:
    """A kernel that lets other threads run meanwhile, and so must not use `scratch`."""
    return kernel(function, nogil=True)


def step(function: Function) -> Function:
    """A part of a kernel, compiled with its caller."""
    return cast(Function, numba.njit(no_cfunc_wrapper=True)(function))


def inlined(function: Function) -> Function:
    """A step for a busy loop, where a call would spend more on counting references than on work."""
    return cast(Function, numba.njit(inline="always")(function))


def scratch(size: int) -> Scratch:
    """Zeros to count in. A kernel zeroes what it wrote, so `size` costs a call nothing."""
    global _scratch
    if len(_scratch) < size:
        _scratch = np.zeros(size + size // 4)
    return _scratch
