"""A profile in words: what the strategies read when they rank for this person."""

from collections.abc import Iterator, Sequence
from itertools import groupby, islice
from typing import Any

import numpy as np

from intently.core.catalog.live import LiveCatalog
from intently.core.events import Kind
from intently.core.profile import interests
from intently.core.profile.entries import HEADER
from intently.core.profile.profile import Profile
from intently.core.profile.sessions import CURRENT
from intently.core.snapshot.models import KEY, KIND, THING, TIME, Models

MOST_EVENTS, MOST_ITEMS = 200, 50


def portrait(
    profile: Profile, models: Models, entries: Sequence[bytes], catalog: LiveCatalog
) -> dict[str, Any]:
    events = list(islice(_events(profile, models, dict(_texts(entries))), MOST_EVENTS))
    items = _items(profile)
    named = [one for one in (*events, *items) if "item_id" in one]
    described = catalog.describe([one["item_id"] for one in named], profile.time)
    for one, fields in zip(named, described, strict=True):
        one["title"] = fields.get("title")
    return {
        "events": events,
        "items": items,
        "event_count": len(np.unique(profile.events[:, KEY])),
        "item_count": len(profile.touched),
    }


def _events(profile: Profile, models: Models, texts: dict[int, str]) -> Iterator[dict[str, Any]]:
    """Latest first. A search has a row for each word, and becomes one event again."""
    rows = zip(profile.events[::-1].tolist(), profile.ages[::-1].tolist(), strict=True)
    for key, group in groupby(rows, lambda pair: pair[0][KEY]):
        parts = list(group)
        (row, age), things = parts[0], [part[THING] for part, _ in reversed(parts)]
        kind = Kind(row[KIND])
        event = {"timestamp": row[TIME], "type": kind.name.lower(), "current": age == CURRENT}
        if kind <= Kind.PURCHASE:
            yield event | {"item_id": profile.ids(things)[0]}
        else:  # a word that the snapshot lacks has its text only in the stored entry
            words = (models.words[thing] for thing in things if thing >= 0)
            yield event | {"value": texts.get(key) or " ".join(words)}


def _items(profile: Profile) -> list[dict[str, Any]]:
    """Those of this session first, each group by the strength of the interest."""
    rows, own = profile.own
    order = np.lexsort((-own[:, interests.PAST], -own[:, interests.NOW]))[:MOST_ITEMS]
    in_cart = set(profile.taken(with_bought=False).tolist())
    return [
        {
            "item_id": item_id,
            "views": int(did[interests.VIEWS]),
            "purchases": int(did[interests.PURCHASES]),
            "in_cart": row in in_cart,
        }
        for item_id, row, did in zip(
            profile.ids(rows[order].tolist()), rows[order].tolist(), own[order], strict=True
        )
    ]


def _texts(entries: Sequence[bytes]) -> Iterator[tuple[int, str]]:
    for stored in entries:
        end = 0
        while end < len(stored):
            key, *_, length = HEADER.unpack_from(stored, end)
            end += HEADER.size + length
            yield key, stored[end - length : end].decode()
