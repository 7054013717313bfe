"""Export or erase one person. The API runs this as a process, since it never loads polars."""

import json
import os
import pickle
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import polars as pl

from intently.app.privacy import REFUSED, Erased, Export
from intently.clock import now
from intently.core.emails import ids_of
from intently.core.erasures import Erasures
from intently.core.errors import UserError
from intently.core.events import SESSION_GAP
from intently.core.fields import to_datetime
from intently.offline.archive.archive import Archive
from intently.offline.archive.draining import with_store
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
    """The person's events, archived or not, but for those that are erased."""
    all_browsers: list[str] = []
    found = []
    with _everything(storage, with_store(storage, lambda store: store.records())) as events:
        for one in ids_of(person):
            browsers, rows, _ = _around(one, events, read_erasures(storage))
            all_browsers += [browser for browser in browsers if browser not in all_browsers]
            rows = rows.unique("key", keep="first").sort("timestamp", "position", nulls_last=True)
            found.append(rows.filter(OWNER.eq(one) | _anonymous_and_theirs(one)))
    own = pl.concat(found).unique("key", maintain_order=True).sort(_TIME, maintain_order=True)
    exported = [
        {name: value for name, value in row.items() if value is not None}
        | {"timestamp": to_datetime(row["timestamp"])}
        for row in own.drop("key", "position", "client").iter_rows(named=True)
    ]
    return Export(id=person, browser_ids=all_browsers, events=exported)


def erase(storage: Storage, person: str) -> Erased:
    """Hide the events of the person and their browsers, and delete their profiles and cases."""
    ids, time, earlier = ids_of(person), now(), read_erasures(storage)
    # First of all, so that they are hidden even if the archive cannot be read.
    erasure_records.erase(storage, until := dict.fromkeys(ids, time))
    waiting = None
    with suppress(StoreUnavailable):  # the purge finds the browsers that only the streams know
        waiting = with_store(storage, lambda store: store.records())
    all_browsers: list[str] = []
    with _everything(storage, waiting or []) as events:
        for one in ids:
            browsers, rows, erased = _around(one, events, earlier)
            all_browsers += [browser for browser in browsers if browser not in all_browsers]
            latest = dict(rows.group_by(OWNER).agg(_TIME.max()).iter_rows())
            # `erased` has the browsers of an earlier request that got no further than the ids.
            until = erased | until
            # An event from a clock that is ahead is still an earlier event.
            for owner in (one, *browsers):
                until[owner] = max(time, latest.get(owner, 0), until.get(owner, 0))
    erasure_records.erase(storage, until)
    try:
        forget_erased(storage, until)
    except StoreUnavailable:
        waiting = None
    erase_from_replays(storage)
    at, degraded = to_datetime(time), waiting is None
    return Erased(id=person, browser_ids=all_browsers, erased_at=at, degraded=degraded)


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
    """Returns three things about a person.

    Their browsers. Their events and all of those browsers' events, whoever was logged in. And the
    ids in those events that are erased already, with their times.
    """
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
        # An OSError's full text would show the API's caller a path on the server.
        print(error.strerror if isinstance(error, OSError) else error)
        sys.exit(REFUSED)
    sys.stdout.buffer.write(answer.encode())


if __name__ == "__main__":
    _main()
