"""What twenty live rules add to a list's cost.

    python benchmarks/rules.py [ITEMS ...]

The shops are simulated, and keep the default ranker. A request goes through the application in this
process, with SQLite as the live store, and no HTTP server or network to dilute the ratio. Requests
with the rules and without take turns, and each has another visitor and page. Every rule holds on
every placement. The figures are mean CPU times of the thread that serves.
"""

import asyncio
import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from intently.app.application import create_app
from intently.clock import now
from intently.core.catalog.item import Item
from intently.core.events import Event
from intently.core.fields import DAY, MINUTE, to_datetime
from intently.core.merchandising import Merchandising, Rule
from intently.core.plan import Plans
from intently.core.serving import Snapshot
from intently.offline.archive.table import EVENTS
from intently.offline.train.training import train_models
from intently.settings import Settings, Training
from intently.storage.database.catalog import CatalogDatabase
from intently.storage.storage import Storage

LISTS, WARMING, VISITS = 400, 200, 3000
PLACEMENTS = ("for_you", "similar", "bought_together", "trending")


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


async def cost(app, state, query):
    """Seconds of CPU."""

    async def receive():
        return {"type": "http.request", "body": body}

    async def send(message):
        assert message.get("status", 200) == 200

    body, key = json.dumps(query).encode(), state["service"].keys.secrets[0]
    headers = [(b"authorization", f"Bearer {key}".encode()), (b"content-type", b"application/json")]
    scope = {"type": "http", "method": "POST", "path": "/v1/recommendations", "headers": headers}
    scope |= {"query_string": b"", "client": ("127.0.0.1", 1), "state": state}
    started = time.thread_time()
    await app(scope, receive, send)
    return time.thread_time() - started


async def compare(storage, snapshot, events, random):
    app, size = create_app(storage), len(snapshot.models.catalog.ids)
    async with app.router.lifespan_context(app) as state:
        engine = state["service"].engine
        both = [Plans(Merchandising()), Plans(Merchandising(rules=twenty_rules(size)))]
        engine.state = engine.load(snapshot, CatalogDatabase(storage), None, both[1]).prepared()
        for placement in PLACEMENTS:
            spent = [0.0, 0.0]
            for turn, at in enumerate(random.integers(len(events), size=2 * LISTS + WARMING)):
                visitor, item = events[at]["visitor_id"], events[at]["item_id"]
                query = {"placement": placement, "visitor_id": visitor, "item_ids": [item]}
                query["events"] = [{"type": "view", "item_id": item}]
                query["fields"] = ["title", "price", "url", "image_url"]
                engine.state = engine.state.with_plans(both[turn % 2])
                seconds = await cost(app, state, query)
                spent[turn % 2] += seconds * (turn >= WARMING)
            without, with_rules = (one / LISTS * 1e6 for one in spent)
            more = with_rules / without - 1
            print(f"| {size:,} | `{placement}` | {without:,.0f} | {with_rules:,.0f} | {more:.0%} |")


def measure(size):
    random = np.random.default_rng(0)
    items, events = simulated(size, random)
    records = [Event(**one).record(now()) | {"position": at} for at, one in enumerate(events)]
    quick = Training(factors=8, iterations=2, embedding_effort=0)
    with tempfile.TemporaryDirectory() as folder, Storage(Settings(data=Path(folder))) as storage:
        catalog = CatalogDatabase(storage)
        catalog.put(map(Item.model_validate, items))
        models, _ = train_models(pl.DataFrame(records, schema=EVENTS).lazy(), catalog, quick)
        asyncio.run(compare(storage, Snapshot("simulated", models), events, random))


if __name__ == "__main__":
    print("| Items | Placement | No rules, µs | Twenty, µs | More |\n|" + " --- |" * 5)
    for count in map(int, sys.argv[1:] or (500, 50_000)):
        measure(count)
