"""What a page view costs a real server, against the floor. Needs Linux, redis-server and wrk.

python -m benchmarks.serving WORK_FOLDER [--shops merch,wide,paper,million]
"""

import argparse
import sys
import threading
import time
from contextlib import closing
from itertools import islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import redis
from threadpoolctl import threadpool_limits

from benchmarks.serving import load, shops
from benchmarks.serving.traffic import Traffic
from intently.app.catalog.database import CatalogDatabase
from intently.app.snapshot.folder import Snapshots
from intently.app.snapshot.format import Summary
from tests.support.servers import api_server, free_port, redis_server, running, wait_for

FILTER = {"filter": {"price": {"max": 30}}}
# Each has a query, and whether the visitor is in a session, to which the request adds a view.
CASES = {
    "bpr+fm": ({"strategy": "bpr+fm"}, True),
    "cooccur": ({"strategy": "cooccur"}, True),
    "fch*": ({"strategy": "fch*"}, True),
    "similar": ({"placement": "similar"}, True),
    "auto": ({}, True),
    "auto, filter": (FILTER, True),
    "auto, no session": ({}, False),
    "auto, no session, filter": (FILTER, False),
    "bpr": ({"strategy": "bpr"}, True),
    "bpr+fm, no session": ({"strategy": "bpr+fm", "options": {"p": 0}}, False),
}
BATCH = 100
ROUNDS = 3


class Bench:
    def __init__(self, data, api, floor, floor_port, store, scratch, seconds):
        self.data, self.api, self.floor, self.floor_port = data, api, floor, floor_port
        self.store, self.scratch, self.seconds = store, scratch, seconds
        self.traffic = Traffic(data)

    def reset(self, session):
        self.store.flushall()
        for batch in self.traffic.openings() if session else ():
            self.api.track(*batch)

    def flat_out(self, process, port, path, bodies):
        url = f"http://127.0.0.1:{port}{path}"
        return load.flat_out(process.pid, url, bodies, self.seconds, self.scratch)

    def against_floor(self, path, bodies, session):
        """Medians of rounds that take turns, so that both sides meet the same machine."""
        views, rounds = list(islice(self.traffic.page_views({}, True), 20_000)), []
        for _ in range(ROUNDS):
            self.reset(session)
            floor = self.flat_out(self.floor, self.floor_port, "/v1/recommendations", views)
            ours = self.flat_out(self.api.process, self.api.base_url.port, path, bodies)
            rounds.append((*ours, *floor, floor.cpu / ours.cpu))
        return map(median, zip(*rounds, strict=True))

    def latency(self, query, session, per_second, seconds):
        self.reset(session)
        bodies = self.traffic.page_views(query, session)
        return load.paced(self.api.base_url.port, bodies, per_second / 2, seconds)

    def case(self, name):
        query, session = CASES[name]
        bodies = list(islice(self.traffic.page_views(query, session), 50_000))
        rate, cpu, floor_rate, floor, ratio = self.against_floor(
            "/v1/recommendations", bodies, session
        )
        p50, p99 = self.latency(query, session, rate, 2 * self.seconds)
        by_cpu = f"{cpu:.0f} | {floor:.0f} | {ratio:.0%}"
        by_clock = f"{rate:,.0f} | {rate / floor_rate:.0%}"
        say(f"| {name} | {by_cpu} | {by_clock} | {p50:.1f} | {p99:.1f} |")
        return rate

    def batches(self):
        bodies = list(islice(self.traffic.batches(BATCH), 2000))
        rate, _, floor_rate, _, ratio = self.against_floor("/v1/events", bodies, False)
        say(
            f"Events in batches of {BATCH}: {ratio * BATCH:.1f} × the floor's rate by CPU time; "
            f"{rate * BATCH:,.0f} a second, or {rate * BATCH / floor_rate:.1f} ×."
        )

    def swap(self, rate):
        snapshots = Snapshots(self.data / "snapshots")
        current = snapshots.current()
        if len(snapshots.ids()) < 2:
            snapshots.add(snapshots.load(current).models, Summary())
        other = next(one for one in snapshots.ids() if one != current)
        seconds = 10 * self.seconds
        calm = self.latency({}, True, rate, seconds)[1]
        # Only the pointer: `promote` would also read the files, on the processor of this benchmark.
        pointer = self.data / "snapshots" / "current"
        (self.scratch / "next").write_text(other)
        self.reset(True)
        threading.Timer(2, (self.scratch / "next").replace, [pointer]).start()
        try:
            bodies = self.traffic.page_views({}, True)
            swapping = load.paced(self.api.base_url.port, bodies, rate / 2, seconds)[1]
            assert self.api.ask()["snapshot"] == other
        finally:
            snapshots.promote(current)
        say(f"p99 of auto in {seconds} s: {calm:.1f} ms, and {swapping:.1f} ms with a swap.")


def say(line):
    print(line, flush=True)


def product_microseconds(data):
    """A bare product of all items' BPR factors with one visitor's, on one thread."""
    snapshots = Snapshots(data / "snapshots")
    factors = snapshots.load(snapshots.current()).models.bpr
    with threadpool_limits(1):
        times = []
        for taste in factors.visitors[:200]:
            start = time.perf_counter()
            np.dot(factors.items, taste)
            times.append(time.perf_counter() - start)
    return median(times) * 1e6


def measure(name, data, only, seconds):
    with closing(CatalogDatabase(data / "catalog.db")) as catalog:
        cases = [one for one in CASES if catalog.is_listed or "filter" not in one]
    port = free_port()
    with (
        TemporaryDirectory(dir=data.parent) as scratch,
        redis_server(scratch, "--appendonly", "yes", "--appendfsync", "everysec") as url,
        redis.from_url(url) as store,
        running([sys.executable, "-m", "benchmarks.serving.floor", port, url]) as floor,
        api_server(data, env={"INTENTLY_REDIS_URL": url}) as api,
    ):
        wait_for(lambda: httpx.get(f"http://127.0.0.1:{port}/docs"))
        bench = Bench(data, api, floor, port, store, Path(scratch), seconds)
        say(f"\n## {name}\n")
        say("| request | CPU µs | floor µs | ratio | a second | ratio | p50 ms | p99 ms |")
        say("| --- " * 8 + "|")
        rates = {case: bench.case(case) for case in cases if not only or case in only}
        say(f"\nA bare matrix-vector product: {product_microseconds(data):,.0f} µs.")
        if not only or "batches" in only:
            bench.batches()
        own, mapped = load.megabytes(api.process.pid)
        say(f"Memory of the API process: {own:.0f} MB of its own, {mapped:.0f} MB of shared files.")
        if "auto" in rates and (not only or "swap" in only):
            bench.swap(rates["auto"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="keeps the trained shops for the next run")
    parser.add_argument("--shops", default="merch,wide,paper,million")
    parser.add_argument("--only", default="", help="cases, batches or swap, parted by semicolons")
    parser.add_argument("--seconds", type=int, default=2, help="of each round")
    given = parser.parse_args()
    for shop in given.shops.split(","):
        only = set(filter(None, given.only.split(";")))
        measure(shop, shops.trained(shop, given.work), only, given.seconds)
