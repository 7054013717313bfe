"""What a log holds."""

from datetime import datetime

import narwhals as nw
from pydantic import BaseModel

from intently.core.events import KINDS
from intently.core.fields import to_datetime
from intently.offline.archive.sessions import OWNER, TIME_ORDER, with_sessions
from intently.offline.checks.passes import TIME, count, hashed, passes
from intently.offline.frames import Frame, collect, keep


class Overview(BaseModel):
    events: int
    types: dict[str, int]
    first: datetime | None
    last: datetime | None
    visitors: int
    sessions: int
    items: int


def overview(events: Frame) -> Overview:
    types = dict(collect(events.group_by("type").agg(nw.len())).iter_rows())
    first, last = collect(events.select(first=TIME.min(), last=TIME.max())).row(0)
    return Overview(
        events=sum(types.values()),
        types={name: types[name] for name in KINDS if name in types},
        first=to_datetime(first) if types else None,
        last=to_datetime(last) if types else None,
        visitors=count(events.select(OWNER).unique()),
        sessions=sum(map(_sessions, passes(events, "visitor_id"))),
        items=count(events.select("item_id").drop_nulls().unique()),
    )


def _sessions(events: Frame) -> int:
    rows = keep(hashed(events.select("key", *TIME_ORDER, "session_id", "visitor_id"), "visitor_id"))
    return count(with_sessions(rows).select("session").unique())
