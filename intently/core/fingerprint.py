"""A digest of all that numba compiles into a kernel.

numba compiles a cached kernel again only if the kernel's own file has changed. Without this, an
upgrade in place would keep the old steps and constants of other files in it.
"""

from collections.abc import Callable, Iterator
from enum import EnumType
from hashlib import blake2b
from types import CodeType, ModuleType
from typing import Any

import numpy as np

_CONSTANTS = (int, float, str, tuple, np.generic, np.ndarray)


def fingerprint(function: Callable[..., Any]) -> str:
    return blake2b(repr(list(_compiled_into(function))).encode(), digest_size=6).hexdigest()


def _compiled_into(function: Callable[..., Any]) -> Iterator[object]:
    names: list[str] = []
    for code in _with_nested(function.__code__):
        yield code.co_code, [one for one in code.co_consts if not isinstance(one, CodeType)]
        names += code.co_names
    yield names
    used = [function.__globals__.get(name) for name in dict.fromkeys(names)]
    for module in [one for one in used if isinstance(one, ModuleType)]:
        used += map(vars(module).get, names)
    for value in used:
        if called := getattr(value, "py_func", None):
            yield from _compiled_into(called)
        elif isinstance(value, EnumType):
            yield list(value)
        elif isinstance(value, _CONSTANTS):
            yield value


def _with_nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for one in code.co_consts:
        if isinstance(one, CodeType):
            yield from _with_nested(one)
