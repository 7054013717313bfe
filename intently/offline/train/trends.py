"""How each item is doing lately. A visitor counts once for an item, so nobody can make a trend."""

from typing import Any

import narwhals as nw
import numpy as np

from intently.core.snapshot import models
from intently.core.snapshot.models import Trends
from intently.offline.frames import Frame, collect
from intently.offline.train.log import Log
from intently.offline.train.steps import fading
from intently.offline.train.trainer import Trainer

HALF_LIFE_DAYS = 4.0
_ORDER_HALF_LIFE_DAYS = 14
_LASTING_HALF_LIFE_DAYS = 45
# A visitor with more items than this has that much weight, shared among them.
_MOST_WEIGHT = 200
_PRIOR_VISITORS = 20


def train_trends(log: Log, steps: Frame) -> Trends:
    own = (
        steps.filter(nw.col("origin") < len(log.items))
        .with_columns(order_size=nw.col("bought").cast(nw.Int32).sum().over("session"))
        .with_columns(
            part=fading(_ORDER_HALF_LIFE_DAYS) * nw.col("bought") / nw.col("order_size").clip(1),
            first=nw.col("days"),
            recent=fading(HALF_LIFE_DAYS),
            sold=fading(HALF_LIFE_DAYS) * nw.col("bought"),
            lasting=fading(_LASTING_HALF_LIFE_DAYS) * nw.col("bought"),
            wanted=fading(HALF_LIFE_DAYS) * nw.max_horizontal("bought", "carted"),
            orders=nw.col("bought").cast(nw.Int64),
        )
        .group_by("visitor", "origin")
        .agg(
            nw.col(
                "first", "part", "recent", "sold", "lasting", "wanted", "bought", "carted"
            ).max(),
            nw.col("days").min(),
            nw.col("orders").sum(),
        )
        .with_columns(size=nw.len().over("visitor"))
    )
    weight = (_MOST_WEIGHT / nw.col("size")).clip(upper_bound=1)
    items = collect(
        own.with_columns(
            nw.col("recent", "sold", "lasting", "wanted") * weight,
            nw.col("bought").cast(nw.Int64),
            keen=nw.max_horizontal("bought", "carted").cast(nw.Int64),
            again=(nw.col("orders") > 1).cast(nw.Int64),
        )
        .group_by("origin")
        .agg(
            nw.col(
                "recent", "sold", "lasting", "wanted", "bought", "keen", "again", "orders"
            ).sum(),
            nw.col("part").sum(),
            nw.col("first").max(),
            nw.col("days").min(),
            visitors=nw.len(),
        )
    ).sort("origin")
    column = {name: items[name].to_numpy().astype(np.float64) for name in items.columns}

    def share(name: str) -> Any:
        return column[name] * len(items) / max(column[name].sum(), 1e-300)

    def rate(part: str, whole: str) -> Any:
        """Against the shop's own rate, towards which an item with few visitors is drawn."""
        usual = max(column[part].sum(), 1) / max(column[whole].sum(), 1)
        return (column[part] / usual + _PRIOR_VISITORS) / (column[whole] + _PRIOR_VISITORS)

    table = np.zeros((len(log.items), models.TREND_COLUMNS), np.float32)
    rows = items["origin"].to_numpy()
    for index, values in {
        models.TREND: share("recent") + share("wanted") + share("sold"),
        models.INTEREST: share("recent"),
        models.SALES: share("sold"),
        models.LASTING_SALES: share("lasting"),
        models.ORDER_SHARE: share("part"),
        models.CONVERSION: rate("keen", "visitors"),
        models.REBOUGHT: rate("again", "bought"),
        models.DAYS_KNOWN: np.minimum(column["first"], 30),
        models.DAYS_QUIET: column["days"],
    }.items():
        table[rows, index] = values
    trend = table[:, models.TREND].astype(np.float64).round(9)
    order = np.argsort(-trend, kind="stable")[: np.count_nonzero(trend)]
    repeats = column["orders"].sum() - column["bought"].sum()
    return Trends(table, order.astype(np.int32), float(repeats / max(column["orders"].sum(), 1)))


TRAINER = Trainer("trends", train_trends, ["screened_log", "steps"], "Trends", weight=2)
