"""What a log holds."""

from datetime import datetime

import narwhals as nw
import polars as pl
from pydantic import BaseModel

from intently.app.events import KINDS
from intently.app.fields import to_datetime
from intently.offline.checks.passes import OWNER, count, passes, streamed
from intently.offline.logs.sessions import TIME_ORDER, with_sessions


class Overview(BaseModel):
    events: int
    types: dict[str, int]
    first: datetime | None
    last: datetime | None
    visitors: int
    sessions: int
    items: int


def overview(events: pl.LazyFrame) -> Overview:
    time = pl.col("timestamp")
    types = dict(streamed(events.group_by("type").len()).iter_rows())
    first, last = streamed(events.select(first=time.min(), last=time.max())).row(0)
    return Overview(
        events=sum(types.values()),
        types={name: types[name] for name in KINDS if name in types},
        first=to_datetime(first) if types else None,
        last=to_datetime(last) if types else None,
        visitors=count(events.select(OWNER).unique()),
        sessions=sum(map(_sessions, passes(events, pl.col("visitor_id")))),
        items=count(events.select("item_id").drop_nulls().unique()),
    )


def _sessions(events: pl.LazyFrame) -> int:
    rows = streamed(events.select("key", *TIME_ORDER, "session_id", pl.col("visitor_id").hash()))
    sessions: pl.LazyFrame = with_sessions(nw.from_native(rows.lazy())).to_native()
    return int(sessions.select(pl.col("session").n_unique()).collect().item())
