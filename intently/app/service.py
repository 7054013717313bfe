"""What one API process holds, and how it follows the current snapshot."""

import asyncio
import logging
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from typing import TypeVar

from fastapi import HTTPException, Request

from intently.app.clients import Clients
from intently.app.earnings.recorder import WRITE_SECONDS, Recorder
from intently.app.engine import Engine
from intently.app.keyring import Keyring
from intently.app.rate_limit import RateLimit
from intently.core.catalog.filters import Filters
from intently.core.erasures import Erasures
from intently.core.errors import UserError
from intently.core.snapshot.models import Models
from intently.storage.database.catalog import CatalogDatabase
from intently.storage.database.erasures import read_erasures
from intently.storage.database.keys import load_keys
from intently.storage.snapshot_format import Snapshot
from intently.storage.snapshots import Snapshots
from intently.storage.storage import Storage

log = logging.getLogger("intently")

_POLL_SECONDS = 0.1
_KEYS_SECONDS = 0.5
_RETRY_SECONDS = 5

Result = TypeVar("Result")


class Service:
    def __init__(self, storage: Storage) -> None:
        self.storage, self.settings = storage, storage.settings
        settings = storage.settings
        self.keys = Keyring(load_keys(storage))
        self.clients = Clients(settings.trusted_proxies, storage.pseudonyms)
        self.rate_limit = RateLimit(settings.rate_limit, self.clients.address)
        self.snapshots = Snapshots(storage)
        self.catalog = self._open_catalog()
        self._writing = asyncio.Lock()
        self.snapshot_problem: str | None = None
        self.erasures = read_erasures(storage)
        self.recorder = Recorder(storage)
        snapshot = self._first_snapshot()
        snapshot.masked.prepare(self.erasures)
        self.engine = Engine(storage.live(), snapshot, self.catalog, settings, self.erasures)

    async def follow_changes(self) -> None:
        await asyncio.gather(self._follow_keys(), self._follow_snapshots())

    async def record(self) -> None:
        while True:
            await asyncio.sleep(WRITE_SECONDS)
            await asyncio.shield(self.recorder.write())

    async def _follow_keys(self) -> None:
        while True:
            await asyncio.sleep(_KEYS_SECONDS)
            with suppress(UserError):
                self.keys = Keyring(await asyncio.to_thread(load_keys, self.storage))

    async def _follow_snapshots(self) -> None:
        """Swap in each snapshot that becomes current. One that does not load changes nothing."""
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            try:
                hidden = await asyncio.to_thread(read_erasures, self.storage)
                self.erasures = self.engine.erasures = hidden
                await self.engine.snapshot.masked.catch_up(hidden)  # before a request has to wait
                current = self.snapshots.current()
                if current and current != self.engine.snapshot.id:
                    snapshot, filters = await asyncio.to_thread(self._load, current, hidden)
                    filters.catalog.database = self.catalog
                    old = [self.engine.snapshot, self.engine.catalog]
                    self.engine.serve(snapshot, filters)
                    del snapshot, filters
                    await asyncio.to_thread(old.clear)  # unmapping a large one takes a while
                    log.info("Serving snapshot %s.", current)
                self.snapshot_problem = None
            except (UserError, OSError, ValueError) as error:
                self._report(error)
                await asyncio.sleep(_RETRY_SECONDS)

    async def write_catalog(self, write: Callable[[CatalogDatabase], Result]) -> Result:
        """In a thread, since an import may hold the catalog; in turn, so that order is kept."""

        def run() -> Result:
            with closing(self._open_catalog()) as catalog:
                return write(catalog)

        try:
            async with self._writing:
                return await asyncio.to_thread(run)
        except sqlite3.OperationalError as error:
            log.warning("A catalog change was refused. SQLite: %s", error)
            detail = "The catalog cannot be written now; an import may hold it. Send this again."
            raise HTTPException(503, detail, {"Retry-After": "5"}) from None

    async def close(self) -> None:
        await self.recorder.close()
        await self.engine.store.close()
        self.catalog.close()

    def _open_catalog(self) -> CatalogDatabase:
        return CatalogDatabase(self.storage)

    def _first_snapshot(self) -> Snapshot:
        """The current snapshot or, if that is damaged, the latest older one that is whole."""
        if current := self.snapshots.current():
            ids = self.snapshots.ids()
            older = ids[: ids.index(current)]
            for snapshot_id in [current, *reversed(older)]:
                try:
                    return self.snapshots.load(snapshot_id)
                except UserError as error:
                    self._report(error)
        return Snapshot(None, Models.untrained())

    def _load(self, snapshot_id: str, hidden: Erasures) -> tuple[Snapshot, Filters]:
        snapshot = self.snapshots.load(snapshot_id)
        snapshot.masked.prepare(hidden)
        with closing(self._open_catalog()) as catalog:  # a connection serves one thread
            return snapshot, self.engine.prepare(snapshot, catalog)

    def _report(self, error: Exception) -> None:
        if str(error) != self.snapshot_problem:
            log.error("%s", error)
        self.snapshot_problem = str(error)


def service_of(request: Request) -> Service:
    service: Service = request.scope["state"]["service"]
    return service
