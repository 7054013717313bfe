"""Events on their way: the latest in the store, and how far the worker has archived them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from intently.app.service import Service
from intently.core.catalog.live import LiveCatalog
from intently.core.erasures import Erasures
from intently.core.fields import MINUTE, SECOND
from intently.storage.database.archive import Manifest
from intently.storage.database.jobs import Tasks
from intently.storage.errors import StorageUnavailable
from intently.storage.live.protocol import StoreUnavailable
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


async def traffic(service: Service, on_screen: Sequence[str], time: int) -> Traffic:
    """The page goes on showing archived events, so it is told who of `on_screen` is erased."""
    settings, store, erasures = service.settings, service.engine.store, service.erasures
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
        archive, tasks = await service.database.call(_progress, service.storage)
        found.archived = archive.events
    except StorageUnavailable:
        archive, tasks, found.archived = Manifest(), Tasks(), None
    latest, drained = 0, tasks.done_at.get("drain", 0)
    if live := archive.live:
        # A sender's clock may run ahead, but no event arrived after it was archived.
        latest, drained = min(live.last_time, archive.written_at), max(archive.written_at, drained)
        found.archived_live = live.events

    records = list(map(json.loads, newest))
    kept = [one for one in records if not _is_erased(one, erasures)]
    found.events = _shown(kept, service.engine.catalog, time)
    found.latest = min(time, max([latest, *(one["timestamp"] for one in records)])) or None
    if oldest:
        since = max(drained, min(json.loads(one)["timestamp"] for one in oldest))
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


def _progress(storage: Storage) -> tuple[Manifest, Tasks]:
    with storage.database.reading() as connection:
        return Manifest.load(connection), Tasks.load(connection)
