"""How much memory a training or a replay may take, and the latest part of a log that fits."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

import narwhals as nw
import polars as pl

from intently.core.fields import MINUTE, to_datetime
from intently.offline.frames import TIME, Frame, collect

GB = 10**9
Job = Literal["training", "replay"]
# Bytes at a job's peak. They are set a little above what the benchmarks' shops take. A replay also
# holds the whole log as a table.
_ANY_SHOP, _A_VISITOR, _AN_ITEM = GB, 1000, 3000
_AN_EVENT: dict[Job, int] = {"training": 250, "replay": 700}
# Fewer events would save little of `_ANY_SHOP`, so these are kept whatever the limit.
LEAST_EVENTS = 500_000
_SHARE_OF_FREE = 0.9
_ROOT = Path("/")
# For each version of cgroups: its controller, which is also its folder; the file of a group's
# limit; and the line of memory.stat with what the group's processes hold besides cached files.
_CGROUPS = ("", "memory.max", "anon"), ("memory", "memory.limit_in_bytes", "total_rss")


class Fitting(NamedTuple):
    events: Frame
    left_out: int = 0
    note: str | None = None


def latest_that_fit(job: Job, events: Frame, products: int, memory_gb: float) -> Fitting:
    """All the events, or the latest for which the job is expected to fit, and a note that says so.

    `products` is the catalog's size. `memory_gb` is the setting, where 0 means what is free.
    """
    by_minute = events.with_columns(minute=TIME // MINUTE).group_by("minute").agg(events=nw.len())
    minutes = collect(by_minute).sort("minute", descending=True)
    counts = minutes["events"].cast(pl.Int64).cum_sum()
    room = memory_gb * GB or _SHARE_OF_FREE * free_memory()
    if counts.is_empty() or (total := counts[-1]) <= LEAST_EVENTS:
        return Fitting(events)
    kept, last, least = events, len(counts) - 1, counts.search_sorted(LEAST_EVENTS)
    whole = needed = _needed(job, kept, products)
    fixed = _ANY_SHOP + _AN_ITEM * products
    # Visitors and items shrink more slowly than events do, so this takes a few rounds.
    while needed > room and last > least:
        wanted = counts[last] * min(max(room - fixed, 0) / (needed - fixed), 0.97)
        last = max(counts.search_sorted(int(wanted), "right") - 1, least)
        kept = events.filter(minutes["minute"][last] * MINUTE <= TIME)
        needed = _needed(job, kept, products)
    if counts[last] == total:
        return Fitting(events)
    note = (
        f"To fit in memory, this {job} used only the latest {counts[last]:,} of {total:,} "
        f"events, from {to_datetime(minutes['minute'][last] * MINUTE):%Y-%m-%d %H:%M} UTC on. "
        f"All would need about {whole / GB:.1f} GB, and it had {room / GB:.1f} GB"
        f"{' by `training.memory_gb`' if memory_gb else ''}. No event was deleted."
    )
    return Fitting(kept, total - counts[last], note)


def _needed(job: Job, events: Frame, products: int) -> int:
    # Exact counts would themselves take memory that grows with the log.
    sizes = pl.len(), pl.col("visitor_id", "item_id").approx_n_unique()
    rows, visitors, items = events.to_native().select(*sizes).collect(engine="streaming").row(0)
    return int(
        _ANY_SHOP + _AN_EVENT[job] * rows + _A_VISITOR * visitors + _AN_ITEM * max(items, products)
    )


def free_memory() -> float:
    """The bytes that this process can still get, within the limits of its container or service.

    Only Linux says, and only Linux kills a process for taking more. Elsewhere it is infinite.
    """
    try:
        free = 1024 * _figure(_ROOT / "proc/meminfo", "MemAvailable:")
    except FileNotFoundError:
        return float("inf")
    return max(min([free, *_left_by_cgroups()]), 0)


def _left_by_cgroups() -> Iterator[int]:
    lines = (_ROOT / "proc/self/cgroup").read_text().splitlines()
    groups = {line.split(":")[1]: Path(line.split(":", 2)[2].lstrip("/")) for line in lines}
    for controller, limit, held in _CGROUPS:
        own = groups.get(controller, Path())
        for group in (own, *own.parents):
            folder = _ROOT / "sys/fs/cgroup" / controller / group
            with suppress(OSError, ValueError):  # it is hidden from a container, or has no limit
                yield int((folder / limit).read_text()) - _figure(folder / "memory.stat", held)


def _figure(file: Path, name: str) -> int:
    words = file.read_text().split()
    return int(words[words.index(name) + 1])
