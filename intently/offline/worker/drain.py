"""The chore that empties the store's streams into the archive."""

from intently.offline.archive.draining import drain as run

__all__ = ["run"]
