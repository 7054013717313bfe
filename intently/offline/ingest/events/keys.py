"""The key under which a row of a log counts once, and one row for each key."""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from intently.core.events import ITEM_TYPES, KEY_SEPARATOR, REFUND, digest
from intently.offline.archive.table import EVENTS

# About this many rows are in memory at once, whatever the size of the log.
PART_ROWS = 250_000
_RUN_GROUP_ROWS = 8192

ORDERED = (pl.col("type") == "purchase") & pl.col("order_id").is_not_null()
_REFUND = pl.col("type") == REFUND
_NAMED = ORDERED | pl.col("event_id").is_not_null()


def with_keys(rows: pl.DataFrame) -> pl.DataFrame:
    """Add `key`. Rows with an order or event id get that of `Event.record`.

    Archives hold these keys, so what goes into them must not change.
    """

    def joined(tag: str, *parts: str | pl.Expr) -> pl.Expr:
        return pl.concat_str(pl.lit(tag), *parts, separator=KEY_SEPARATOR)

    item = pl.col("item_id").fill_null("")
    visitor = pl.col("written_visitor").fill_null("")
    thing = pl.when(pl.col("type").is_in(ITEM_TYPES)).then("item_id").otherwise("value")
    units, event = (
        pl.col("quantity").cast(pl.String).fill_null(""),
        pl.col("event_id").fill_null(""),
    )
    texts = rows.select(
        pl.when(ORDERED)
        .then(joined("order", "order_id", item))
        .when(_REFUND)
        .then(joined(REFUND, "order_id", item, units, event))
        .when(_NAMED)
        .then(joined("event", visitor, "event_id", item))
        .otherwise(joined("row", visitor, "type", thing, "written_time"))
    ).to_series()
    return rows.with_columns(key=pl.Series(list(map(digest, texts.to_list())), dtype=pl.Int64))


def unique_parts(
    batches: Iterable[pl.DataFrame], scratch: Path, report: Callable[[int, int], None]
) -> Iterator[pl.DataFrame]:
    """One file's events, each key once, in parts that each hold one range of keys.

    Rows that share a key can lie anywhere in the file. So runs sorted by key go to disk, and come
    back a range at a time; Parquet's statistics skip the rest of each run.
    """
    with TemporaryDirectory(dir=scratch) as folder:
        runs: list[Path] = []
        for run in _runs(batches):
            runs.append(Path(folder).absolute() / f"{len(runs)}.parquet")
            run.sort("key").write_parquet(
                runs[-1], compression="lz4", row_group_size=_RUN_GROUP_ROWS
            )
        edges = [2**64 * step // len(runs) - 2**63 for step in range(len(runs))]
        for done, (low, high) in enumerate(pairwise([*edges, 2**63]), 1):
            within = pl.col("key").is_between(low, high - 1)
            rows = pl.scan_parquet(runs, glob=False).filter(within).collect().sort("position")
            yield _with_guests(_count_equal_rows(rows).filter(pl.col("key").is_first_distinct()))
            report(done, len(runs))


def _runs(batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    waiting: list[pl.DataFrame] = []
    for batch in batches:
        waiting.append(
            batch.match_to_schema(EVENTS, missing_columns="insert", extra_columns="ignore")
        )
        if sum(map(len, waiting)) >= PART_ROWS:
            yield pl.concat(waiting)
            waiting = []
    if waiting:
        yield pl.concat(waiting)


def _count_equal_rows(rows: pl.DataFrame) -> pl.DataFrame:
    """Equal rows with no id are separate events, so a key includes its row's rank among them.

    So are two guests' events under one placeholder and one event id. Only the lowest bits change,
    so the key stays near its part's range.
    """
    position = pl.col("position")
    person = pl.coalesce("visitor_id", pl.col("timestamp").cast(pl.String))
    first = pl.when(_NAMED).then(position.min().over("key", person)).otherwise(position)
    before = pl.col("first").rank("dense").over("key").cast(pl.Int64) - 1
    key = pl.col("key") ^ pl.when(ORDERED | _REFUND).then(0).otherwise(before)
    return rows.with_columns(first=first).with_columns(key=key).drop("first")


def _with_guests(rows: pl.DataFrame) -> pl.DataFrame:
    """An event that names nobody gets a visitor of its own, the same in every import."""
    own = "guest:" + pl.col("key").reinterpret(signed=False).cast(pl.String)
    return rows.with_columns(pl.col("visitor_id").fill_null(own))
