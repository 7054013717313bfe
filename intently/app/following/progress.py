"""How far behind a follower is: a file that its puller writes and its API processes read."""

import logging
import threading
from contextlib import suppress

from pydantic import BaseModel

from intently.app.fields import SECOND, now
from intently.app.settings import Settings

log = logging.getLogger("intently")

FORMAT = 1
FILE = "progress.json"
COPIED = ("settings", "erasures", "catalog", "snapshot")


class Progress(BaseModel):
    format: int = FORMAT
    # For each part: it has all that the main instance had at this time, on the follower's clock.
    as_of: dict[str, int] = {}
    problems: dict[str, str] = {}

    def stale_seconds(self) -> dict[str, float]:
        time = now()
        return {part: max(time - self.as_of.get(part, 0), 0) / SECOND for part in COPIED}


def read_progress(settings: Settings) -> Progress:
    with suppress(OSError, ValueError):
        if (
            found := Progress.model_validate_json((settings.data / FILE).read_bytes())
        ).format == FORMAT:
            return found
    return Progress()


class Reporter:
    """It logs a problem when that begins and when it ends."""

    def __init__(self, settings: Settings) -> None:
        self._path = settings.path(FILE)
        self._progress = Progress(as_of=read_progress(settings).as_of)
        self._turn = threading.Lock()

    def done(self, part: str, as_of: int) -> None:
        with self._turn:
            self._progress.as_of[part] = as_of
            if self._progress.problems.pop(part, None):
                log.info("Following works again.", extra={"fields": {"part": part}})

    def failed(self, part: str, problem: str) -> None:
        with self._turn:
            if self._progress.problems.get(part) != problem:
                log.warning("%s", problem, extra={"fields": {"part": part}})
            self._progress.problems[part] = problem

    def save(self) -> None:
        """Not synced: if it is lost or cannot be written, the follower only looks more stale."""
        with self._turn, suppress(OSError):
            draft = self._path.with_suffix(".draft")
            draft.write_text(self._progress.model_dump_json())
            draft.replace(self._path)
