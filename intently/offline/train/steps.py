"""Each session as a sequence of distinct things: what `auto`'s tables are counted from."""

import narwhals as nw

from intently.core.events import Kind
from intently.offline.archive.sessions import TIME_ORDER
from intently.offline.frames import Frame, keep
from intently.offline.train.log import ON_ITEM, Log, days_before
from intently.offline.train.trainer import Trainer

# Beyond this, a session is a crawler's or a wholesaler's, and its pairs would cost its square.
MAX_STEPS = 100


def steps(log: Log) -> Frame:
    """session, visitor, step, days (before the log's end), carted, bought, and origin: an item's
    row, or the number of items plus a word's row."""
    kind = nw.col("kind")
    origin = nw.col("thing") + (~ON_ITEM).cast(nw.Int32) * len(log.items)
    return keep(
        log.events.filter(kind != Kind.UNCART.value)
        .with_columns(
            origin=origin.cast(nw.Int32),
            carted=kind.is_in([Kind.CART.value, Kind.WISHLIST.value]).cast(nw.Int8),
            bought=(kind == Kind.PURCHASE.value).cast(nw.Int8),
        )
        .group_by("session", "origin")
        .agg(nw.col(*TIME_ORDER).min(), nw.col("visitor", "carted", "bought").max())
        .with_columns(
            step=nw.col("origin").cum_count().over("session", order_by=[*TIME_ORDER, "origin"]),
            days=days_before(log.end).cast(nw.Float32),
        )
        .with_columns(nw.col("step").cast(nw.Int32))
        .drop(*TIME_ORDER)
    )


def fading(half_life_days: float) -> nw.Expr:
    return (nw.col("days").cast(nw.Float64) * (-0.6931471805599453 / half_life_days)).exp()


TRAINER = Trainer("steps", steps, ["screened_log"], "Sequences", weight=2)
