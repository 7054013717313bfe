"""What it costs to record lists, to credit them and to report on them, with made-up traffic.

python benchmarks/earnings.py [LISTS]

With INTENTLY_DATABASE_URL set to an empty database, it measures PostgreSQL.
"""

import asyncio
import os
import secrets
import sys
import tempfile
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from random import Random
from statistics import median
from time import perf_counter, process_time

import polars as pl

from intently.app.earnings.recorder import Recorder
from intently.app.earnings.report import earnings
from intently.app.engine import Served
from intently.clock import now
from intently.core.fields import DAY
from intently.core.merchandising import Merchandising
from intently.core.plan import Plans
from intently.core.query import Query
from intently.offline.archive.archive import Archive
from intently.offline.archive.table import EVENTS
from intently.offline.earnings.crediting import credit
from intently.settings import Settings
from intently.storage.storage import Storage

A_BATCH = 1000
PLACEMENTS = {"home": {"arms": {"old": {}, "new": {"strategy": "poprank"}}}}
seconds, elapsed = Counter(), Counter()


@contextmanager
def timed(name):
    start, began = process_time(), perf_counter()
    yield
    seconds[name] += process_time() - start
    elapsed[name] += perf_counter() - began


async def serve(storage, lists):
    """Half of the lists are in a split test. Returns the clicks and purchases that follow."""
    random, events = Random(0), []
    recorder, plans, start = (
        Recorder(storage),
        Plans(Merchandising(storage.settings.placements)),
        now() - DAY,
    )
    for first in range(0, lists, A_BATCH):
        ids, durations = [], []
        for number in range(first, first + A_BATCH):
            visitor = f"anon_{random.randrange(lists // 5):032x}"
            query = Query(visitor_id=visitor, placement=("home", "for_you")[number % 2])
            items = [{"item_id": f"sku-{random.randrange(10_000)}"} for _ in range(10)]
            reply = {"recommendation_id": secrets.token_hex(12), "items": items}
            reply["arm"] = arm = plans.plan(query).arm
            served = Served(reply, plans.splits["home"].id if arm else "", None, {})
            before = perf_counter()
            recorder.served(query, served, start + number)
            durations.append(perf_counter() - before)
            ids.append(reply["recommendation_id"])
            event = items[0] | {"visitor_id": visitor, "timestamp": start + number, "price": 20}
            if (luck := random.random()) < 0.05:
                events.append(event | {"type": "view", **reply})
            if luck < 0.005 or luck > 0.985:
                events.append(event | {"type": "purchase"})
        seconds["request (median)"] += median(durations) * A_BATCH
        recorder.shown(ids[::2])
        with timed("writing thread"):
            await recorder.write()
    await recorder.close()
    return pl.DataFrame(events, schema=EVENTS).with_columns(key=pl.int_range(pl.len()))


def main(lists):
    with tempfile.TemporaryDirectory() as folder:
        url = os.environ.get("INTENTLY_DATABASE_URL")
        storage = Storage(Settings(data=Path(folder), placements=PLACEMENTS, database_url=url))
        events = asyncio.run(serve(storage, lists))
        with Archive(storage).writing() as change:
            change.add_live(change.positioned(events))
        with timed("worker"):
            credit(storage, now())
        with timed("worker, with nothing new"):
            credit(storage, now())
        with timed("report"):
            report = earnings(storage, 30, now())
        storage.close()
        size = storage.database.path and storage.database.path.stat().st_size
    print(f"{report.served:,} lists, {report.clicks:,} clicks, {report.bought:,} of them bought")
    for name, spent in seconds.items():
        each = f"{spent / lists * 1e6:8.1f} µs a list"
        print(f"{name:26}{elapsed[name] or spent:8.2f} s{spent:8.2f} s of CPU{each}")
    if size:
        print(f"The database: {size / lists:.0f} bytes a list")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
