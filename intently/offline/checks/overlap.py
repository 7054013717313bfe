"""Checks whether two sources cover the same time, in which case events may count twice."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import narwhals as nw

from intently.core.fields import MINUTE
from intently.core.snapshot.summary import Finding
from intently.offline.archive.archive import Archive
from intently.offline.archive.draining import with_store
from intently.offline.checks.findings import date_of, judged, skipped
from intently.offline.frames import TIME, Events, Frame, collect, count
from intently.storage.live.protocol import StoreUnavailable
from intently.storage.storage import Storage

_NAME = "covered_span"
_BACKLOG_READ = 1000
_ONE_SITTING = 10 * MINUTE
# A later export of the same days may have a few more events, which arrived late.
_STRAGGLERS, _STRAGGLER_SHARE = 20, 0.01


@dataclass(frozen=True)
class LogSource:
    file: str
    events: Frame  # those whose keys no earlier source has
    arrived: int
    import_id: int | None = None

    def __str__(self) -> str:
        return self.file if self.import_id is None else f"import {self.import_id} ({self.file})"

    @cached_property
    def spans(self) -> dict[str, tuple[int, int]]:
        """By type: an export of orders beside one of views repeats nothing."""
        spans = collect(self.events.group_by("type").agg(first=TIME.min(), last=TIME.max()))
        return {type_: (first, last) for type_, first, last in spans.iter_rows()}

    def is_shard_beside(self, other: "LogSource") -> bool:
        """One export may come as numbered files that each span all of its time."""
        return (
            (self.import_id is None) == (other.import_id is None)
            and abs(self.arrived - other.arrived) < _ONE_SITTING
            and self.file != other.file
            and re.sub(r"\d+", "0", self.file) == re.sub(r"\d+", "0", other.file)
        )


def imported(
    archive: Archive, read: Callable[[Iterable[str]], Events] | None = None
) -> list[LogSource]:
    """`read` makes a frame of some of the archive's files; by default, polars does."""
    read = read or archive.rows
    return [
        LogSource(one.source, nw.from_native(read(one.files)), one.imported_at, one.id)
        for one in archive.manifest().imports
    ]


def covered_span(
    sources: Sequence[LogSource], earlier: Sequence[LogSource], storage: Storage | None
) -> Finding:
    """Each of `sources` against `earlier`, the sources before it, and live tracking."""
    try:
        live, unread = _oldest_live(storage) if storage else None, None
    except StoreUnavailable as error:
        live, unread = None, error
    events, examples = 0, []
    for place, source in enumerate(sources):
        covers = {
            str(other): nw.any_horizontal(shared, ignore_nulls=True)
            for other in [*earlier, *sources[:place]]
            if not source.is_shard_beside(other) and (shared := _shared(source, other))
        }
        if live is not None and any(last >= live for _, last in source.spans.values()):
            covers[f"live tracking, on since {date_of(live)}"] = live <= TIME
        if not covers:
            continue
        found = count(source.events.filter(nw.any_horizontal(*covers.values(), ignore_nulls=True)))
        if found and found >= min(_STRAGGLERS, _STRAGGLER_SHARE * count(source.events)):
            events += found
            examples.append(f"{source} against {' and '.join(covers)}")
    if unread and not events:
        return skipped(_NAME, f"No imports overlap, but live events could not be read ({unread}).")
    return judged(
        _NAME,
        events > 0,
        f"Events in a span that live tracking or another import covers: {events:,}.",
        "What both sources saw counts twice, unless it has the same order_id or event_id in both. "
        "Cut the file where the other begins, or take one out with `intently import --undo ID`.",
        examples,
        events=events,
    )


def _shared(source: LogSource, other: LogSource) -> list[nw.Expr]:
    return [
        (nw.col("type") == type_) & TIME.is_between(first, last)
        for type_, (first, last) in other.spans.items()
        if (own := source.spans.get(type_)) and own[0] <= last and first <= own[1]
    ]


def _oldest_live(storage: Storage) -> int | None:
    if archived := Archive(storage).manifest().live:
        return archived.first_time
    backlog = with_store(storage, lambda store: store.backlog(_BACKLOG_READ))
    return min((json.loads(record)["timestamp"] for record in backlog.records), default=None)
