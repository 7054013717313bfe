"""`auto` on the splits behind published tables, through the engine that serves lists.

    python benchmarks/published.py SPLITS [diginetica beauty tafeng]

SPLITS has a folder for each, with train.csv.gz, perhaps catalog.csv, and test.json.gz: a list of
[visitor, items seen since training, targets]. Training uses the default settings. A case's items
are sent as events from the end of the training log on, and the whole catalog is ranked.
"""

import argparse
import asyncio
import gzip
import json
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np

from intently.app.engine import Engine
from intently.core.events import Event
from intently.core.fields import DAY, SECOND
from intently.core.query import Query
from intently.core.serving import Snapshot
from intently.offline.ingest.catalog.reading import read_catalog
from intently.offline.ingest.events.reading import read_logs
from intently.offline.train.training import train
from intently.settings import Training
from intently.storage.database.catalog import CatalogDatabase
from intently.storage.live.sqlite import SqliteStore

STEP = 10 * SECOND


class Protocol(NamedTuple):
    event: str
    wait: int  # from a case's last event to its request
    n: int
    max_seen: int
    figures: tuple[str, ...]


PROTOCOLS = {
    "diginetica": Protocol("view", 0, 20, 20, ("hit rate", "MRR")),
    "beauty": Protocol("purchase", 7 * DAY, 10, 0, ("hit rate", "NDCG")),
    "tafeng": Protocol("purchase", 7 * DAY, 10, 10, ("recall",)),
}
# Of the places of a list's hits, from 1, and its case's targets. NDCG is for one target.
FIGURES = {
    "hit rate": lambda places, _: bool(places),
    "MRR": lambda places, _: 1 / places[0] if places else 0,
    "NDCG": lambda places, _: 1 / np.log2(places[0] + 1) if places else 0,
    "recall": lambda places, targets: len(places) / len(targets),
}


async def play(engine, cases, protocol, start):
    """[case, figure]"""
    found = []
    for visitor, seen, targets in cases:
        for step, item in enumerate(seen, 1):
            event = Event(type=protocol.event, visitor_id=visitor, item_id=item)
            await engine.track([event], start + step * STEP)
        query = Query(visitor_id=visitor, n=protocol.n, max_seen=protocol.max_seen)
        reply = await engine.recommend(query, start + (len(seen) + 1) * STEP + protocol.wait)
        places = [at for at, item in enumerate(reply["items"], 1) if item["item_id"] in targets]
        found.append([FIGURES[name](places, targets) for name in protocol.figures])
    await engine.store.close()
    return np.array(found, float)


def measure(folder, protocol):
    catalog = CatalogDatabase()
    if (folder / "catalog.csv").exists():
        catalog.put(read_catalog(folder / "catalog.csv"))
    with TemporaryDirectory() as scratch:
        events = read_logs([folder / "train.csv.gz"], Path(scratch))[0].collect()
    started = time.process_time()
    models, summary = train(events.lazy(), catalog, Training())
    seconds = time.process_time() - started
    cases = json.loads(gzip.decompress((folder / "test.json.gz").read_bytes()))
    engine = Engine(SqliteStore(), Snapshot(None, models), catalog)
    found = asyncio.run(play(engine, cases, protocol, events["timestamp"].max()))
    print(f"{folder.name}: {len(cases):,} cases; training took {seconds:.0f} s of CPU.")
    print(f"  {summary.auto}")
    for name, values in zip(protocol.figures, found.T, strict=True):
        margin = 1.96 * values.std() / len(values) ** 0.5
        print(f"  {name} at {protocol.n}: {values.mean():.4f} ± {margin:.4f}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("splits", type=Path)
    parser.add_argument("names", nargs="*", metavar="NAME", default=list(PROTOCOLS))
    arguments = parser.parse_args()
    for name in arguments.names:
        measure(arguments.splits / name, PROTOCOLS[name])
