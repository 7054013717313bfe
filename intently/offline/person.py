"""Export or erase one person. The API runs this as a process, since it never loads polars."""

import asyncio
import json
import os
import pickle
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from operator import itemgetter

import polars as pl

from intently.app.privacy import REFUSED, Erased, Export
from intently.clock import now
from intently.core.emails import ids_of
from intently.core.erasures import Erasures
from intently.core.errors import UserError
from intently.core.events import SESSION_GAP
from intently.core.fields import to_datetime
from intently.offline.archive.archive import Archive
from intently.offline.archive.erased import OWNER, browsers_of, erased_owners, is_hidden
from intently.offline.archive.purging import forget_erased
from intently.offline.archive.table import EVENTS
from intently.offline.replay.erasing import erase_from_replays
from intently.storage.database import erasures as erasure_records
from intently.storage.database.erasures import read_erasures
from intently.storage.live.protocol import StoreUnavailable
from intently.storage.storage import Storage

_NICENESS = 5
_TIME, _USER, _VISITOR = pl.col("timestamp"), pl.col("user_id"), pl.col("visitor_id")


def export(storage: Storage, person: str) -> Export:
    found = [_export(storage, one) for one in ids_of(person)]
    events = sorted((event for one in found for event in one.events), key=itemgetter("timestamp"))
    return Export(id=person, browser_ids=_browsers(found), events=events)


def erase(storage: Storage, person: str) -> Erased:
    done = [_erase(storage, one) for one in ids_of(person)]
    erase_from_replays(storage)
    at, degraded = done[0].erased_at, any(one.degraded for one in done)
    return Erased(id=person, browser_ids=_browsers(done), erased_at=at, degraded=degraded)


def _browsers(answers: Sequence[Export | Erased]) -> list[str]:
    return list(dict.fromkeys(browser for one in answers for browser in one.browser_ids))


def _export(storage: Storage, person: str) -> Export:
    with _everything(storage, asyncio.run(_streams(storage))) as events:
        browsers, rows, _ = _around(person, events, read_erasures(storage))
    rows = rows.unique("key", keep="first").sort("timestamp", "position", nulls_last=True)
    own = rows.filter(OWNER.eq(person) | _anonymous_and_theirs(person))
    found = [
        {name: value for name, value in row.items() if value is not None}
        | {"timestamp": to_datetime(row["timestamp"])}
        for row in own.drop("key", "position", "client").iter_rows(named=True)
    ]
    return Export(id=person, browser_ids=browsers, events=found)


def _erase(storage: Storage, person: str) -> Erased:
    waiting = None
    with suppress(StoreUnavailable):  # the purge finds the browsers that only the streams know
        waiting = asyncio.run(_streams(storage))
    latest: dict[str, int] = {}
    browsers: list[str] = []
    earlier: dict[str, int] = {}
    try:
        with _everything(storage, waiting or []) as events:
            browsers, rows, earlier = _around(person, events, read_erasures(storage))
        latest = dict(rows.group_by(OWNER).agg(_TIME.max()).iter_rows())
    finally:  # an archive that cannot be read is no reason to go on using their history
        time = now()
        # An event from a clock that is ahead is still an earlier event.
        until = {one: max(time, latest.get(one, 0)) for one in (person, *browsers)}
        until = earlier | until  # what an erasure that failed halfway left undone
        erasure_records.erase(storage, until)
    try:
        asyncio.run(forget_erased(storage, until))
    except StoreUnavailable:
        waiting = None
    at = to_datetime(time)
    return Erased(id=person, browser_ids=browsers, erased_at=at, degraded=waiting is None)


async def _streams(storage: Storage) -> list[bytes]:
    store = storage.live(patient=True)
    try:
        return await store.records()
    finally:
        await store.close()


@contextmanager
def _everything(storage: Storage, waiting: list[bytes]) -> Iterator[pl.LazyFrame]:
    """The streams are read first, so that a drain in between loses nothing."""
    archive = Archive(storage)
    with archive.reading():
        live = pl.DataFrame(map(json.loads, waiting), schema=EVENTS).lazy()
        yield pl.concat([archive.rows(archive.manifest().listed), live])


def _around(
    person: str, events: pl.LazyFrame, erasures: Erasures
) -> tuple[list[str], pl.DataFrame, dict[str, int]]:
    """Their browsers; their events with all of those browsers', whoever was logged in; and the
    ids among them that are erased already."""
    erased: dict[str, int] = {}

    def visible(chosen: pl.Expr) -> pl.DataFrame:
        rows = events.filter(chosen).collect(engine="streaming")
        erased.update(erased_owners(rows.lazy(), erasures, events))
        return rows.filter(~is_hidden(erased))

    own = visible(_USER.eq(person) | _VISITOR.eq(person)).filter(OWNER.eq(person))
    browsers = [browser for _, browser in browsers_of(own.lazy(), events)]
    rows = pl.concat([own, visible(_VISITOR.is_in(browsers))]) if browsers else own
    return browsers, rows, erased


def _anonymous_and_theirs(person: str) -> pl.Expr:
    """At a browser that other customers use too, only the visits in which this one logged in."""
    visit = (_TIME.diff().fill_null(0) >= SESSION_GAP).cum_sum().over(_VISITOR)
    shared = _USER.ne(person).any().over(_VISITOR)
    return _USER.is_null() & (~shared | _USER.eq(person).any().over(_VISITOR, visit))


def _main() -> None:
    os.nice(_NICENESS)
    try:
        storage, action, person = pickle.load(sys.stdin.buffer)
        answer = (export if action == "export" else erase)(storage, person).model_dump_json()
    except (StoreUnavailable, UserError, OSError) as error:
        # Its caller is not to learn the server's paths.
        print(error.strerror if isinstance(error, OSError) else error)
        sys.exit(REFUSED)
    sys.stdout.buffer.write(answer.encode())


if __name__ == "__main__":
    _main()
