"""The archive's table of contents. A file that it does not list is no part of the archive."""

from pydantic import BaseModel, Field

from intently.core.erasures import Erasures
from intently.core.fields import DAY
from intently.storage.database.state import Document

FOLDER = "archive"  # of the objects; also the writer's lease
READERS = "reading"  # the leases of those who may still need a retired file
# How long a retired file waits for them. Short enough that erased events are gone within a day,
# even under a reader that hangs.
RETIRED_FOR = DAY // 2


class Import(BaseModel):
    """The events that one file brought."""

    id: int
    source: str
    imported_at: int
    # Equal for files that hold the same events.
    fingerprint: str
    events: int
    first_time: int
    last_time: int
    # Each file's name and its count of events. `files` hold the events that no earlier import has.
    # `spares` hold the rest, and are read only when an earlier import is undone.
    files: dict[str, int] = {}
    spares: dict[str, int] = {}

    @property
    def added(self) -> int:
        return sum(self.files.values())


class Purged(BaseModel):
    """What the last purge saw, so that the need for another is known without reading an event."""

    at: int = 0
    erasures: int = 0  # how many it knew of
    # The earliest time among the rows that it left, and among those that came since.
    oldest_kept: int | None = None
    oldest_since: int | None = None
    # What all purges so far have deleted. An item counts when its last event goes.
    events: int = 0
    items: int = 0

    def misses(self, erasures: Erasures) -> bool:
        """Whether the files may hold events that these erasures hide."""
        if self.erasures != erasures.version:
            return True
        since = self.oldest_since
        return since is not None and any(since <= one.until for one in erasures.records)

    def holds_older(self, time: int) -> bool:
        return any(one is not None and one < time for one in (self.oldest_kept, self.oldest_since))


class Manifest(Document, name="archive"):
    imports: list[Import] = Field(default_factory=list)
    # Neither is ever used twice, not even after an undo.
    next_id: int = 1
    next_position: int = 0
    # The events that came through the API, as one import that grows and cannot be undone.
    live: Import | None = None
    # Client-reported purchases: files and their rows. One counts until a source has the same key.
    reported: dict[str, int] = Field(default_factory=dict)
    # Files that left the archive, and when. A training may still be reading them.
    retired: dict[str, int] = Field(default_factory=dict)
    purged: Purged = Purged()
    written_at: int = 0

    @property
    def sources(self) -> list[Import]:
        return [*self.imports, self.live] if self.live else self.imports

    @property
    def files(self) -> list[str]:
        return [name for one in self.sources for name in one.files]

    @property
    def listed(self) -> list[str]:
        """Every file in use. Unlike in `files`, a key may be in several."""
        spares = [name for one in self.sources for name in one.spares]
        return [*self.files, *spares, *self.reported]

    @property
    def events(self) -> int:
        return sum(one.added for one in self.sources)
