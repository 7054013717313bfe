"""What one API process holds, and how it follows the changes that any process makes."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from hmac import compare_digest
from typing import TypeVar

from fastapi import Request

from intently.app.clients import Clients
from intently.app.earnings.recorder import WRITE_SECONDS, Recorder
from intently.app.engine import Engine
from intently.app.following import Availability, Updater, in_thread, started
from intently.app.pacing import giving_way
from intently.app.rate_limit import RateLimit
from intently.clock import now
from intently.core.erasures import Erasures
from intently.core.errors import UserError
from intently.core.merchandising import Filter
from intently.core.plan import Plans
from intently.core.serving import ServingState, Snapshot
from intently.core.snapshot.models import Models
from intently.storage.catalog import caught_up
from intently.storage.database import erasures, state
from intently.storage.database.catalog import CatalogDatabase, CatalogState
from intently.storage.database.changes import VersionWatch, catching_up, wait_for_servers
from intently.storage.database.jobs import Jobs
from intently.storage.database.keys import ROLES, Keys, Role, StoredKeys, load_keys
from intently.storage.database.merchandising import Stored, load_merchandising
from intently.storage.database.snapshots import Current
from intently.storage.errors import StorageUnavailable
from intently.storage.snapshots import Snapshots
from intently.storage.storage import MARK, Storage

log = logging.getLogger("intently")

_WATCH_SECONDS, _POLL_SECONDS, _OBJECTS_POLL_SECONDS, _TIDY_SECONDS = 0.1, 0.4, 3, 60
_ANSWER_SECONDS, _START_SECONDS = 3, 5
_MANY_PRODUCTS = 1000
_PREPARED_FILTERS = 32
_OBJECTS_SILENT = "The archive's and the snapshots' storage does not answer."

Result = TypeVar("Result")


class Keyring:
    """The keys that work now."""

    def __init__(self, keys: Keys) -> None:
        self.public, self.connector = keys.public, keys.connector
        # Those with which a shop may sign a `user_token`.
        self.signing = keys.working("secret") + keys.working("connector")
        self._keys = [(key.encode(), role) for role in ROLES for key in keys.working(role)]

    def role_of(self, given: bytes) -> Role | None:
        return next((role for key, role in self._keys if compare_digest(given, key)), None)


class Service:
    def __init__(self, storage: Storage) -> None:
        self.storage, self.settings = storage, storage.settings
        self.clients = Clients(self.settings.trusted_proxies, storage.pseudonyms)
        self.rate_limit = RateLimit(self.settings.rate_limit, self.clients.address)
        self.recorder = Recorder(storage)
        self.snapshots = Snapshots(storage)
        self.database = Availability("The database does not answer.", _ANSWER_SECONDS)
        self.objects = Availability(_OBJECTS_SILENT, _ANSWER_SECONDS)
        # Each runs by itself, so that none holds up another.
        self._keys = Updater(self._update_keys, 1)
        self._catalog = Updater(self._update_catalog, 1)
        self._erasures = Updater(self._update_erasures, 1)
        self._merchandising = Updater(self._update_merchandising, 1)
        self.snapshot_updater = Updater(self._update_snapshot, 5)
        self._updaters = {
            StoredKeys.NAME: self._keys,
            CatalogState.NAME: self._catalog,
            erasures.NAME: self._erasures,
            Stored.NAME: self._merchandising,
            Current.NAME: self.snapshot_updater,
        }
        self._writing, self._reading_catalog, self._masking = (asyncio.Lock() for _ in range(3))
        self._watch = VersionWatch(path) if (path := storage.database.path) else None

        versions = self._versions()  # first, so that a change made during the start is noticed
        for name, updater in self._updaters.items():
            updater.version = versions.get(name, 0)
        self.keys = Keyring(load_keys(storage))
        snapshot, erased = self._first_snapshot(), erasures.read_erasures(storage)
        catalog = CatalogDatabase(storage)
        self.engine = Engine(storage.live(), snapshot, catalog, self.settings, erased)
        self.engine.state = self._with_merchandising(self.engine.at(now()))
        self.rule_problems: dict[str, str] = {}  # by the rule's name
        self._check_rules()

    @property
    def erasures(self) -> Erasures:
        return self.engine.state.erasures or Erasures(self.storage.pseudonyms)

    async def run(self) -> None:
        """Everything that goes on between requests. It ends only when cancelled."""
        await asyncio.gather(
            *(updater.run() for updater in self._updaters.values()),
            _every(_WATCH_SECONDS, self.look_for_changes),
            _every(1 if self._watch else _POLL_SECONDS, self._poll),
            _every(_OBJECTS_POLL_SECONDS, partial(self.objects.probe, self._probe_objects)),
            _every(WRITE_SECONDS, lambda: asyncio.shield(self.recorder.write())),
            _every(1, partial(self.database.call, self._sweep)),
            _every(_TIDY_SECONDS, partial(self.objects.call, self.storage.tidy)),
        )

    async def look_for_changes(self) -> None:
        """On SQLite, notice every change that was made before now, and wait for new keys."""
        if self._watch:
            self._notice(None)
            await self._keys.caught_up()

    async def caught_up(self) -> None:
        """On SQLite, wait for the catalog, rules and erasures as `look_for_changes` found them."""
        if self._watch:
            await self._erasures.caught_up()
            await self._merchandising.caught_up()
            await self._catalog.caught_up(or_excused=True)

    async def take_in(self, name: str) -> None:
        """After a request has changed this row of `state`: wait until this process serves it."""
        updater, served = self._updaters[name], self.engine.snapshot
        self._notice(None if self._watch else await self.database.call(self._versions))
        await updater.caught_up()
        if updater is self.snapshot_updater and self.engine.snapshot is not served:
            await in_thread(wait_for_servers, self.storage)  # no list waits for a snapshot

    async def write_catalog(self, write: Callable[[CatalogDatabase], Result]) -> Result:
        """Writes run in a thread, since an import may have the lock, and one by one, in order."""
        async with self._writing:
            return await in_thread(write, CatalogDatabase(self.storage))

    async def problems(self) -> list[str]:
        """What is wrong with the database or the objects, or kept a change from loading."""
        if self._watch:  # a local file is quick to check
            await self._poll()
        parts: list[Availability | Updater] = [self.database, self.objects]
        parts += self._updaters.values()
        return list(dict.fromkeys(part.problem for part in parts if part.problem))

    async def close(self) -> None:
        await self.recorder.close()
        await self.engine.store.close()
        if self._watch:
            self._watch.close()

    def _versions(self) -> dict[str, int]:
        with self.storage.database.reading() as connection:
            return state.versions(connection)

    async def _poll(self) -> None:
        self._notice(await self.database.probe(self._versions))

    def _notice(self, versions: dict[str, int] | None) -> None:
        """On SQLite `versions` is ignored and read again, since a thread's may be out of date."""
        if (versions := self._watch.changed() if self._watch else versions) is not None:
            for name, updater in self._updaters.items():
                updater.notice(versions.get(name, 0))

    def _probe_objects(self) -> None:
        objects = self.storage.objects
        objects.keys("probe")  # a listing always goes to S3, whatever this machine has cached
        if not objects.local(MARK).exists():
            raise StorageUnavailable("The folder with the archive and the snapshots is gone.")

    def _sweep(self) -> None:
        """So that a job whose worker has died is noticed, even with no other worker."""
        self.storage.leases.reap()
        Jobs(self.storage).sweep()

    async def _update_keys(self) -> None:
        self.keys = Keyring(await self.database.call(load_keys, self.storage))

    async def _update_erasures(self) -> None:
        async with self._masking:
            new = await self.database.call(self._with_erasures, self.engine.state)
            served = self.engine.state
            self.engine.state = replace(new, filters=served.filters, plans=served.plans)

    async def _update_merchandising(self) -> None:
        new = await self.database.call(self._with_merchandising, self.engine.state)
        self.engine.state = self.engine.state.with_plans(new.plans)
        self._check_rules()

    async def _update_catalog(self) -> None:
        async with self._reading_catalog, AsyncExitStack() as stack:
            old, expected = self.engine.state, []
            count = CatalogDatabase(self.storage).count_changed
            if await self.database.call(count, old.catalog.stored_version) >= _MANY_PRODUCTS:
                expected = old.filters.latest(_PREPARED_FILTERS)
                # If another import has locked the database, lists must not wait for the lease.
                locked = asyncio.get_running_loop().call_later(1, self._catalog.excuse)
                try:
                    if await stack.enter_async_context(self._announced()):
                        self._catalog.excuse()
                finally:
                    locked.cancel()
            new = await self.database.call(self._with_catalog, old, expected)
            self.engine.state = replace(self.engine.state, filters=new.filters)
            self._check_rules()

    async def _update_snapshot(self) -> None:
        """A snapshot that does not load changes nothing."""
        current = await self.database.call(self.snapshots.current)
        if not current or current == self.engine.snapshot.id:
            return
        async with self._announced():
            expected = self.engine.state.filters.latest(_PREPARED_FILTERS)
            async with self.objects.needed():
                new = await self.database.call(self._load, current, expected)
            async with self._reading_catalog:  # for what changed during the load
                new = await self.database.call(self._with_catalog, new)
                async with self._masking:
                    new = await self.database.call(self._with_erasures, new)
                    new = new.with_plans(self.engine.state.plans)
                    old, self.engine.state = [self.engine.state], new
        self._check_rules()
        await in_thread(old.clear)  # unmapping a large one takes a while
        log.info("Serving snapshot %s.", current)

    def _check_rules(self) -> None:
        """An exclusion that has lost its effect lets through what the shop wanted hidden."""
        state, known = self.engine.state, self.rule_problems
        self.rule_problems = state.rule_problems()
        for name in self.rule_problems.keys() - known.keys():
            rule = state.plans.merchandising.rules[name]
            if rule.action == "exclude" and rule.status(now()) == "active":
                log.warning("The rule %s excludes nothing. %s", name, self.rule_problems[name])

    @asynccontextmanager
    async def _announced(self) -> AsyncIterator[bool]:
        """`catching_up`, off the event loop."""
        stack = ExitStack()
        try:
            yield await in_thread(stack.enter_context, catching_up(self.storage))
        finally:
            started(stack.close)

    def _load(self, snapshot_id: str, expected: list[Filter]) -> ServingState:
        snapshot, erased = self.snapshots.load(snapshot_id), erasures.read_erasures(self.storage)
        loaded = self.engine.load(snapshot, CatalogDatabase(self.storage), erased, pace=giving_way)
        return self._with_catalog(loaded, expected)

    def _with_catalog(self, old: ServingState, expected: Sequence[Filter] = ()) -> ServingState:
        catalog = caught_up(CatalogDatabase(self.storage), old.catalog, giving_way)
        return old.with_catalog(catalog.at(now())).prepared(expected)

    def _with_erasures(self, old: ServingState) -> ServingState:
        return old.with_erasures(erasures.read_erasures(self.storage)).prepared()

    def _with_merchandising(self, old: ServingState) -> ServingState:
        return old.with_plans(Plans(load_merchandising(self.storage))).prepared()

    def _first_snapshot(self) -> Snapshot:
        """The current snapshot or, if that is damaged, the latest older one that is whole."""
        if current := self.snapshots.current():
            ids = self.snapshots.ids()
            for snapshot_id in [current, *reversed(ids[: ids.index(current)])]:
                try:
                    check_objects(self.storage)
                    return self.snapshots.load(snapshot_id)
                except UserError as error:
                    self.snapshot_updater.fail(error)
                    if isinstance(error, StorageUnavailable):
                        break
        return Snapshot(None, Models.untrained())


def check_objects(storage: Storage) -> None:
    """Raises OtherShop, or StorageUnavailable, also if they hang."""
    try:
        started(lambda: storage.objects).result(_START_SECONDS)
    except TimeoutError:
        raise StorageUnavailable(_OBJECTS_SILENT) from None


async def _every(seconds: float, task: Callable[[], Awaitable[object]]) -> None:
    while True:
        await asyncio.sleep(seconds)
        try:
            with suppress(UserError):  # an outage, which the probes report
                await task()
        except Exception:
            log.exception("A periodic task ran into a fault.")


def service_of(request: Request) -> Service:
    service: Service = request.scope["state"]["service"]
    return service
