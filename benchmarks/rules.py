"""What twenty live rules add to a list's cost.

    python benchmarks/rules.py [--seed N] [ITEMS ...]

The shops are simulated, and keep the default ranker. A request goes over a kept-alive loopback
connection to the product's HTTP server, with SQLite as the live store. Requests with the rules and
without take turns, and each has another visitor and page. Every rule holds on every placement. The
figures are mean CPU times of the thread that serves, so the client's work is not counted.
"""

import argparse
import asyncio
import json
import socket
import tempfile
import threading
import time
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from typing import get_args

import numpy as np
import polars as pl
import uvicorn
import uvloop

from intently.app.application import create_app
from intently.app.connections import Connection
from intently.clock import now
from intently.core.catalog.item import Item
from intently.core.common_lists import CommonLists
from intently.core.events import Event
from intently.core.fields import DAY, MINUTE, to_datetime
from intently.core.merchandising import BuiltIn, Merchandising, Rule
from intently.core.plan import Plans
from intently.core.serving import Snapshot
from intently.core.strategies import STRATEGIES
from intently.offline.archive.table import EVENTS
from intently.offline.train.training import train_models
from intently.settings import Settings, Training
from intently.storage.database.catalog import CatalogDatabase
from intently.storage.storage import Storage

LISTS, WARMING, VISITS = 1000, 200, 3000
NAMED = [name for name in STRATEGIES if name != "auto"]
# Each has a query, and whether a process remembers the lists that are the same for every visitor.
CASES = {
    **{f"`{name}`": ({"placement": name}, True) for name in get_args(BuiltIn)},
    **{f"`{name}`, made anew": ({"placement": name}, False) for name in ("similar", "trending")},
    **{f"strategy `{name}`": ({"strategy": name}, True) for name in NAMED},
}


def simulated(size, random):
    """The catalog, and visits that mostly stay in one category."""
    kinds = int(size**0.5)
    words = ["".join(random.choice([*"abcdefghiklmnoprstu"], 7)) for _ in range(2 * kinds)]
    items = [
        {
            "item_id": f"item-{n}",
            "title": f"{words[kinds + random.integers(kinds)]} {words[n % kinds]}",
            "category": f"category-{n % kinds}",
            "brand": f"brand-{int(40 ** random.random())}",
            "price": int(random.integers(2, 200)),
            "margin": int(random.integers(100)),
        }
        for n in range(size)
    ]
    events = []
    for visit in range(VISITS):
        start, kind = now() - int(random.integers(DAY, 60 * DAY)), int(kinds ** random.random())
        for step in range(6):
            kind = kind if random.random() < 0.7 else (kind + 1) % kinds
            item = kind + kinds * int((size // kinds - 1) ** random.random() - 1)
            event = {"visitor_id": f"v{visit}", "item_id": f"item-{item}"}
            for type_ in ["view", "purchase"][: 1 + (random.random() < 0.2)]:
                events.append(event | {"type": type_, "timestamp": start + step * MINUTE})
    return items, events


def twenty_rules(size):
    def rule(action, **keys):
        return Rule.model_validate({"action": action, **keys})

    campaign = {"starts": to_datetime(now() - DAY), "ends": to_datetime(now() + DAY)}
    rules = [
        rule("exclude", filter={"brand": "brand-9"}),
        rule("exclude", filter={"category": ["category-7", "category-12"]}),
        rule("exclude", filter={"item_id": [f"item-{n}" for n in range(50, 80)]}),
        rule("exclude", filter={"$or": [{"price": {"max": 3}}, {"margin": {"max": 2}}]}),
        rule("exclude", filter={"brand": "brand-4"}, when={"brand": "brand-5"}),
        rule("boost", filter={"margin": {"min": 80}}, factor=1.5),
        rule("boost", filter={"brand": "brand-3"}, factor=2, **campaign),
        rule("boost", filter={"brand": {"same": True}}, factor=1.5),
        rule("boost", filter={"price": {"min": 180}}, factor=0.5),
        rule("boost", filter={"item_id": f"item-{size - 1}"}, factor=10, **campaign),
        rule("boost", filter={"category": "category-4"}, factor=3, when={"category": "category-3"}),
        *(
            rule("pin", item_id=f"item-{100 + n}", when={"category": f"category-{n}"})
            for n in range(1, 6)
        ),
        rule("pin", item_id="item-90", position=3, **campaign),
        rule("reserve", filter={"brand": "brand-2"}, places=2),
        rule("reserve", filter={"price": {"max": 20}}, places=1, when={"price": {"min": 150}}),
        rule("at_most", attribute="brand", places=3),
    ]
    return {f"rule-{number}": one for number, one in enumerate(rules, 1)}


def cost(connection, key, query, clock):
    """Seconds of CPU on the server's `clock`."""
    headers = {"authorization": f"Bearer {key}", "content-type": "application/json"}
    started = time.clock_gettime(clock)
    connection.request("POST", "/v1/recommendations", json.dumps(query).encode(), headers)
    response = connection.getresponse()
    assert response.status == 200
    assert json.load(response)["snapshot"] == "simulated"
    return time.clock_gettime(clock) - started


def compare(service, both, address, clock, events, random):
    engine, key = service.engine, service.keys.signing[0]
    size = len(engine.state.catalog)
    with closing(HTTPConnection(*address)) as connection:
        for name, (asked, remembering) in CASES.items():
            spent = [0.0, 0.0]
            for turn, at in enumerate(random.integers(len(events), size=2 * LISTS + WARMING)):
                visitor, item = events[at]["visitor_id"], events[at]["item_id"]
                query = asked | {"visitor_id": visitor, "item_ids": [item]}
                if asked.get("placement") == "search":
                    (fields,) = engine.state.catalog.describe([item], now())
                    query["query"] = fields["title"].split()[-1]
                query["events"] = [{"type": "view", "item_id": item}]
                query["fields"] = ["title", "price", "url", "image_url"]
                engine.state = engine.state.with_plans(both[turn % 2])
                if not remembering:
                    engine.state.filters.cache.pop(CommonLists, None)
                spent[turn % 2] += cost(connection, key, query, clock) * (turn >= WARMING)
                assert engine.state.plans is both[turn % 2]
            without, with_rules = (one / LISTS * 1e6 for one in spent)
            more = with_rules / without - 1
            print(f"| {size:,} | {name} | {without:,.0f} | {with_rules:,.0f} | {more:.0%} |")


async def serve(storage, snapshot, events, random):
    """This thread serves, while another sends the requests."""
    app, size = create_app(storage), len(snapshot.models.catalog.ids)
    server = uvicorn.Server(
        uvicorn.Config(app, http=Connection, log_level="warning", proxy_headers=False, ws="none")
    )
    with socket.create_server(("127.0.0.1", 0)) as listener:
        serving = asyncio.create_task(server.serve([listener]))
        while not (server.started or serving.done()):
            await asyncio.sleep(0.01)
        service = server.lifespan.state["service"]
        both = [Plans(Merchandising()), Plans(Merchandising(rules=twenty_rules(size)))]
        state = service.engine.load(snapshot, CatalogDatabase(storage), None, both[1])
        service.engine.state = state.prepared()
        address, clock = listener.getsockname(), time.pthread_getcpuclockid(threading.get_ident())
        try:
            await asyncio.to_thread(compare, service, both, address, clock, events, random)
        finally:
            server.should_exit = True
            await serving


def measure(size, seed):
    random = np.random.default_rng(seed)
    items, events = simulated(size, random)
    records = [Event(**one).record(now()) | {"position": at} for at, one in enumerate(events)]
    quick = Training(factors=8, iterations=2, embedding_effort=0)
    with tempfile.TemporaryDirectory() as folder, Storage(Settings(data=Path(folder))) as storage:
        catalog = CatalogDatabase(storage)
        catalog.put(map(Item.model_validate, items))
        models, _ = train_models(pl.DataFrame(records, schema=EVENTS).lazy(), catalog, quick)
        uvloop.run(serve(storage, Snapshot("simulated", models), events, random))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("items", nargs="*", type=int, default=[500, 50_000])
    parser.add_argument("--seed", type=int, default=1, help="each gives other shops and pages")
    arguments = parser.parse_args()
    print("| Items | List | No rules, µs | Twenty, µs | More |\n|" + " --- |" * 5)
    for count in arguments.items:
        measure(count, arguments.seed)
