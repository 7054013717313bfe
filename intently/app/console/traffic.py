"""Events on their way: the latest in the store, and how far the worker has archived them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from intently.core.errors import UserError, check_format
from intently.core.fields import MINUTE, SECOND
from intently.settings import Settings
from intently.storage.database.catalog import CatalogDatabase
from intently.storage.database.erasures import Erasures
from intently.storage.database.state import last_done
from intently.storage.live.protocol import Store, StoreUnavailable

SHOWN = 50
_ARCHIVE_FORMAT = 1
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
    written: int = 0


async def traffic(
    settings: Settings,
    store: Store,
    catalog: CatalogDatabase,
    erasures: Erasures,
    on_screen: Sequence[str],
    time: int,
) -> Traffic:
    """A page keeps events that the worker has taken, so it asks who of `on_screen` is erased."""
    found = Traffic(time, settings.drain_seconds)
    found.erased = {one: at for one in on_screen if (at := erasures.erased_at(one))}
    try:
        found.waiting = await store.waiting()
        newest = await store.newest(SHOWN) if found.waiting else []
        oldest = (await store.backlog(1)).records if found.waiting else []
    except StoreUnavailable as error:
        found.waiting, found.store_problem, newest, oldest = None, str(error), [], []
    # After the store: events that were drained in between are then in the manifest.
    archive = _archived(settings)
    found.archived = archive.events if archive else None
    archive = archive or _Archived()
    found.archived_live = archive.live

    records = list(map(json.loads, newest))
    found.events = _shown([one for one in records if not _is_erased(one, erasures)], catalog)
    found.latest = min(time, max([archive.latest, *(one["timestamp"] for one in records)])) or None
    if oldest:
        drained = max(archive.written, last_done(settings).get("drain", 0))
        since = max(drained, min(json.loads(one)["timestamp"] for one in oldest))
        found.stalled = time - since > 3 * settings.drain_seconds * SECOND + 2 * MINUTE
    return found


def _is_erased(record: dict[str, Any], erasures: Erasures) -> bool:
    people = filter(None, (record["visitor_id"], record.get("user_id")))
    return any(0 < erasures.erased_at(one) >= record["timestamp"] for one in people)


def _shown(records: list[dict[str, Any]], catalog: CatalogDatabase) -> list[dict[str, Any]]:
    described = catalog.describe([one.get("item_id", "") for one in records])
    return [
        {name: record.get(name) for name in _SHOWN_FIELDS}
        # As text, since JavaScript would round 64 bits.
        | {"key": str(record["key"]), "title": fields.get("title")}
        for record, fields in zip(records, described, strict=True)
    ]


def _archived(settings: Settings) -> _Archived | None:
    """From the manifest alone: the archive's own reader belongs to the batch side."""
    path = settings.data / "archive" / "manifest.json"
    try:
        written, manifest = path.stat().st_mtime_ns // 1000, json.loads(path.read_bytes())
        check_format("The archive", manifest["format"], _ARCHIVE_FORMAT)
        live = manifest["live"] or {"files": {}, "events": 0, "last_time": 0}
        events = sum(sum(one["files"].values()) for one in (*manifest["imports"], live))
        # A sender's clock may run ahead, but no event arrived after it was archived.
        return _Archived(events, live["events"], min(live["last_time"], written), written)
    except FileNotFoundError:
        return _Archived()
    except (UserError, OSError, ValueError, LookupError, TypeError):
        return None
