"""What a replay found."""

from dataclasses import dataclass
from typing import Any

import polars as pl
from pydantic import (
    BaseModel,
    SerializerFunctionWrapHandler,
    computed_field,
    field_serializer,
    model_serializer,
)

from intently.app.jobs.advice import for_replay
from intently.app.jobs.replay_spec import KnownEvents, Protocol, ReplaySpec

Interval = tuple[float, float]
# A bootstrap over fewer visitors than this says nothing about the noise.
LEAST_VISITORS = 20
# The slice of `timeline` with those of discovery's targets that have no event before the cut.
COLD_ITEMS = "cold_items"

# One row for each list in each slice that it counts in.
CASES = pl.Schema(
    {
        "density": pl.String(),  # `session` on subsamples: "3-3"
        "d_rec": pl.String(),  # `given-n`
        "known_events": pl.String(),  # `timeline` with `known_events`: "2000" or "all"
        "slice": pl.String(),
        "strategy": pl.String(),  # the variant's label
        "case": pl.Int64(),  # the same for every strategy, and across slices
        "visitor_id": pl.String(),
        "session_id": pl.String(),
        "known": pl.Boolean(),  # the training part had this visitor
        "views": pl.Int64(),  # how many views of the current session had been revealed
        "shown": pl.List(pl.String),  # those views' items; for `given-n`, the learning set
        "targets": pl.List(pl.String),
        "items": pl.List(pl.String),  # the list, cut to the spec's length
        # In `given-n`, these are null for a draw that got no list.
        "recall": pl.Float64(),
        "precision": pl.Float64(),
        "mrr": pl.Float64(),
        "f1": pl.Float64(),
    }
)


def known_events_in_words(known_events: KnownEvents | None) -> str:
    if known_events == 0:
        return "the catalog alone"
    if isinstance(known_events, int):
        return f"{known_events:,} known event{'s' * (known_events > 1)}"
    return "all events"


class _Sparse(BaseModel):
    """Leaves out the fields that do not apply to its protocol."""

    @model_serializer(mode="wrap")
    def _applicable(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {name: one for name, one in serialize(self).items() if name in self.model_fields_set}


class Row(_Sparse):
    """One strategy on one slice. Figures are null where it gave no list at all (`given-n`)."""

    strategy: str
    slice: str
    density: str | None = None
    d_rec: str | None = None
    known_events: KnownEvents | None = None
    cases: int
    visitors: int | None = None  # whose cases these are; results of earlier releases lack it
    known_share: float | None = None  # of the cases, those whose visitor the training part knew
    recall: float | None
    recall_interval: Interval | None  # 95%, by a bootstrap over visitors
    precision: float | None
    mrr: float | None
    catalog_coverage: float | None = None  # `timeline`
    f1: float | None = None  # `given-n`, as are the next two
    user_coverage: float | None = None
    users: int | None = None

    @property
    def too_small(self) -> bool:
        return self.visitors is not None and self.visitors < LEAST_VISITORS


class Verdict(_Sparse):
    """The best recall on one slice, against the next best on the same visitors."""

    slice: str
    density: str | None = None
    d_rec: str | None = None
    known_events: KnownEvents | None = None
    winner: str
    runner_up: str
    lead: float
    lead_interval: Interval  # 95%, by a paired bootstrap over visitors
    beyond_noise: bool


class Data(BaseModel):
    events: int
    types: dict[str, int]
    visitors: int
    sessions: int
    items: int
    catalog_items: int
    first: str  # ISO 8601
    last: str
    hash: str  # of the events and the catalog


class Result(BaseModel):
    protocol: Protocol
    seed: int
    version: str
    spec: ReplaySpec
    training: dict[str, Any]
    data: Data
    cut: str | None  # `timeline`
    results: list[Row]
    verdicts: list[Verdict]
    # The papers' descriptions of their data, as {column: {row: figure}}: Jannach et al.'s Table 1
    # for `session`, Zanker and Jessenitschnig's Table III for `given-n`.
    statistics: dict[str, dict[str, float]]
    suggested_options: dict[str, Any] | None  # `given-n`: `priority` and `weights` for this log
    notes: list[str]  # what a reader must know, in whole sentences

    @field_serializer("notes")
    def _without_flags(self, notes: list[str]) -> list[str]:
        """The API gives the same JSON as the command, and its callers have only the spec."""
        return [for_replay(note) for note in notes]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def too_small(self) -> bool:
        """Whether no slice has enough visitors to compare strategies on."""
        return all(row.too_small for row in self.results)


@dataclass(frozen=True)
class Replay:
    result: Result
    cases: pl.DataFrame  # CASES
    titles: dict[str, str]  # for the items in `cases` that have one
