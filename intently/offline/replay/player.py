"""Trains on a split, plays its questions through the engine, and records every list."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl

from intently.app.jobs.replay_spec import KnownEvents, ReplaySpec, Variant
from intently.core.fields import to_micros
from intently.core.query import Query
from intently.core.shop import Shop
from intently.core.snapshot.models import Models
from intently.offline.archive.table import EVENTS
from intently.offline.cases.history import Case, NoCases, sample_visitors
from intently.offline.progress import Report
from intently.offline.replay import clients
from intently.offline.replay.metrics import NO_LIST, marks
from intently.offline.replay.result import CASES
from intently.offline.train.training import train, train_models
from intently.settings import Training
from intently.storage.database.catalog import CatalogDatabase

_EVENTS_AT_ONCE = 100  # of the longest ids, that many still fit in one body
_ROWS_AT_ONCE = 20_000
_LISTS, _JOINT = ["shown", "targets", "items"], "\x00"


@dataclass(frozen=True, slots=True)
class Question:
    """One list to request. With no query, the case gets no list."""

    slice: str
    label: str
    targets: list[str]
    query: Query | None
    d_rec: str | None = None
    # Further slices that the same list counts in, each with its own targets.
    also: Mapping[str, list[str]] = field(default_factory=dict)


Turn = tuple[Case, Sequence[Question]]


@dataclass
class Findings:
    """What a protocol adds to its lists."""

    notes: list[str] = field(default_factory=list)
    statistics: dict[str, dict[str, float]] = field(default_factory=dict)
    cut: int | None = None
    catalog_size: int | None = None


def query_for(base: Query, variant: Variant, **options: Any) -> Query:
    """`base` for one variant. The protocol's `options` outrank the variant's."""
    chosen = variant.options.model_copy(update=options) if options else variant.options
    return base.model_copy(update={"strategy": variant.strategy, "options": chosen})


class Player:
    def __init__(
        self,
        spec: ReplaySpec,
        training: Training,
        catalog: CatalogDatabase,
        scratch: Path,
        report: Report,
        internal_fields: Sequence[str],
    ) -> None:
        self.spec = spec
        self.training = training
        self.catalog = catalog
        self.findings = Findings()
        self._shop = Shop(internal_fields=list(internal_fields))
        self._scratch = scratch
        # A round is one training and its requests.
        rounds = len(spec.density) * spec.subsamples or len(spec.known_events) or 1
        self._rounds = iter(report.split(*[1] * rounds))
        self._report = report
        self._tables = [pl.DataFrame(schema=CASES)]

    def note(self, sentence: str) -> None:
        if sentence not in self.findings.notes:
            self.findings.notes.append(sentence)

    def sample(self, rows: pl.DataFrame, cases_each: int = 1) -> pl.DataFrame:
        """Those of a protocol's cases that are played."""
        spec = self.spec
        if spec.known_only and (rows := rows.filter("known")).is_empty():
            raise NoCases("The training part knows none of the tested visitors. Drop --known-only.")
        sample = sample_visitors(rows, spec.max_cases // cases_each, spec.seed)
        if len(sample) < len(rows):
            self.note(
                f"Of {len(rows) * cases_each:,} cases, a random sample of visitors with "
                f"{len(sample) * cases_each:,} was asked. Raise --max-cases for more."
            )
        return sample

    def train(self, events: pl.DataFrame, about: str = "") -> Models:
        """Starts a round. `about` begins each of the training's notes."""
        table = events.lazy().select(EVENTS.names())
        with_auto = any(variant.strategy == "auto" for variant in self.spec.strategies)
        training = partial(train, shop=self._shop) if with_auto else train_models
        progress, self._report = next(self._rounds).split(1, 4)
        settings = self.training.model_copy(update={} if with_auto else {"embedding_effort": 0})
        models, summary = training(table, self.catalog, settings, progress)
        for note in [*summary.notes, *([str(summary.auto)] if summary.auto else [])]:
            self.note(about + note)
        return models

    def untrained(self) -> Models:
        """Starts a round with what a shop has before its first training."""
        self._report = next(self._rounds)
        return Models.untrained()

    def play(
        self,
        models: Models,
        turns: Iterable[Turn],
        total: int,
        density: str | None = None,
        known_events: KnownEvents | None = None,
    ) -> None:
        known = None if known_events is None else str(known_events)
        asyncio.run(self._play(models, turns, total, density, known))

    def cases(self) -> pl.DataFrame:
        return pl.concat(self._tables)

    async def _play(
        self,
        models: Models,
        turns: Iterable[Turn],
        total: int,
        density: str | None,
        known_events: str | None,
    ) -> None:
        connect = clients.over_http if self.spec.over_http else clients.in_process
        part = f"{known_events} events" if known_events else density
        stage = f"Asking ({part})" if part else "Asking"
        rows: list[tuple[Any, ...]] = []
        async with connect(models, self.catalog, self._shop, self._scratch) as client:
            for done, (case, questions) in enumerate(turns, 1):
                time = to_micros(case.query["at"])
                for start in range(0, len(case.send), _EVENTS_AT_ONCE):
                    await client.track(case.send[start : start + _EVENTS_AT_ONCE], time)
                about = case.number, case.visitor, case.session_id, case.known, case.views
                for one in questions:
                    items = (await client.recommend(one.query, time))["items"] if one.query else []
                    # A candidate with no score was not recommended, wherever it stands.
                    ranked = [item["item_id"] for item in items if item["score"] is not None]
                    length = len(ranked) if one.d_rec else self.spec.length
                    for name, targets in {one.slice: one.targets, **one.also}.items():
                        where = density, one.d_rec, known_events, name, one.label
                        found = marks(ranked, targets, length) if length else NO_LIST
                        lists = map(_JOINT.join, (case.shown, targets, ranked[:length]))
                        rows.append((*where, *about, *lists, *found))
                if len(rows) >= _ROWS_AT_ONCE:
                    self._keep(rows)
                if done % 20 == 0 or done == total:
                    self._report(stage, done, total)
                    await asyncio.sleep(0)  # lets Ctrl-C in
        self._keep(rows)

    def _keep(self, rows: list[tuple[Any, ...]]) -> None:
        # Polars takes text from Python many times faster than lists, so they come joined.
        table = pl.DataFrame(rows, schema=CASES | dict.fromkeys(_LISTS, pl.String), orient="row")
        lists = pl.col(_LISTS).str.split(_JOINT).list.filter(pl.element() != "")
        self._tables.append(table.with_columns(lists))
        rows.clear()
