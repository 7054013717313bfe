"""A made-up shop, small enough to reason about: mug-0 is its best seller, hat-5 its worst."""

import polars as pl

from intently.offline.ingest.importing import import_files
from intently.offline.progress import silent
from intently.offline.train.publish import train_and_publish
from tests.support.shop import event
from tests.support.storage import storage_at

ITEMS = [
    {
        "item_id": f"{kind}-{number}",
        "title": f"{kind.title()} {number}",
        "category": kind,
        "brand": "Acme" if number % 2 else "Borg",
        "price": 10 + number,
        "cost": 3,
    }
    for kind in ("mug", "bag", "hat")
    for number in range(6)
]
EVENTS = [
    event(f"customer-{visitor}", type_, item["item_id"], timestamp=1_700_000_000 + visitor)
    for visitor in range(len(ITEMS))
    for type_, items in (("view", ITEMS[: visitor + 1]), ("purchase", ITEMS[visitor : visitor + 1]))
    for item in items
]


def write_files(folder):
    folder.mkdir(parents=True, exist_ok=True)
    pl.DataFrame(EVENTS).write_csv(folder / "events.csv")
    pl.DataFrame(ITEMS).write_csv(folder / "catalog.csv")
    return folder / "events.csv", folder / "catalog.csv"


def install(data, env=None):
    """Import and train, as `intently train` does. Returns the snapshot's id."""
    events, catalog = write_files(data / "files")
    with storage_at(data, env) as storage:
        import_files(storage, [events], catalog, silent)
        return train_and_publish(storage, silent)[0]
