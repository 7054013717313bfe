"""`track` and `recommend`: go to the store once, then call the core."""

import secrets
from collections.abc import Sequence
from mmap import PAGESIZE
from typing import Any, NamedTuple, NotRequired

import numpy as np
from typing_extensions import TypedDict

from intently.app.pacing import paced_list, pause_if_many
from intently.core.answer import COMPLETE
from intently.core.applying.preview import Preview
from intently.core.catalog.filters import Filters
from intently.core.catalog.live import LiveCatalog
from intently.core.erasures import Erasures
from intently.core.errors import FieldError, within
from intently.core.events import RETRY_WINDOW, Event
from intently.core.fields import DAY, to_micros
from intently.core.listing import Listed
from intently.core.merchandising import Merchandising
from intently.core.plan import Plan, Plans
from intently.core.profile.entries import KEY_BYTES, Write, to_write
from intently.core.profile.profile import Profile
from intently.core.query import PageQuery, Query
from intently.core.serving import ServingState, Snapshot
from intently.core.shop import Shop
from intently.storage.catalog import Pace, live_catalog
from intently.storage.database.catalog import CatalogDatabase
from intently.storage.live.protocol import Store, StoreUnavailable
from intently.storage.snapshot_format import parts_of

# Clocks differ a little. Beyond that, an event from the future would stay a visitor's latest.
CLOCK_SKEW = DAY


class Receipt(TypedDict):
    accepted: int
    duplicates: int


class Reply(TypedDict):
    recommendation_id: str
    strategy: str
    snapshot: str | None
    degraded: bool
    items: list[Listed]
    arm: NotRequired[str]
    holdout: NotRequired[bool]
    threshold: NotRequired[Sequence[str]]
    events_stored: NotRequired[bool]


class PageReply(TypedDict):
    lists: list[Reply]


class _Visit(NamedTuple):
    state: ServingState  # it serves all of a request's lists, even if the next arrives meanwhile
    profile: Profile
    stored: bool  # the request's events
    degraded: bool


class Served(NamedTuple):
    """A reply, and what only the shop may know of it."""

    reply: Reply
    test: str  # the id of the split test that it counts for, or ""
    n: int | None  # the length that the request or its placement asked for
    rules: dict[str, tuple[str, ...]]  # for an item, the named rules that put it forward


class Engine:
    """Time is a parameter: microseconds since 1970, on the caller's clock.

    It reads the catalog once. To serve anything newer, replace `state`.
    """

    def __init__(
        self,
        store: Store,
        snapshot: Snapshot,
        catalog: CatalogDatabase,
        shop: Shop | None = None,
        erasures: Erasures | None = None,
    ) -> None:
        self.store = store
        self._shop = shop or Shop()
        plans = Plans(Merchandising(self._shop.placements))
        self.state = self.load(snapshot, catalog, erasures, plans).prepared()

    @property
    def snapshot(self) -> Snapshot:
        return self.state.snapshot

    @property
    def catalog(self) -> LiveCatalog:
        return self.state.catalog

    def load(
        self,
        snapshot: Snapshot,
        catalog: CatalogDatabase,
        erasures: Erasures | None,
        plans: Plans | None = None,
        pace: Pace = iter,
    ) -> ServingState:
        """A state for this snapshot, by default with the present plans. Any thread may call it."""
        for _place, part in parts_of(snapshot.models):
            if isinstance(part, np.ndarray):  # a mapped page faults when it is first read
                part.ravel()[:: PAGESIZE // part.itemsize].sum()
        live = live_catalog(catalog, snapshot.models.catalog, self._shop, pace)
        state = ServingState(
            snapshot, snapshot.models, Filters(live), plans=plans or self.state.plans
        )
        return state.with_erasures(erasures) if erasures else state

    def at(self, time: int) -> ServingState:
        """The state with the prices of this time."""
        self.state = self.state.with_catalog(self.state.catalog.at(time))
        return self.state

    async def track(self, events: Sequence[Event], time: int, client: int | None = None) -> Receipt:
        """`client` is given for a request with the public key; see `app/clients.py`."""
        await pause_if_many(len(events))
        accepted, _ = await self.store.exchange(_writes(events, time, time, "", client))
        return {"accepted": accepted, "duplicates": len(events) - accepted}

    async def recommend(self, query: Query, time: int, client: int | None = None) -> Reply:
        return (await self.serve(query, time, client)).reply

    async def serve(
        self, query: Query, time: int, client: int | None = None, plans: Plans | None = None
    ) -> Served:
        """Store the query's events, and make its list. `plans` serves a draft."""
        plan = (plans or self.state.plans).plan(query)
        return await self._list(await self._visit(query, time, client), query, plan)

    async def serve_known(self, query: Query, profile: Profile) -> Served:
        """As `serve`, for a caller that has read the profile itself, from the present state."""
        visit = _Visit(self.state, profile, stored=False, degraded=False)
        return await self._list(visit, query, self.state.plans.plan(query))

    async def serve_page(
        self, page: PageQuery, time: int, client: int | None = None
    ) -> list[tuple[Query, Served]]:
        """As `serve`, for each of the page's `lists` in order, with one trip to the store."""
        wanted = []
        for index, one in enumerate(page.lists or ()):
            with within(f"lists[{index}]"):
                query = page.for_list(one)
                wanted.append((query, self.state.plans.plan(query), one.distinct))
        visit, shown = await self._visit(page, time, client), list[str]()
        served: list[tuple[Query, Served]] = []
        for index, (query, plan, distinct) in enumerate(wanted):
            if distinct is None:
                distinct = plan.base not in COMPLETE and query.candidates is None
            if distinct and shown:
                query.exclude = [*(query.exclude or ()), *shown]
            with within(f"lists[{index}]"):
                made = await self._list(visit, query, plan)
            served.append((query, made))
            shown += [item["item_id"] for item in made.reply["items"]]
            await pause_if_many(len(shown) + len(query.exclude or ()))
        return served

    async def _visit(self, query: Query, time: int, client: int | None) -> _Visit:
        """Store the query's events, and read the visitor's profile."""
        clock, time, events = time, to_micros(query.at) if query.at else time, query.events or ()
        await pause_if_many(len(events))
        owners, writes = query.owners, _writes(events, time, clock, "events", client)
        entries, stored, degraded = await self._exchange(writes, owners)
        state = self.at(time)
        return _Visit(state, self.profile(query, entries, time), stored, degraded)

    async def _list(self, visit: _Visit, query: Query, plan: Plan) -> Served:
        found, items = await paced_list(visit.state, visit.profile, query, plan, self._shop)
        reply: Reply = {
            "recommendation_id": secrets.token_hex(12),
            "strategy": plan.strategy,
            "snapshot": visit.state.snapshot.id,
            "degraded": visit.degraded,
            "items": items,
        }
        if plan.arm:
            reply["arm"] = plan.arm
            if plan.holdout:
                reply["holdout"] = True
        if found.threshold is not None:
            reply["threshold"] = found.threshold
        if query.events is not None:
            reply["events_stored"] = visit.stored
        return Served(reply, plan.test, plan.n, found.credited)

    async def preview(
        self, query: Query, time: int, plans: Plans | None = None, why: str | None = None
    ) -> dict[str, Any]:
        """The list that `plans` would give, and what their rules did to it. Nothing is stored.

        Each of `items` has its `reason`, and the `rules` that moved it. `removed` are the items
        that the list would have with no rules. `conflicts` and `skipped` are rules that could not
        act, because of another rule or not. `why` says where the item of that id is, and why.
        """
        clock, time = time, to_micros(query.at) if query.at else time
        plans = plans or self.state.plans
        plan, owners = plans.plan(query), query.owners
        made_up = _writes(query.events or (), time, clock, "events", None)
        stored, _, degraded = await self._exchange([], owners)
        # The prices of a coming campaign must not become those that are served.
        state = self.state.with_plans(plans).with_catalog(self.state.catalog.at(time))
        profile = self.profile(query, _joined(stored, made_up, owners), time, state)
        reply = {"strategy": plan.strategy, "snapshot": state.snapshot.id, "degraded": degraded}
        if plan.arm:
            reply["arm"] = plan.arm
        return reply | Preview(state, profile, query, plan).described(self._shop, why)

    def profile(
        self, query: Query, entries: Sequence[bytes], time: int, state: ServingState | None = None
    ) -> Profile:
        state, owners = state or self.state, query.owners
        return Profile(
            state.snapshot.models,
            state.catalog,
            owners=owners,
            entries=entries,
            visitor_id=query.visitor_id,
            session_id=query.session_id,
            time=time,
            replayed=query.at is not None,
            erased=state.erasures.times(owners) if state.erasures and owners else (),
        )

    async def _exchange(
        self, writes: list[Write], owners: list[str]
    ) -> tuple[list[bytes], bool, bool]:
        """The owners' entries, whether the writes were stored, and whether the store failed."""
        if not writes and not owners:
            return [], True, False
        try:
            return (await self.store.exchange(writes, owners))[1], True, False
        except StoreUnavailable as error:
            read = error.profiles or [b""] * len(owners)
            return _joined(read, writes, owners), not writes, True


def _joined(entries: Sequence[bytes], writes: list[Write], owners: list[str]) -> list[bytes]:
    """Each owner's entries as they would be with these writes."""
    sent = [b"".join(one.entry for one in writes if one.owner == who) for who in owners]
    return [had + new for had, new in zip(entries, sent, strict=True)]


def _writes(
    events: Sequence[Event], time: int, clock: int, field: str, client: int | None
) -> list[Write]:
    """`time` stands in for a missing timestamp."""
    writes = []
    for index, event in enumerate(events):
        if not event.visitor_id:
            raise FieldError(f"{field}[{index}].visitor_id", "give it here or in the request")
        record = event.record(time, client)
        if record["timestamp"] > clock + CLOCK_SKEW:
            raise FieldError(f"{field}[{index}].timestamp", "this is more than a day in the future")
        write = to_write(record)
        if (earlier := event.retry_key(time - RETRY_WINDOW)) is not None:
            write = write._replace(repeats=earlier.to_bytes(KEY_BYTES, "little", signed=True))
        writes.append(write)
    return writes
