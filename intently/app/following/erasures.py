"""The main instance's erasures, and the key of their hashes."""

import shutil
from contextlib import closing

from intently.app.errors import UserError
from intently.app.files import replace_text, sync
from intently.app.following.main import Main
from intently.app.following.protocol import Erased, State
from intently.app.privacy import erasures, pseudonyms
from intently.app.settings import Settings


class ErasuresPull:
    def __init__(self, settings: Settings, main: Main) -> None:
        self._settings, self._main = settings, main
        self._download = settings.path("erasures.download")
        self._had: str | None = None

    def __call__(self, state: State) -> None:
        if state.erasures == self._had:
            return
        sent = Erased.model_validate_json(self._main.read("GET", "erasures"))
        self._download.mkdir(exist_ok=True)
        try:
            replace_text(self._download / pseudonyms.FILE, sent.pseudonyms)
            (self._download / erasures.FILE).write_bytes(sent.erasures)
            # Refuses the two unless they are sound and belong together.
            erasures.read_erasures(self._settings.model_copy(update={"data": self._download}))
            if not self._added():
                self._replace()
        finally:
            shutil.rmtree(self._download)
        self._had = state.erasures

    def _added(self) -> bool:
        """Under the same key nothing is dropped, even if the main instance has lost a record."""
        if not (self._settings.data / erasures.FILE).exists():
            return False
        try:
            with closing(erasures.Erasures(self._settings)) as own:
                own.adopt(self._download / erasures.FILE)
        except UserError:
            return False
        return True

    def _replace(self) -> None:
        # The key first: a running process looks at it when the records no longer fit its own.
        for name in (pseudonyms.FILE, erasures.FILE):
            sync(self._download / name)
            (self._download / name).replace(self._settings.data / name)
        sync(self._settings.data)
