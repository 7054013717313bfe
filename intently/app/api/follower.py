"""An API process of a follower. It reads what the puller has put into the data folder."""

import asyncio
import logging
import sqlite3
from contextlib import closing

from intently.app.api.clients import Clients
from intently.app.api.keyring import Keyring
from intently.app.api.rate_limit import RateLimit
from intently.app.api.service import Service
from intently.app.catalog.filters import Filters
from intently.app.earnings.recorder import Recorder
from intently.app.engine.engine import Engine
from intently.app.engine.plan import Plans
from intently.app.errors import UserError
from intently.app.following.catalog import CatalogCopy
from intently.app.following.terms import read_terms
from intently.app.privacy import pseudonyms
from intently.app.privacy.pseudonyms import Pseudonyms
from intently.app.settings import FOLLOWER_FILE, Settings, Shop
from intently.app.snapshot.format import Snapshot
from intently.app.snapshot.models import Models

log = logging.getLogger("intently")

_POLL_SECONDS = 0.1
_RETRY_SECONDS = 5


class _ChangingEngine(Engine):
    def configure(self, shop: Shop) -> None:
        self._plans, self._shop = Plans(shop.placements), shop


class Follower(Service):
    engine_type = _ChangingEngine
    engine: _ChangingEngine

    def __init__(self, own: Settings) -> None:
        self._own = own
        self._terms_read = self._terms_written()
        self._copy = CatalogCopy(own.path("catalog.db"))
        self._whole_copies = self._copy.whole_copies
        # Set once the catalog is replaced: the next snapshot may be loading beside the old one.
        self._shelved_anew: Snapshot | None = None
        super().__init__(read_terms(own).over(own))

    async def follow_changes(self) -> None:
        await asyncio.gather(super().follow_changes(), self._follow_terms(), self._follow_copies())

    async def close(self) -> None:
        await super().close()
        self._copy.close()

    async def _follow_terms(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            try:
                if (written := self._terms_written()) != self._terms_read:
                    former = self.recorder
                    self._take(read_terms(self._own).over(self._own))
                    self._terms_read, self.settings_problem = written, None
                    log.info("Took the main instance's settings and keys.")
                    await former.close()
            except (UserError, OSError, ValueError) as error:
                problem = f"The main instance's settings cannot be used. {error}"
                if problem != self.settings_problem:
                    log.error("%s", problem)
                self.settings_problem = problem

    def _terms_written(self) -> list[tuple[int, int]]:
        found = [(self._own.data / name).stat() for name in (FOLLOWER_FILE, pseudonyms.FILE)]
        return [(one.st_ino, one.st_mtime_ns) for one in found]

    def _take(self, settings: Settings) -> None:
        """All of them or none."""
        keys, recorder = Keyring(settings), Recorder(settings)
        self.engine.configure(settings)
        if settings.rate_limit != self.settings.rate_limit:
            self.clients = Clients(settings.trusted_proxies, Pseudonyms(settings))
            self.rate_limit = RateLimit(settings.rate_limit, self.clients.address)
        self.settings, self.keys, self.recorder = settings, keys, recorder

    async def _follow_copies(self) -> None:
        """What never happens to a running main instance: another catalog, or no snapshot."""
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            try:
                serving, copies = self.engine.snapshot, self._copy.whole_copies
                if serving.id and not self.snapshots.current():
                    await self._shelve(Snapshot(None, Models.untrained()))
                elif copies != self._whole_copies:
                    if await self._shelve(serving):
                        self._whole_copies, self._shelved_anew = copies, serving
                        log.info("Serving a new copy of the catalog.")
                elif self._shelved_anew and self._shelved_anew is not serving:
                    self._shelved_anew = None if await self._shelve(serving) else self._shelved_anew
            except (UserError, OSError, sqlite3.Error) as error:
                log.error("The copy of the catalog cannot be read. %s", error)
                await asyncio.sleep(_RETRY_SECONDS)

    async def _shelve(self, snapshot: Snapshot) -> bool:
        """Serve it on a new shelf, unless another snapshot is swapped in meanwhile."""

        def build() -> Filters:
            with closing(self._open_catalog()) as catalog:
                return self.engine.prepare(snapshot, catalog)

        serving = self.engine.snapshot
        filters = await asyncio.to_thread(build)
        if self.engine.snapshot is not serving:
            return False
        filters.shelf.database = self.catalog
        self.engine.serve(snapshot, filters)
        return True
