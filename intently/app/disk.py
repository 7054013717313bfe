"""Why a file could not be written."""

import errno
import os

FULL = "The disk is full: make room in the data folder."
_FULL_TEXTS = [os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT), " requested and "]


def cause(error: Exception) -> str:
    """By its text, since neither polars nor numpy ("N requested and M written") sets errno."""
    if any(text in str(error) for text in _FULL_TEXTS):
        return FULL
    return f"{getattr(error, 'strerror', None) or error}."
