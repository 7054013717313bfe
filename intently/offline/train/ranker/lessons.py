"""Cases to learn from: past moments, each seen through models that knew nothing after it."""

import asyncio
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from intently.app.catalog.database import CatalogDatabase
from intently.app.engine.core import ask_for
from intently.app.engine.engine import Engine
from intently.app.engine.plan import Plan
from intently.app.engine.query import Query
from intently.app.fields import DAY, to_micros
from intently.app.kernels import FloatTable, Mask
from intently.app.snapshot.format import Snapshot
from intently.app.snapshot.models import Models
from intently.app.store.sqlite import SqliteStore
from intently.app.strategies.auto import Auto
from intently.offline.cases import timeline
from intently.offline.cases.history import IS_PURCHASE, IS_VIEW, order_history, sample_visitors
from intently.offline.checks.size import LEAST_VISITS

Goal = Literal["purchases", "carts", "next views"]

_GOALS: dict[Goal, pl.Expr] = {
    "purchases": IS_PURCHASE,
    "carts": pl.col("type").is_in(["cart", "purchase"]),
    "next views": IS_VIEW,
}
# The log's last stretches, each with this share of a goal's visits, are cut off one after another.
_STRETCH = 0.12
_MOST_STRETCHES = 6
_CASES_PER_STRETCH = 3000
_ENOUGH_CASES = 8000
# Else one visitor who comes very often would teach more than a hundred others.
_CASES_PER_VISITOR = 30


@dataclass(frozen=True, slots=True)
class Lesson:
    features: FloatTable  # [candidate, feature]
    wanted: Mask
    seen: Mask
    # These count the targets that were not gathered too.
    targets: int
    new_targets: int


def choose_goal(events: pl.LazyFrame) -> tuple[Goal, list[int]] | None:
    """The strongest goal that the log has enough of, and its cuts, latest first."""
    for goal, reached in _GOALS.items():
        visits = events.filter(reached).group_by(
            "visitor_id", "session_id", day=pl.col("timestamp") // DAY
        )
        times = (
            visits.agg(pl.col("timestamp").min()).select("timestamp").collect()["timestamp"].sort()
        )
        if len(times) >= LEAST_VISITS:
            places = [int(len(times) * (1 - _STRETCH * n)) for n in range(1, _MOST_STRETCHES + 1)]
            cuts = sorted({times[place] for place in places} - {times[0]}, reverse=True)
            return goal, cuts
    return None


def stretches(
    events: pl.LazyFrame,
    catalog: CatalogDatabase,
    goal: Goal,
    cuts: list[int],
    train_before: Callable[[int], Models],
    seed: int,
) -> Iterator[list[Lesson]]:
    """The lessons between each cut and the one after it, latest stretch first."""
    end, count = 2**62, 0
    for cut in cuts:
        # A day on either side shows where the sessions at the edges begin and end.
        history = order_history(
            events.filter(pl.col("timestamp").is_between(cut - DAY, end + DAY)), catalog
        )
        asks = timeline.purchase_asks(history, cut, _GOALS[goal])
        if goal == "next views":  # and, before a session's first event, all its views
            asks = pl.concat([asks.filter(views=0), timeline.next_view_asks(history, cut)])
            asks = asks.sort("row", "views")
        first_later = history["timestamp"].search_sorted(end, "left")
        asks = asks.filter(pl.col("session") < first_later)
        asks = asks.filter(pl.int_range(pl.len()).over("person") < _CASES_PER_VISITOR)
        if len(asks):
            asks = timeline.with_known(
                sample_visitors(asks, _CASES_PER_STRETCH, seed), history, cut
            )
            engine = Engine(SqliteStore(), Snapshot(None, train_before(cut)), catalog)
            yield asyncio.run(_lessons(engine, timeline.moments(history, cut, asks)))
        end, count = cut, count + len(asks)
        if count >= _ENOUGH_CASES:
            return


async def _lessons(engine: Engine, moments: Iterator[timeline.Moment]) -> list[Lesson]:
    lessons = []
    shelf = engine.shelf
    for moment in moments:
        case = moment.case
        query, time = Query(**case.query), to_micros(case.query["at"])
        await engine.track(case.send, time)
        profile = engine.profile(query, (await engine.store.exchange([], query.owners))[1], time)
        # What is sold out today could be bought then.
        ask = ask_for(engine.snapshot.models, shelf, profile, query, Plan(), shelf.anything)
        auto = Auto(ask)
        rows, targets = auto.candidates(ask.eligible, ask.n), profile.rows(case.targets).tolist()
        touched, wanted = set(profile.own[0].tolist()), set(targets)
        lessons.append(
            Lesson(
                features=np.ascontiguousarray(auto.features(rows).T),
                wanted=np.array([row in wanted for row in rows.tolist()], np.bool_),
                seen=np.array([row in touched for row in rows.tolist()], np.bool_),
                targets=len(targets),
                new_targets=sum(row not in touched for row in targets),
            )
        )
    await engine.store.close()
    return lessons
