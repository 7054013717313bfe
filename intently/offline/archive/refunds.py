"""Which purchases the refunds take back, whichever of the two came first."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import Any

import narwhals as nw
import polars as pl

from intently.core.events import REFUND
from intently.offline.archive import page_events
from intently.offline.archive.sessions import TIME_ORDER
from intently.offline.frames import IS_PURCHASE, Frame, beside, collect

IS_REFUND = nw.col("type") == REFUND
ProductOf = Callable[[str], str]

_COLUMNS = "key", *TIME_ORDER, "order_id", "item_id", "quantity"
_WHOLE = 1 - 1e-9  # quantities such as 0.1 kg do not add up exactly


def without_refunds(events: Frame, product_of: ProductOf) -> tuple[Frame, pl.Series]:
    """The events but for the refunds and the purchases that they take back whole; and the keys
    of those purchases, in order."""
    refunds = _refunds(events)
    shares = _shares(events, refunds, product_of)
    keys = pl.Series("key", sorted(key for key, share in shares.items() if share == 1), pl.Int64)
    if len(refunds):
        events, _ = page_events.split(events.filter(~IS_REFUND), keys)
    return events, keys


def refunded_shares(events: Frame, product_of: ProductOf) -> dict[int, float]:
    """For the key of each purchase in an order that has a refund: the share that went back."""
    return _shares(events, _refunds(events), product_of)


def _refunds(events: Frame) -> pl.DataFrame:
    return collect(events.filter(IS_REFUND).select(*_COLUMNS)).sort(TIME_ORDER)


def _shares(events: Frame, refunds: pl.DataFrame, product_of: ProductOf) -> dict[int, float]:
    if refunds.is_empty():
        return {}
    orders = beside(events, refunds.select("order_id").unique())
    bought = events.filter(IS_PURCHASE).select(*_COLUMNS).join(orders, on="order_id", how="semi")
    by_order = defaultdict(list)
    for row in collect(bought).sort(TIME_ORDER).iter_rows(named=True):
        by_order[row["order_id"]].append(_Line(row))
    waiting = [
        (*_named(by_order[order], item, product_of), quantity)
        for order, item, quantity in refunds.select("order_id", "item_id", "quantity").iter_rows()
    ]
    # Those that name their own line go first, and those that name its product get what is left.
    for _, lines, quantity in sorted(waiting, key=lambda one: not one[0]):
        _take(lines, quantity)
    return {line.key: line.share for lines in by_order.values() for line in lines}


class _Line:
    def __init__(self, row: dict[str, Any]) -> None:
        self.key: int = row["key"]
        self.item: str = row["item_id"]
        self.units = self.left = float(row["quantity"] or 1)

    @property
    def share(self) -> float:
        share = 1 - self.left / self.units
        return 1.0 if share > _WHOLE else share


def _named(order: list[_Line], item: str | None, product_of: ProductOf) -> tuple[bool, list[_Line]]:
    """Whether the order has the item under this very id, and the lines that the refund means."""
    if item is None:
        return False, order
    if same := [line for line in order if line.item == item]:
        return True, same
    return False, [line for line in order if product_of(line.item) == product_of(item)]


def _take(lines: Iterable[_Line], quantity: float | None) -> None:
    wanted = float("inf") if quantity is None else quantity
    for line in lines:
        taken = min(wanted, line.left)
        line.left, wanted = line.left - taken, wanted - taken
