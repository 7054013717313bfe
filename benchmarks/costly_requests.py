"""How long the costliest requests of the public key hold the event loop.

    python -m benchmarks.costly_requests WORK_FOLDER [PART_OF_A_NAME]

A real server answers on a simulated shop of 100,000 products, a quarter of them in 8 variants. A
hold is the CPU time that the loop's thread spends between two ticks of a timer, so other work on
the machine adds little to it. The shop is made once, and kept in the work folder.
"""

import asyncio
import json
import multiprocessing
import subprocess
import sys
import time
from pathlib import Path
from random import Random
from statistics import median

import httpx
import jwt
import polars as pl

from intently.app.application import create_app
from intently.app.server import address, listen, serve
from intently.core.query import SentEvent
from intently.settings import Settings
from intently.storage.storage import Storage

INTENTLY = [sys.executable, "-m", "intently"]
SECRET, PUBLIC = "s" * 32, "public"
SIZES = ["XXS", "XS", "S", "M", "L", "XL", "XXL", "3XL"]
FIELDS = ["title", "category", "brand", "price", "url", "image_url", "colour", "size"]
MEASURES = [f"measure_{number}" for number in range(12)]
ROUNDS = 5
LIST, EVENTS, SHOWN = "/v1/recommendations", "/v1/events", "/v1/events/shown"

rng = Random()
FULL = [f"anon_{number:032x}" for number in range(1000)]


def make_shop(work):
    def intently(*arguments):
        subprocess.run([*INTENTLY, *map(str, arguments)], check=True, stdout=sys.stderr)

    sizes = "--events=300000", "--visitors=8000", "--items=100000"
    intently("simulate", work / "files", "--format=parquet", *sizes)
    products = pl.read_parquet(work / "files" / "simulated-catalog.parquet").with_columns(
        **{name: pl.int_range(pl.len()) % (50 + at) for at, name in enumerate(MEASURES)}
    )
    variants = (
        products.gather_every(4)
        .select(group_id="item_id")
        .join(pl.DataFrame({"size": SIZES}), how="cross")
        .with_columns(item_id=pl.col("group_id") + "-" + pl.col("size"))
    )
    pl.concat([products, variants], how="diagonal").write_parquet(work / "catalog.parquet")
    log = work / "files" / "simulated-events.parquet"
    intently("train", log, "--catalog", work / "catalog.parquet", "--data", work / "data")


def visitor():
    return f"anon_{rng.getrandbits(128):032x}"


def cases(work):
    """For each name, a route and a body. No two calls give one filter, so none is remembered."""
    catalog = pl.read_parquet(work / "catalog.parquet")
    log = pl.read_parquet(work / "files" / "simulated-events.parquet").drop_nulls("item_id")
    popular = log["item_id"].value_counts().sort("count", "item_id", descending=True)["item_id"]
    grouped = popular.filter(popular.is_in(catalog["group_id"].drop_nulls().implode()))
    popular, grouped = popular[:6000].to_list(), grouped[:1000].to_list()
    variants = [f"{product}-M" for product in grouped]
    held = {name: catalog[name].drop_nulls().unique().sort().to_list() for name in FIELDS[1:4]}
    words = catalog["title"].str.to_lowercase().str.extract_all(r"\w+").explode().drop_nulls()
    words = words.value_counts().sort("count", "title", descending=True)["title"][:999].to_list()
    top = sorted({category.partition(" > ")[0] for category in held["category"]})

    def padded(values):
        return [*values[:999], *(f"{rng.getrandbits(32):x}" for _ in range(1000))][:1000]

    def widest():
        """Nearly every item passes, and only after every check."""
        ranges = {name: {"min": 0, "in": list(range(250))} for name in MEASURES}
        return ranges | {
            "category": padded(top + held["category"]),
            "brand": padded(held["brand"]),
            "title_word": padded(words),
            "price": {"min": 0, "max": 1e6 + rng.random()},
            "size": "3XL",
            "item_id": {"not": padded([])},
        }

    def one_person(events):
        return {"visitor_id": visitor(), "events": events}

    def views(items):
        return [{"type": "view", "item_id": item} for item in items]

    def searches(text):
        return [{"type": "search", "value": text()} for _ in range(1000)]

    def from_many(events):
        return [event | {"visitor_id": visitor()} for event in events]

    expires = int(time.time()) + 3600
    tokens = [jwt.encode({"sub": f"c{number}", "exp": expires}, SECRET) for number in range(100)]
    purchases = [{"type": "purchase", "item_id": item, "order_id": visitor()} for item in variants]
    signed = [one | {"user_token": tokens[at % 100]} for at, one in enumerate(from_many(purchases))]
    carts = [{"type": "cart", "item_id": item} for item in popular[:500]]
    letters = searches(lambda: " ".join(rng.choices("abcdefghij", k=440)))
    real_words = searches(lambda: " ".join(rng.choices(words, k=200))[:880])
    full = {"explain": True, "fields": (FIELDS * 13)[:100]}
    longest = full | {"n": 200, "exclude": popular[1000:]}
    busy = one_person(views(popular[:500]))
    cheap = {"price": {"max": 1e6 + rng.random()}}
    unknown = {f"{number:x}": 0 for number in range(100_000)}
    view = views(popular[:1])[0]
    wrong = dict.fromkeys(SentEvent.model_fields, -0.5)
    return {
        "a plain list": (LIST, one_person(views(popular[:1]))),
        "one category 1,000 times": (LIST, {"filter": {"category": top[:1] * 1000} | cheap}),
        "the widest filter": (LIST, {"filter": widest()}),
        "13 ranges": (LIST, {"filter": {name: {"min": 0} for name in MEASURES} | cheap}),
        "categories of 200 levels": (
            LIST,
            {"filter": {"category": [f"{visitor()}{'>' * 200}" for _ in range(1000)]}},
        ),
        "combining accents": (
            LIST,
            {
                "filter": {
                    "brand": [visitor() + "\u0301" * 480 + "\u0323" * 480 for _ in range(250)]
                }
            },
        ),
        "200 items, explained": (LIST, busy | longest),
        "200 items, filtered": (LIST, busy | {"n": 200, "fields": FIELDS, "filter": widest()}),
        "200 similar to 100": (LIST, longest | {"placement": "similar", "item_ids": popular[:100]}),
        "200 bought with 100": (
            LIST,
            longest | {"placement": "bought_together", "item_ids": popular[:100]},
        ),
        "200 for a cart of 500": (LIST, one_person(carts) | longest | {"placement": "cart"}),
        "at once: cart, filter and 20 explained": (
            LIST,
            one_person(carts) | longest | {"placement": "cart", "filter": widest(), "n": 20},
        ),
        "1,000 candidates, explained": (LIST, busy | {"candidates": grouped, "explain": True}),
        "1,000 candidates, with fields": (LIST, {"candidates": grouped, "fields": full["fields"]}),
        "1,000 candidates, filtered": (
            LIST,
            {"candidates": grouped, "fields": FIELDS, "filter": widest()},
        ),
        "1,000 variants, filtered": (LIST, {"candidates": variants, "filter": widest()}),
        "1,000 searches of letters": (LIST, one_person(letters) | {"explain": True}),
        "1,000 searches of words": (LIST, one_person(real_words) | {"explain": True}),
        "1,000 unknown items": (LIST, one_person(views(visitor() * 6 for _ in range(1000)))),
        "1,000 visitors' searches": (EVENTS, from_many(real_words)),
        "1,000 purchases": (EVENTS, from_many(purchases)),
        "1,000 purchases with 100 tokens": (EVENTS, signed),
        "1,000 visitors with full profiles": (EVENTS, [view | {"visitor_id": one} for one in FULL]),
        "at once: purchases, tokens, filter and exclusions": (
            LIST,
            longest | {"events": signed, "filter": widest()},
        ),
        "at once: events, filter and 1,000 explained": (
            LIST,
            one_person(purchases[:500] + views(popular[:500]))
            | longest
            | {"candidates": grouped, "n": None, "filter": widest()},
        ),
        "refused: 325 conditions of empty lists": (
            LIST,
            {"filter": {f"a{number}": [[]] * 1000 for number in range(325)}},
        ),
        "refused: 20 conditions of empty lists": (
            LIST,
            {"filter": {f"a{number}": [[]] * 1000 for number in range(20)}},
        ),
        "refused: 19,000 unknown fields": (LIST, dict(list(unknown.items())[:19_000])),
        "refused: 65,000 wrong levels": (LIST, {"options": {"priority": [[0] * 65_000]}}),
        "refused: 19,000 wrong limits": (
            LIST,
            {"rules": {"at_most": {" " * (n % 50) + "\0" + str(n): "x" for n in range(19_000)}}},
        ),
        "refused: 19,000 wrong weights": (
            LIST,
            {"options": {"weights": dict.fromkeys(map(str, range(19_000)), "x")}},
        ),
        "refused: every id wrong": (
            LIST,
            {"exclude": [None] * 5000, "candidates": [None] * 1000, "events": [wrong] * 1000},
        ),
        "refused: 100,000 conditions": (LIST, {"filter": unknown}),
        "refused: 100,000 unknown fields": (LIST, unknown),
        "refused: an event with those": (EVENTS, unknown),
        "refused: shown with those": (SHOWN, unknown),
        "refused: 300,000 empty events": (EVENTS, [{}] * 300_000),
        "refused: 1,000 events of 100 unknown fields": (
            EVENTS,
            [dict(list(unknown.items())[:100])] * 1000,
        ),
        "refused: 300,000 empty levels": (LIST, {"options": {"priority": [[]] * 300_000}}),
        "refused: 100,000 limits": (LIST, {"rules": {"at_most": unknown}}),
        "refused: 10 boosts of 20 full conditions": (
            LIST,
            {
                "rules": {
                    "boost": [{"filter": dict.fromkeys(map(str, range(20)), [1.5] * 1000)}] * 10
                }
            },
        ),
    }


def watched_server(storage, listener, longest, total):
    """Serves, and keeps the longest hold and the sum of all in the two shared numbers."""

    def tick(last):
        now = time.thread_time()
        longest.value = max(longest.value, now - last)
        total.value += now - last
        asyncio.get_running_loop().call_later(0.001, tick, now)

    def app(storage):
        tick(time.thread_time())
        return create_app(storage)

    serve(storage, listener, app)


def measure(client, longest, total, work, wanted):
    if wanted in "1,000 visitors with full profiles":
        for one in FULL:
            long = {"type": "search", "visitor_id": one, "value": "x" * 1000}
            client.post(EVENTS, json=[long] * 150).raise_for_status()
    spent = {}
    for _ in range(ROUNDS):
        for name, (route, body) in cases(work).items():
            if wanted in name:
                content = json.dumps(body, separators=(",", ":"), ensure_ascii=False)
                longest.value = total.value = 0
                status = client.post(route, content=content).status_code
                client.get("/healthz")
                time.sleep(0.01)  # for the tick that ends the last hold
                spent.setdefault((name, status), []).append((longest.value, total.value))
    print("| Request | Status | Longest hold, ms: median | worst | All its CPU time, ms |")
    print("| --- | --- | --- | --- | --- |")
    for (name, status), rounds in spent.items():
        holds, totals = zip(*rounds, strict=True)
        figures = (f"{1000 * one:.0f}" for one in (median(holds), max(holds), median(totals)))
        print(f"| {name} | {status} | {' | '.join(figures)} |")


def main(work, wanted=""):
    if not any(work.glob("data/snapshots/*")):
        make_shop(work)
    for path in (work / "data").glob("store.db*"):
        path.unlink()
    settings = Settings(
        data=work / "data",
        port=0,
        secret_key=SECRET,
        public_key=PUBLIC,
        rate_limit=0,
        public_fields=FIELDS + MEASURES,
    )
    processes = multiprocessing.get_context("spawn")
    storage = Storage(settings)
    listener, shared = listen(storage), [processes.RawValue("d") for _ in range(2)]
    server = processes.Process(target=watched_server, args=(storage, listener, *shared))
    server.start()
    try:
        headers = {"Authorization": f"Bearer {PUBLIC}", "User-Agent": "Mozilla/5.0"}
        with httpx.Client(
            base_url=address(listener), headers=headers, timeout=300, trust_env=False
        ) as client:
            client.get("/readyz").raise_for_status()
            measure(client, *shared, work, wanted)
    finally:
        server.terminate()


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), *sys.argv[2:])
