"""Maps a snapshot's array from its file, in any thread."""

from threading import Lock
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

# numpy reads a file's header with `ast`, whose count of depth Python 3.11.7 shares between threads.
# So two reads at once may end in a SystemError.
_ONE_AT_A_TIME = Lock()


def mapped(path: str, mode: Literal["r", "c"] = "r") -> NDArray[Any]:
    """Read-only, or with "c" a copy of each page that is written to."""
    with _ONE_AT_A_TIME:
        return np.asarray(np.load(path, mmap_mode=mode, allow_pickle=False))
