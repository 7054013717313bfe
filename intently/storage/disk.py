"""Why a file in the data folder could not be used."""

import errno
import os

_FULL = "The disk is full: make room in the data folder."
_DAMAGED = "A database in the data folder is damaged: restore it from a backup."
# By text, since polars, numpy and SQLite set no errno.
_CAUSES = {
    os.strerror(errno.ENOSPC): _FULL,
    os.strerror(errno.EDQUOT): _FULL,
    " requested and ": _FULL,  # numpy: "N requested and M written"
    "database or disk is full": _FULL,
    "disk I/O error": "The disk is full or failing: a database cannot be written.",
    "file is not a database": _DAMAGED,
    "database disk image is malformed": _DAMAGED,
}


def cause(error: Exception) -> str:
    known = (message for text, message in _CAUSES.items() if text in str(error))
    return next(known, f"{getattr(error, 'strerror', None) or error}.")
