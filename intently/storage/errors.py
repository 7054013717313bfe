"""How a place for state can fail. The messages hold no address, password or id."""

import errno
import os

from intently.core.errors import UserError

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

FOLDER_GONE = "The data folder was deleted or replaced. Restore it, and restart."


class StorageUnavailable(UserError):
    """The database or the objects did not answer, or refused. The same call may work later."""


class OtherShop(UserError):
    """The live store or the objects belong to a shop with another database."""


class Conflict(UserError):
    """A change that is sound in itself, but clashes with what is stored."""


def cause(error: BaseException) -> str:
    """Why a file in the data folder could not be used."""
    known = (message for text, message in _CAUSES.items() if text in str(error))
    return next(known, f"{getattr(error, 'strerror', None) or error}.")
