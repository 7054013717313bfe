"""The simulator's visitors, who are also shown strips, and now and then act on them."""

from collections import defaultdict
from random import Random

import polars as pl

from intently.clock import now
from intently.core.events import Event
from intently.core.fields import DAY, MINUTE, SECOND, to_datetime
from intently.offline.simulate.shop import write_shop
from tests.earnings.books import Books

PLACEMENTS = {
    "equal": {"arms": {"a": {}, "b": {}}},
    "planted": {"arms": {"plain": {"strategy": "poprank"}, "tempting": {}}},
}
# By placement and arm: the chances that a strip is seen, then clicked, then bought from.
CHANCES = defaultdict(lambda: (0.7, 0.15, 0.15), {("planted", "tempting"): (0.7, 0.4, 0.6)})


def simulated_log(folder, visitors, days=14):
    end = to_datetime(now() // DAY * DAY)
    sizes = {"events": 12 * visitors, "visitors": visitors, "items": 60, "days": days}
    files = write_shop(folder, **sizes, format="parquet", end=end)
    log = pl.read_parquet(files.events).with_columns(pl.col("timestamp").dt.epoch("us"))
    return log, pl.read_parquet(files.catalog).to_dicts()


def play(folder, visitors, placements=tuple(PLACEMENTS)):
    """Returns the books, and what each placement should be credited with."""
    log, items = simulated_log(folder / "simulated", visitors)
    books = Books(folder / "data", items, placements=PLACEMENTS, currency="EUR")
    random, truth = Random(0), defaultdict(lambda: defaultdict(int))
    events = log.filter(type="purchase").to_dicts()
    sessions = log.unique("session_id", keep="first", maintain_order=True)
    for visitor, books.time in sessions.select("visitor_id", "timestamp").iter_rows():
        books.time -= 10 * SECOND
        for placement in placements:
            reply = books.ask(visitor, placement=placement, n=4)
            list_id, item = reply["recommendation_id"], random.choice(reply["items"])["item_id"]
            seen, clicked, bought = (
                random.random() < p for p in CHANCES[placement, reply.get("arm")]
            )
            on_item = {"visitor_id": visitor, "item_id": item}
            truth[placement]["served"] += 1
            if seen:
                books.recorder.shown([list_id])
                truth[placement]["shown"] += 1
            if seen and clicked:
                click = {"type": "view", "timestamp": books.time + 1, "recommendation_id": list_id}
                events.append(on_item | click)
                truth[placement]["clicks"] += 1
            if seen and clicked and bought:
                events.append(on_item | {"type": "purchase", "timestamp": books.time + 2})
                truth[placement]["bought"] += 1
    books.time += 60 * MINUTE
    books.run(books.engine.track([Event(**one) for one in events], books.time))
    return books, truth
