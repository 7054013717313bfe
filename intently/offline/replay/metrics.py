"""How good one list is, and from all the lists of a replay, its rows and verdicts."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from intently.app.jobs.replay_spec import ReplaySpec
from intently.core.kernels import DoubleTable
from intently.offline.replay.result import Interval, Row, Verdict

RESAMPLES = 1000
_SLICE = ["density", "d_rec", "known_events", "slice"]


class Marks(NamedTuple):
    recall: float | None
    precision: float | None
    mrr: float | None
    f1: float | None


NO_LIST = Marks(None, None, None, None)


def marks(ranked: Sequence[str], targets: Collection[str], length: int) -> Marks:
    """Hits count in the first `length` places; the reciprocal rank, in all of `ranked`."""
    places = [place for place, item in enumerate(ranked, 1) if item in targets]
    hits = sum(place <= length for place in places)
    recall, precision = hits / len(targets), hits / length
    f1 = 2 * precision * recall / (precision + recall) if hits else 0.0
    return Marks(recall, precision, 1 / places[0] if places else 0.0, f1)


def summarise(
    cases: pl.DataFrame, spec: ReplaySpec, catalog_size: int | None
) -> tuple[list[Row], list[Verdict]]:
    rows: list[Row] = []
    verdicts = []
    labels = [variant.label for variant in spec.strategies]
    for key, lists in cases.group_by(_SLICE, maintain_order=True):
        where = {name: value for name, value in zip(_SLICE, key, strict=True) if value}
        by_label = {str(name[0]): one for name, one in lists.group_by("strategy")}
        order = [label for label in labels if label in by_label]
        order += sorted(set(by_label) - set(order))
        resampled = _resampled(lists, order, spec.seed)
        found = {
            label: Row(
                strategy=label,
                visitors=lists["visitor_id"].n_unique(),
                recall_interval=_interval(resampled[label]),
                **where,
                **_figures(by_label[label], spec, catalog_size),
            )
            for label in order
        }
        rows += found.values()
        recalls = {one: recall for one in labels if (recall := found[one].recall) is not None}
        if len(recalls) > 1:
            winner, runner_up = sorted(recalls, key=recalls.__getitem__, reverse=True)[:2]
            lead = _interval(resampled[winner] - resampled[runner_up]) or (-1.0, 1.0)
            verdicts.append(
                Verdict(
                    **where,
                    winner=winner,
                    runner_up=runner_up,
                    lead=recalls[winner] - recalls[runner_up],
                    lead_interval=lead,
                    beyond_noise=lead[0] > 0 and not found[winner].too_small,
                )
            )
    return rows, verdicts


def _figures(lists: pl.DataFrame, spec: ReplaySpec, catalog_size: int | None) -> dict[str, Any]:
    figures = {name: lists[name].mean() for name in ("recall", "precision", "mrr")}
    figures["cases"] = len(lists)
    if spec.protocol == "given-n":
        figures["f1"] = lists["f1"].mean()
        figures["user_coverage"] = lists["recall"].is_not_null().mean()
        figures["users"] = len(lists) // spec.draws
    else:
        figures["known_share"] = lists["known"].mean()
    if catalog_size:
        figures["catalog_coverage"] = (
            lists["items"].explode().drop_nulls().n_unique() / catalog_size
        )
    return figures


def _resampled(lists: pl.DataFrame, labels: list[str], seed: int) -> dict[str, DoubleTable]:
    """Each strategy's recall on the same resamples of visitors, whose cases are not independent."""
    visitors = lists["visitor_id"].unique(maintain_order=True)
    totals = lists.group_by("visitor_id", "strategy").agg(
        sum=pl.col("recall").sum(), count=pl.col("recall").count()
    )
    visitor = totals["visitor_id"].cast(pl.Enum(visitors)).to_physical().to_numpy()
    strategy = totals["strategy"].cast(pl.Enum(labels)).to_physical().to_numpy()
    table = np.zeros((2, len(labels), len(visitors)))
    table[:, strategy, visitor] = totals.select("sum", "count").to_numpy().T
    random, size = np.random.default_rng(seed), len(visitors)
    draws = [
        table @ np.bincount(random.integers(size, size=size), minlength=size).astype(np.float64)
        for _ in range(RESAMPLES)
    ]
    sums, counts = np.stack(draws, axis=-1)
    return dict(zip(labels, sums / np.where(counts, counts, np.nan), strict=True))


def _interval(values: DoubleTable) -> Interval | None:
    values = values[~np.isnan(values)]
    if not len(values):
        return None
    low, high = np.percentile(values, [2.5, 97.5])
    return float(low), float(high)
