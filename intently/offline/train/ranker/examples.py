"""Training examples: past requests, each scored by models trained only on earlier events."""

import asyncio
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import narwhals as nw
import numpy as np
import polars as pl

from intently.app.engine import Engine
from intently.core.answer import request_context
from intently.core.auto.strategy import Auto
from intently.core.fields import DAY, to_micros
from intently.core.kernels import FloatTable, Mask
from intently.core.plan import Plan
from intently.core.profile.interests import PURCHASES
from intently.core.query import Query
from intently.core.serving import Snapshot
from intently.core.shop import Shop
from intently.core.snapshot.models import Models
from intently.offline.archive.sessions import OWNER, TIME_ORDER
from intently.offline.cases import timeline
from intently.offline.cases.history import order_history, sample_visitors
from intently.offline.checks.run import LEAST_VISITS
from intently.offline.frames import TIME, Events, Frame, beside, collect
from intently.storage.database.catalog import CatalogDatabase
from intently.storage.live.sqlite import SqliteStore

Goal = Literal["purchases", "carts", "next views"]

_GOALS: dict[Goal, list[str]] = {
    "purchases": ["purchase"],
    "carts": ["cart", "purchase"],
    "next views": ["view"],
}
_STRAY = 0.001  # a goal that is this much rarer than a weaker one is not really being recorded
# The log's last folds, each with this share of a goal's visits, are cut off one after another.
_FOLD = 0.12
_MOST_FOLDS = 6
# Each fold costs a training of the other models, so in a large shop the last fold gives them all.
_ENOUGH_CASES, _MOST_CASES = 7000, 9000
# Otherwise one very frequent visitor would outweigh a hundred others.
_CASES_PER_VISITOR = 30


@dataclass(frozen=True, slots=True)
class Example:
    features: FloatTable  # [candidate, feature]
    wanted: Mask
    seen: Mask
    bought: Mask
    # These also count the targets that are not among the candidates.
    targets: int
    new_targets: int


def choose_goal(events: Events) -> tuple[Goal, list[int]] | None:
    """The strongest goal that the log records, and its cuts, latest first; None if it has too few.

    A weaker goal is no stand-in: a ranker of views orders purchases worse than the blend does.
    """
    stronger = 0
    for goal, types in _GOALS.items():
        reached = nw.from_native(events).filter(nw.col("type").is_in(types))
        visits = reached.with_columns(day=TIME // DAY).group_by("visitor_id", "session_id", "day")
        times = collect(visits.agg(TIME.min()).select("timestamp"))["timestamp"].sort()
        if len(times) >= max(LEAST_VISITS, stronger / _STRAY):
            places = [int(len(times) * (1 - _FOLD * n)) for n in range(1, _MOST_FOLDS + 1)]
            cuts = sorted({times[place] for place in places} - {times[0]}, reverse=True)
            return goal, cuts
        stronger = max(stronger, len(times))
    return None


def folds(
    events: Events,
    catalog: CatalogDatabase,
    goal: Goal,
    cuts: list[int],
    train_before: Callable[[int], Models],
    seed: int,
    shop: Shop | None = None,
) -> Iterator[list[Example]]:
    """The examples between each cut and the one after it, latest fold first."""
    end, count = 2**62, 0
    for cut in cuts:
        # A day on either side shows where the sessions at the edges begin and end.
        window = nw.from_native(events).filter(TIME.is_between(cut - DAY, end + DAY))
        reached = window.filter(cut <= TIME, nw.col("type").is_in(_GOALS[goal]))
        # Only the events of the sampled visitors are fetched into this process.
        visitors = choose_visitors(reached, end, _MOST_CASES, seed)
        history = order_history(events_around(window, visitors).lazy(), catalog)
        requests = timeline.purchase_requests(history, cut, pl.col("type").is_in(_GOALS[goal]))
        if goal == "next views":  # and, before a session's first event, all its views
            requests = pl.concat(
                [requests.filter(views=0), timeline.next_view_requests(history, cut)]
            )
            requests = requests.sort("row", "views")
        first_later = history["timestamp"].search_sorted(end, "left")
        requests = requests.filter(pl.col("session") < first_later)
        requests = requests.join(visitors, on="visitor_id", how="semi", maintain_order="left")
        requests = requests.filter(pl.int_range(pl.len()).over("person") < _CASES_PER_VISITOR)
        if len(requests):
            requests = sample_visitors(requests, _MOST_CASES - count, seed)
            requests = timeline.with_known(requests, history, cut)
            engine = Engine(SqliteStore(), Snapshot(None, train_before(cut)), catalog, shop)
            yield asyncio.run(_examples(engine, timeline.moments(history, cut, requests)))
            del engine  # before the next cut's models are trained
        end, count = cut, count + len(requests)
        if count >= _ENOUGH_CASES:
            return


def choose_visitors(reached: Frame, end: int, most: int, seed: int) -> pl.DataFrame:
    """The `visitor_id`s of these events; if over `most` come before `end`, a sample of those."""
    # In the order of time, so that renaming them changes nothing.
    firsts = collect(reached.group_by("visitor_id").agg(nw.col(*TIME_ORDER).min()))
    firsts = firsts.sort(*TIME_ORDER, "visitor_id")
    if (inside := firsts["timestamp"].search_sorted(end, "left")) > most:
        firsts = firsts[np.random.default_rng(seed).choice(inside, most, replace=False)]
    return firsts.select("visitor_id")


def events_around(events: Frame, visitors: pl.DataFrame) -> pl.DataFrame:
    """All events of these visitors, and of the other devices of their customers."""

    def among(frame: Frame, ids: pl.DataFrame) -> Frame:
        return frame.join(beside(frame, ids), on=ids.columns, how="semi")

    customers = collect(among(events, visitors).select(owner=OWNER).unique())
    owners = pl.concat([customers, visitors.rename({"visitor_id": "owner"})]).unique()
    devices = among(events.with_columns(owner=OWNER), owners).select("visitor_id").unique()
    return collect(among(events, collect(devices)))


async def _examples(engine: Engine, moments: Iterator[timeline.Moment]) -> list[Example]:
    examples = []
    for moment in moments:
        case = moment.case
        query, time = Query(**case.query), to_micros(case.query["at"])
        await engine.track(case.send, time)
        catalog = engine.at(time).catalog
        profile = engine.profile(query, (await engine.store.exchange([], query.owners))[1], time)
        # What is sold out today could be bought then.
        request = request_context(
            engine.snapshot.models, catalog, profile, query, Plan(), catalog.anything
        )
        auto = Auto(request)
        rows = auto.shortlist(request.eligible, request.n)
        targets = profile.rows(case.targets).tolist()
        touched, wanted = set(profile.own[0].tolist()), set(targets)
        bought = set(profile.touched[profile.own[1][:, PURCHASES] > 0].tolist())
        examples.append(
            Example(
                features=np.ascontiguousarray(auto.features(rows).T),
                wanted=np.array([row in wanted for row in rows.tolist()], np.bool_),
                seen=np.array([row in touched for row in rows.tolist()], np.bool_),
                bought=np.array([row in bought for row in rows.tolist()], np.bool_),
                targets=len(targets),
                new_targets=sum(row not in touched for row in targets),
            )
        )
    await engine.store.close()
    return examples
