"""How long lists take while Redis hangs or is down, and what a call to the store costs.

python -m benchmarks.outage
"""

import asyncio
import gc
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import redis.asyncio
import uvloop

from intently.storage.live.redis import RedisStore
from tests.support.redis_setups import DURABLE, Server
from tests.support.servers import api_server, wait_for
from tests.support.small_shop import install
from tests.support.writes import MARK, view

CLIENTS, SECONDS = 4, 5


def time_lists(name, api):
    def client(number):
        replies, end = [], time.monotonic() + SECONDS
        while (start := time.monotonic()) < end:
            degraded = api.ask(visitor_id=f"customer-{number}")["degraded"]
            replies.append((1000 * (time.monotonic() - start), degraded))
            time.sleep(0.02)
        return replies

    with ThreadPoolExecutor(CLIENTS) as pool:
        replies = [reply for some in pool.map(client, range(CLIENTS)) for reply in some]
    times, degraded = zip(*replies, strict=True)
    print(
        f"{name:<14}{len(times):>5} lists, {sum(degraded):>5} degraded: "
        f"median {median(times):.1f} ms, slowest {max(times):.0f} ms"
    )


def outages(folder):
    install(folder)
    gc.freeze()  # or a sweep over the training libraries would stall the clients
    with (
        Server(folder, *DURABLE) as server,
        api_server(folder, env={"INTENTLY_REDIS_URL": server.url}) as api,
    ):
        time_lists("Redis works", api)
        for name, outage in [("Redis hangs", Server.paused), ("Redis is down", Server.down)]:
            with outage(server):
                time_lists(name, api)
            wait_for(lambda: not api.ask(visitor_id="v")["degraded"])


async def costs(url):
    async def measure(name, calls, call):
        start = time.process_time()
        for number in range(calls):
            await call(number)
        print(f"{name:<42}{(time.process_time() - start) / calls * 1e6:>5.0f} µs of CPU")

    store, client = RedisStore(url, MARK, patient=True), redis.asyncio.from_url(url)
    script = client.register_script("return redis.call('GET', KEYS[1])")
    views = [view(f"v{number % 5000}", "sku-1") for number in range(30_000)]
    await store.check()
    await measure("a one-line script on redis.asyncio", 5000, lambda n: script([f"v{n}"]))
    await measure(
        "store an event and read a profile", 5000, lambda n: store.exchange([views[n]], [f"v{n}"])
    )
    await measure("read a profile", 5000, lambda n: store.exchange([], [f"v{n}"]))
    batches = [views[start : start + 100] for start in range(5000, len(views), 100)]
    await measure("store 100 visitors' events", len(batches), lambda n: store.exchange(batches[n]))
    await asyncio.gather(store.close(), client.aclose())


if __name__ == "__main__":
    with TemporaryDirectory() as name:
        outages(Path(name))
        with Server(Path(name)) as plain:
            uvloop.run(costs(plain.url))
