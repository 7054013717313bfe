"""What a draft would have cost or gained: the archive's later visits, asked with it and without."""

import asyncio
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import NamedTuple

import polars as pl

from intently.app.engine import Engine
from intently.app.jobs.draft import DraftRequest, DraftResult, Side
from intently.core.fields import to_micros
from intently.core.filter import compared_with_page
from intently.core.plan import Plans
from intently.core.query import Query
from intently.core.rules import Boost, Exclusion, Reserve
from intently.core.serving import Snapshot
from intently.core.snapshot.models import Models
from intently.offline.archive.archive import Archive
from intently.offline.archive.table import EVENTS
from intently.offline.cases import timeline
from intently.offline.cases.history import (
    IS_PURCHASE,
    Case,
    NoCases,
    sample_visitors,
)
from intently.offline.progress import Report, silent
from intently.offline.replay.draft_verdict import Paired, judged
from intently.offline.replay.run import archived_events, archived_items, as_of_the_log, history_of
from intently.offline.train.training import train, train_models
from intently.settings import Settings
from intently.storage.database.catalog import CatalogDatabase
from intently.storage.live.sqlite import SqliteStore
from intently.storage.storage import Storage

# Somebody is waiting for the answer.
MOST_EVENTS, MOST_CASES = 200_000, 3000
_MOST_EMBEDDING_EFFORT = 0.25
_RANKED_BY_AUTO = ("for_you", "search", "on_sale")
_BOUGHT, _REST = "what people went on to buy", "the rest of people's orders"


class _Goal(NamedTuple):
    """The requests to play, and in words what their lists should have held."""

    requests: pl.DataFrame
    words: str


def replay_draft(storage: Storage, asked: DraftRequest, report: Report = silent) -> DraftResult:
    """Train once on the archive's earlier part, and play the rest. Raises NoCases."""
    archive, settings = Archive(storage), storage.settings
    with closing(as_of_the_log(*archived_items(storage))) as catalog:
        with archive.reading():
            latest = archived_events(archive).top_k(MOST_EVENTS, by=["timestamp", "position"])
            history = history_of(latest, catalog)
        cut = timeline.cut_time(history, timeline.TRAINING_SHARE)
        if cut is None or (earlier := history.filter(pl.col("timestamp") < cut)).is_empty():
            raise NoCases("The archive holds too few views and purchases to replay a draft on.")
        goal = _goal(asked, history, cut)
        requests = timeline.with_known(sample_visitors(goal.requests, MOST_CASES, 0), history, cut)
        training, asking = report.split(3, 1)
        models = _trained(asked, earlier, catalog, settings, training)
        shop = settings.model_copy(update={"placements": {}})
        engine = Engine(SqliteStore(), Snapshot("replay", models), catalog, shop)
        cases = (moment.case for moment in timeline.moments(history, cut, requests))
        pairs = asyncio.run(_play(engine, asked, requests, cases, asking))
    return judged(pairs, goal.words)


def _goal(asked: DraftRequest, history: pl.DataFrame, cut: int) -> _Goal:
    """Each request has `page`, the items that its list is about, and `typed`, its search."""
    base, targets = asked.draft.placement.base, pl.col("targets")
    viewed = pl.concat_list(pl.lit(history["item_id"]).gather("row"))
    orders = timeline.purchase_requests(history, cut)
    page = pl.lit([], pl.List(pl.String))
    if (base == "search") != (asked.current.placement.base == "search"):
        raise NoCases("A search and another kind of list answer different requests.")
    if base == "search":
        goal = _Goal(timeline.search_requests(history, cut), "what people chose after a search")
    elif base in ("bought_together", "cart") or (base == "similar" and _has_no_views(history)):
        # The page shows an order's first item, and the cart all but its last.
        page = targets.list.head(targets.list.len().clip(1, 101) - 1 if base == "cart" else 1)
        goal = _Goal(orders.unique("session", keep="last", maintain_order=True), _REST)
    elif base == "similar" or not history.select(IS_PURCHASE.any()).item():
        page = viewed if base == "similar" or _reads_page(asked) else page
        goal = _Goal(timeline.next_view_requests(history, cut), "the items that people viewed next")
    elif not _reads_page(asked):
        goal = _Goal(orders, _BOUGHT)
    elif _has_no_views(history):
        page, goal = targets.list.head(1), _Goal(orders, _REST)
    else:
        page, goal = viewed, _Goal(orders.filter(pl.col("views") > 0), _BOUGHT)
    typed = pl.lit(history["value"]).gather("row") if base == "search" else pl.lit(None, pl.String)
    requests = goal.requests.with_columns(page=page, typed=typed)
    requests = requests.with_columns(targets.list.set_difference("page"))
    requests = requests.filter(
        targets.list.len() > 0, (base != "cart") | (pl.col("page").list.len() > 0)
    )
    if requests.is_empty():
        raise NoCases(
            f"This placement is measured on {goal.words}, "
            "and the archive's latest visits hold no such case."
        )
    return goal._replace(requests=requests)


def _has_no_views(history: pl.DataFrame) -> bool:
    return "view" not in history["type"]


def _reads_page(asked: DraftRequest) -> bool:
    """Whether what the draft changes acts only on a page that is about an item."""

    def parts(side: Side) -> Iterator[tuple[object, bool]]:
        own = side.placement.rules
        written: list[Exclusion | Boost | Reserve] = [*own.exclude, *own.boost, *own.reserve]
        for conditions in (side.placement.filter, *(one.filter for one in written)):
            yield conditions, bool(compared_with_page(conditions))
        for rule in side.rules.values():
            yield rule, bool(rule.when or compared_with_page(rule.filter or {}))

    current, draft = ([part for part, reads in parts(side) if reads] for _, side in asked)
    return any((part in current) != (part in draft) for part in (*current, *draft))


def _trained(
    asked: DraftRequest,
    events: pl.DataFrame,
    catalog: CatalogDatabase,
    settings: Settings,
    report: Report,
) -> Models:
    """Only what the two sides read: the ranker takes longer than all the rest."""
    placements = [side.placement for _, side in asked]
    ranks = any(one.base in _RANKED_BY_AUTO for one in placements)
    effort = min(settings.training.embedding_effort, _MOST_EMBEDDING_EFFORT) if ranks else 0
    # With several threads, the same draft would not get the same answer twice.
    training = settings.training.model_copy(update={"embedding_effort": effort, "threads": 1})
    table = events.lazy().select(EVENTS.names())
    return (train if ranks else train_models)(table, catalog, training, report, shop=settings)[0]


async def _play(
    engine: Engine,
    asked: DraftRequest,
    requests: pl.DataFrame,
    cases: Iterable[Case],
    report: Report,
) -> list[Paired]:
    sides = [(side, Plans(side.merchandising)) for _, side in asked]
    pairs: list[Paired] = []
    try:
        for case, (page, typed) in zip(cases, requests["page", "typed"].iter_rows(), strict=True):
            time, lists = to_micros(case.query["at"]), []
            if case.send:
                await engine.track(case.send, time)
            for side, plans in sides:
                query = Query(**case.query, placement=side.name, item_ids=page or None, query=typed)
                reply = (await engine.serve(query, time, plans=plans)).reply
                lists.append([item["item_id"] for item in reply["items"]])
            current, draft = (
                len(set(one) & set(case.targets)) / len(case.targets) for one in lists
            )
            pairs.append(Paired(case.visitor, current, draft, lists[0] != lists[1]))
            report("Asking", len(pairs), len(requests))
    finally:
        await engine.store.close()
    return pairs
