"""The main instance's side: what it tells and sends its followers."""

import shutil
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from intently.app.earnings.inbox import Inbox
from intently.app.following.formats import FORMATS
from intently.app.following.journal import Journal
from intently.app.following.protocol import Erased, Question, Shared, State, fingerprint
from intently.app.keys import load_keys
from intently.app.privacy import erasures, pseudonyms
from intently.app.settings import Settings

_SCRATCH = ".sending-"
_ABANDONED_SECONDS = 3600


class Source:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._journal = Journal(settings.path("catalog.db"))
        self._shared = Shared.given_in(settings)
        self._release = version("intently")

    def state(self, question: Question, snapshot: str | None, kept: list[str]) -> State:
        keys = load_keys(self._settings)
        working = set(map(fingerprint, keys.working("secret")))
        erased = (self._settings.data / erasures.FILE).stat()
        return State(
            release=self._release,
            formats=FORMATS,
            settings=self._shared,
            public_keys=keys.working("public"),
            secret_keys=[key for key in question.secret_keys if key in working],
            snapshot=snapshot,
            snapshots=kept,
            catalog=self._journal.mark(),
            erasures=f"{erased.st_size}:{erased.st_ctime_ns}",
        )

    def erasures(self) -> Erased:
        data = self._settings.data
        return Erased(
            pseudonyms=(data / pseudonyms.FILE).read_text(encoding="utf-8"),
            erasures=(data / erasures.FILE).read_bytes(),
        )

    def catalog(self, since: str) -> BinaryIO:
        """The changes, in a file that is gone once it is closed."""
        data = self._settings.data
        for left in data.glob(f"{_SCRATCH}*"):  # by a process that was killed
            with suppress(OSError):
                if left.stat().st_mtime < time.time() - _ABANDONED_SECONDS:
                    shutil.rmtree(left)
        with (
            TemporaryDirectory(dir=data, prefix=_SCRATCH) as scratch,
            closing(Journal(data / "catalog.db")) as journal,
        ):
            journal.write_changes(since, changes := Path(scratch) / "changes.db")
            return changes.open("rb")

    def record(self, batches: Sequence[bytes]) -> None:
        with closing(Inbox(self._settings)) as inbox:
            for batch in batches:
                inbox.add(batch)

    def close(self) -> None:
        self._journal.close()
