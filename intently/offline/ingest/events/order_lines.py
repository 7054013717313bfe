"""An order's lines: the fields that they share, and several lines of one item as one purchase."""

from collections.abc import Iterable, Iterator

import polars as pl

from intently.offline.ingest.events.keys import ORDERED

_OF_THE_ORDER = (
    *("timestamp", "visitor_id", "user_id", "email"),
    *("status", "cancelled_at", "currency"),
)
_POSITION = pl.col("position")


class Orders:
    """For exports in which an order's own fields may stand on its first line only."""

    def __init__(self) -> None:
        self._last: list[pl.DataFrame] = []

    def complete(self, rows: pl.DataFrame) -> pl.DataFrame:
        """These fields for each row. Takes a file's batches in order: an order may span two."""
        order, before = pl.col("order_id"), len(self._last)
        shared = [name for name in _OF_THE_ORDER if rows[name].dtype == pl.String]
        rows = pl.concat([*self._last, rows.select(order, *shared)]).with_columns(
            pl.coalesce(name, pl.when(order.is_not_null()).then(pl.col(name).max().over(order)))
            for name in shared
        )
        self._last = [rows.tail(1)] if len(rows) else []
        return rows.slice(before)


class Merging:
    """Makes one purchase of an order's lines of one item, such as two sizes of a shirt.

    Only one listing of an order is summed: purchases that follow each other with the same order,
    time and `record`. An order that is listed again, as when a page reports it twice or two
    exports were joined, is a repeat.
    """

    def __init__(self, *, equal_lines_repeat: bool) -> None:
        self._equal_lines_repeat = equal_lines_repeat
        self.merged = 0  # lines that became part of an earlier one

    def apply(self, batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        """The events of one file's batches, in no order."""
        waiting: list[pl.DataFrame] = []
        for events in batches:
            yield events.filter(~ORDERED)
            lines = pl.concat([*waiting, events.filter(ORDERED)])
            # The last listing may go on in the next batch.
            is_last = _listing() == _listing().max()
            waiting = [lines.filter(is_last)]
            yield self._merge(lines.filter(~is_last))
        yield from map(self._merge, waiting)

    def _merge(self, lines: pl.DataFrame) -> pl.DataFrame:
        item = "listing", "item_id"
        listed = lines.with_columns(listing=_listing())
        if not listed.select(item).is_duplicated().any():
            return lines
        counts = pl.lit(True)
        if self._equal_lines_repeat:
            counts = pl.struct(*item, "event_id", "price", "quantity").is_first_distinct()
            counts |= pl.col("record").is_not_null()
        repeats, listed = listed.filter(~counts), listed.filter(counts)
        price, units = pl.col("price"), pl.col("quantity").fill_null(1)
        priced = units.filter(price.is_not_null()).sum()
        # The mean price keeps the order's total.
        mean = pl.when((price.min() < price.max()) & (priced > 0)).then(
            (price * units).sum() / priced
        )
        merged = listed.with_columns(
            quantity=pl.when(pl.col("quantity").count() > 0).then(units.sum()).over(item),
            price=mean.otherwise(price.max()).over(item),
        ).filter(_POSITION.min().over(item) == _POSITION)
        self.merged += len(listed) - len(merged)
        return pl.concat([merged, repeats]).drop("listing")


def _listing() -> pl.Expr:
    return pl.struct("order_id", "timestamp", "record").rle_id()


def numbers_its_lines(rows: pl.DataFrame) -> bool:
    """Whether `item_id` counts 1, 2, 3 within each order, so that one number has many titles."""
    item, order = pl.col("item_id"), pl.col("order_id")
    counted = item == pl.int_range(1, pl.len() + 1).over(order).cast(pl.String)
    many = pl.col("title").drop_nulls().n_unique().over(item) > 1
    return bool(rows.filter(order.is_not_null()).select(counted.all() & many.any()).item())
