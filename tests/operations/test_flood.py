import polars as pl
import pytest

from intently.core.fields import SECOND
from tests.support.shop import Shop, event, table


@pytest.mark.usefixtures("few_folds")
@pytest.mark.parametrize("events", [60, 3000])
def test_a_flood_from_one_visitor_does_not_make_an_item_trend(simulated, events):
    log, items = simulated
    last = log["timestamp"].max()
    counts = log.drop_nulls("item_id")["item_id"].value_counts().sort("count", "item_id")
    pushed = counts["item_id"][len(counts) // 10]
    flood = [
        event("anon_flood", kind, pushed, session_id=f"s{number}", order_id=f"o{number}")
        for number in range(events // 3)
        for kind in ("view", "cart", "purchase")
    ]
    timed = table(flood).with_columns(
        timestamp=last - pl.col("position") * SECOND, position=pl.col("position") + len(log)
    )
    shop = Shop(
        pl.concat([log, timed.select(log.columns)]),
        [item.model_dump(exclude_unset=True) for item in items],
    )
    for placement in ("trending", "for_you"):
        listed = shop.ids(placement=placement, n=20, time=last)
        assert len(listed) == 20 and pushed not in listed
