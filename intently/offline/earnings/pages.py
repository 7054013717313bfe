"""Which of the pages' events earn, by the rules of `logs/page_events.py`."""

import sqlite3

import narwhals as nw
import polars as pl

from intently.core.fields import DAY
from intently.offline.archive import page_events
from intently.offline.archive.archive import Archive
from intently.storage.files import transaction

_TIME = pl.col("timestamp")


def judge_clients(
    ledger: sqlite3.Connection, archive: Archive, position: int, since: int
) -> tuple[int, pl.Series]:
    """The position to read from, and the keys from there on that are past an allowance.

    That is an earlier position than the one given if a client has turned out to be a proxy.
    """
    own, reported = page_events.own_and_reported(archive)
    pages = pl.concat([own, reported]).filter(pl.col("client").is_not_null())
    new = pages.filter(pl.col("position") >= position, since < _TIME)
    if (first := new.select(_TIME.min()).collect().item()) is None:
        return position, pl.Series("key", dtype=pl.Int64)
    day = first // DAY
    pages = pages.filter((day - page_events.PROXY_DAYS + 1) * DAY <= _TIME)
    spared = page_events.proxies(nw.from_native(pages))["client"]
    known = {client for (client,) in ledger.execute("SELECT client FROM proxies")}
    if found := set(spared) - known:
        theirs = pages.filter(pl.col("client").is_in(found)).select("position").min()
        earlier = min(position, theirs.collect().item())
        # In one step, so that a round that dies here still reads their events again.
        with transaction(ledger):
            ledger.executemany("INSERT INTO proxies VALUES (?)", zip(found))
            ledger.execute("UPDATE state SET position = ?", (earlier,))
        return judge_clients(ledger, archive, earlier, since)
    spared = pl.Series(list(known), dtype=pl.Int64)
    return position, page_events.over_allowance(pages.filter(day * DAY <= _TIME), spared)


def judge_purchases(ledger: sqlite3.Connection, archive: Archive, since: int) -> None:
    """A later order, or an undone import, can change the answer for any purchase."""
    keys = set(page_events.contradicted(*page_events.own_and_reported(archive, since)))
    before = {key for (key,) in ledger.execute("SELECT key FROM purchases WHERE NOT counted")}
    with transaction(ledger):
        ledger.executemany(
            "UPDATE purchases SET counted = ? WHERE key = ? AND source IS NULL",
            [(key in before, key) for key in keys ^ before],
        )
