"""Events on their way: the latest in the store, and how far the worker has archived them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from intently.app.following import Availability
from intently.core.catalog.live import LiveCatalog
from intently.core.erasures import Erasures
from intently.core.fields import MINUTE, SECOND
from intently.storage.database.archive import Manifest
from intently.storage.database.tasks import Tasks
from intently.storage.errors import StorageUnavailable
from intently.storage.live.protocol import Store, StoreUnavailable
from intently.storage.storage import Storage

SHOWN = 50
_SHOWN_FIELDS = ("timestamp", "type", "visitor_id", "user_id", "item_id", "value")


@dataclass
class Traffic:
    """Times are in microseconds. A count is None if its source cannot be read."""

    time: int
    drain_seconds: float
    archived: int | None = 0
    archived_live: int = 0
    waiting: int | None = None
    store_problem: str | None = None
    latest: int | None = None  # the time of the latest live event, waiting or archived
    stalled: bool = False
    events: list[dict[str, Any]] = field(default_factory=list)
    erased: dict[str, int] = field(default_factory=dict)


class _Archived(NamedTuple):
    events: int = 0
    live: int = 0
    latest: int = 0
    drained: int = 0


async def traffic(
    storage: Storage,
    database: Availability,
    store: Store,
    catalog: LiveCatalog,
    erasures: Erasures,
    on_screen: Sequence[str],
    time: int,
) -> Traffic:
    """A page keeps events that the worker has taken, so it asks who of `on_screen` is erased."""
    settings = storage.settings
    found = Traffic(time, settings.drain_seconds)
    found.erased = {one: at for one in on_screen if (at := erasures.erased_at(one))}
    try:
        found.waiting = await store.waiting()
        newest = await store.newest(SHOWN) if found.waiting else []
        oldest = (await store.backlog(1)).records if found.waiting else []
    except StoreUnavailable as error:
        found.waiting, found.store_problem, newest, oldest = None, str(error), [], []
    # After the store: events that were drained in between are then in the manifest.
    try:
        archive = await database.call(_archived, storage)
        found.archived = archive.events
    except StorageUnavailable:
        archive, found.archived = _Archived(), None
    found.archived_live = archive.live

    records = list(map(json.loads, newest))
    found.events = _shown([one for one in records if not _is_erased(one, erasures)], catalog, time)
    found.latest = min(time, max([archive.latest, *(one["timestamp"] for one in records)])) or None
    if oldest:
        since = max(archive.drained, min(json.loads(one)["timestamp"] for one in oldest))
        found.stalled = time - since > 3 * settings.drain_seconds * SECOND + 2 * MINUTE
    return found


def _is_erased(record: dict[str, Any], erasures: Erasures) -> bool:
    people = filter(None, (record["visitor_id"], record.get("user_id")))
    return any(0 < erasures.erased_at(one) >= record["timestamp"] for one in people)


def _shown(records: list[dict[str, Any]], catalog: LiveCatalog, time: int) -> list[dict[str, Any]]:
    described = catalog.describe([one.get("item_id", "") for one in records], time)
    return [
        {name: record.get(name) for name in _SHOWN_FIELDS}
        # As text, since JavaScript would round 64 bits.
        | {"key": str(record["key"]), "title": fields.get("title")}
        for record, fields in zip(records, described, strict=True)
    ]


def _archived(storage: Storage) -> _Archived:
    with storage.database.reading() as connection:
        manifest, drained = Manifest.load(connection), Tasks.load(connection).done_at.get("drain")
    if not (live := manifest.live):
        return _Archived(manifest.events, drained=drained or 0)
    # A sender's clock may run ahead, but no event arrived after it was archived.
    latest = min(live.last_time, manifest.written_at)
    return _Archived(manifest.events, live.events, latest, max(manifest.written_at, drained or 0))
