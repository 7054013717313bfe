"""The state of the archive that a snapshot was trained on. Reading it loads no model."""

import json
from collections.abc import Sequence
from pathlib import Path

from pydantic import BaseModel

from intently.storage.database.erasures import Erasure
from intently.storage.database.snapshots import CURRENT, MANIFEST

# Its place among the `settings` of a snapshot's manifest.
ORIGIN = "archive"


class Origin(BaseModel):
    read_at: int = 0
    next_position: int = 0
    purged_events: int = 0
    purged_items: int = 0

    def missed(self, erasures: Sequence[Erasure], before: int) -> bool:
        """Whether the snapshot may hold someone who was erased before this time."""
        return any(self.read_at <= one.made < before for one in erasures)


def origin_of(snapshot: Path) -> Origin:
    """One that does not say is taken to be older than everything."""
    try:
        stored = json.loads((snapshot / MANIFEST).read_bytes())
        return Origin.model_validate(stored["settings"][ORIGIN])
    except (OSError, ValueError, LookupError, TypeError):
        return Origin()


def current_in(snapshots: Path) -> Path | None:
    pointer = snapshots / CURRENT
    if not pointer.exists():
        return None
    named = pointer.read_text(encoding="utf-8", errors="replace").strip()
    return next((path for path in snapshots.glob("[0-9]*") if path.name == named), None)
