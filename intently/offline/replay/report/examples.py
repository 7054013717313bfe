"""A few of the log's sessions beside the lists that they got."""

from dataclasses import dataclass
from random import Random
from typing import Any

import polars as pl

from intently.offline.replay.report.slices import main_slices
from intently.offline.replay.result import COLD_ITEMS, Replay

SESSIONS = 3
_LISTS = 3
_BESIDE_THE_BEST = ("auto:default", "poprank")  # the default, and the bestseller baseline
_REQUEST = ("density", "d_rec", "known_events", "slice", "case")


@dataclass(frozen=True)
class Entry:
    title: str
    hit: bool


@dataclass(frozen=True)
class Example:
    title: str
    known: bool
    shown: list[str]
    targets: list[str]
    lists: dict[str, list[Entry]]


def examples(replay: Replay) -> list[Example]:
    """The seed draws the sessions, then one request of each. How a list fared plays no part."""
    requests = replay.cases.select("visitor_id", "session_id", *_REQUEST, "shown").with_row_index()
    requests = requests.filter(pl.col("slice") != COLD_ITEMS)  # its lists are discovery's
    if known_events := replay.result.spec.known_events:
        requests = requests.filter(known_events=str(known_events[-1]))
    if not (revealing := requests.filter(pl.col("shown").list.len() > 0)).is_empty():
        requests = revealing
    sessions = requests.group_by("visitor_id", "session_id", maintain_order=True).agg("index")[
        "index"
    ]
    random = Random(replay.result.seed)
    drawn = random.sample(range(len(sessions)), min(SESSIONS, len(sessions)))
    rows = [random.choice(sessions[place].to_list()) for place in drawn]
    return [_example(replay, replay.cases.row(row, named=True)) for row in rows]


def _example(replay: Replay, request: dict[str, Any]) -> Example:
    def title(item: str) -> str:
        return replay.titles.get(item, item)

    same = replay.cases.filter(pl.col(name).eq_missing(request[name]) for name in _REQUEST)
    # In `given-n`, strategies that learn from other domains were given other clues.
    lists = {
        row["strategy"]: row["items"]
        for row in same.iter_rows(named=True)
        if row["shown"] == request["shown"]
    }
    where = request["slice"], request["density"], request["d_rec"]
    main = main_slices(replay.result)
    its = next(one for one in main if (one.name, one.density, one.d_rec) == where)
    best, *rest = [row.strategy for row in its.ranked if row.strategy in lists]
    rest.sort(key=lambda name: name not in _BESIDE_THE_BEST)
    return Example(
        title=its.title,
        known=request["known"],
        shown=[title(item) for item in request["shown"]],
        targets=[title(item) for item in request["targets"]],
        lists={
            name: [Entry(title(item), item in request["targets"]) for item in lists[name]]
            for name in [best, *rest][:_LISTS]
        },
    )
