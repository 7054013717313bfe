"""How long a change on the main instance takes to show in a follower's replies.

    python -m benchmarks.following [ITEMS] [SNAPSHOT_MB]

Two real servers and a real Redis on loopback. The catalog is made up, and the snapshot is a small
shop's, with a file of random bytes added to make it large.
"""

import json
import os
import random
import shutil
import statistics
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory

from xxhash import xxh3_128

from intently.app.catalog.database import CatalogDatabase
from intently.app.catalog.item import Item
from intently.app.fields import now
from intently.app.privacy.erasures import Erasures
from intently.app.settings import Settings
from intently.app.snapshot.folder import Snapshots
from intently.app.snapshot.format import Summary
from intently.offline.progress import silent
from intently.offline.train.publish import train_and_publish
from tests.follow.instances import follower_of, main_instance
from tests.support.servers import KEYS, SECRET, free_port, redis_server, wait_for
from tests.support.small_shop import install


def seconds_until(condition):
    start = time.monotonic()
    wait_for(condition, 600)
    return time.monotonic() - start


def show(what, seconds):
    median = statistics.median(seconds)
    print(f"{what}: median {median:.2f} s, worst {max(seconds):.2f} s, of {len(seconds)}")


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


class Changes:
    """Each method makes one on the main instance, and times it until the follower shows it."""

    def __init__(self, main, follower):
        self.main, self.follower = main, follower
        self.customers = (f"customer-{number}" for number in range(18))

    def catalog(self):
        time.sleep(random.random() * 0.4)
        brand = f"brand-{now()}"
        self.main.patch("/v1/items/mug-1", json={"brand": brand}).raise_for_status()
        return seconds_until(lambda: self.follower.ids(filter={"brand": brand}))

    def many_items(self, count):
        brand = f"brand-{now()}"
        with closing(CatalogDatabase(self.main.data / "catalog.db")) as catalog:
            catalog.put(Item(item_id=f"sku-{one}", brand=brand) for one in range(count))
        return seconds_until(lambda: self.follower.ids(filter={"brand": brand}))

    def erasure(self):
        time.sleep(random.random() * 0.4)
        query = {"visitor_id": next(self.customers), "placement": "recently_viewed"}
        assert self.follower.ids(**query)
        with closing(Erasures(Settings(data=self.main.data))) as erasures:
            erasures.erase({query["visitor_id"]: now()})
        return seconds_until(lambda: not self.follower.ids(**query))

    def snapshot(self, snapshot_id):
        time.sleep(random.random() * 0.4)
        Snapshots(self.main.data / "snapshots").promote(snapshot_id)
        return seconds_until(lambda: self.follower.ask()["snapshot"] == snapshot_id)


def large_snapshot(snapshots, megabytes):
    snapshot_id = snapshots.add(snapshots.load(snapshots.current()).models, Summary())
    folder, block = snapshots.folder / snapshot_id, os.urandom(10**6)
    with (folder / "ballast.npy").open("wb") as file:
        digest = xxh3_128(head := (folder / "popularity.npy").read_bytes())
        file.write(head)
        for _ in range(megabytes):
            file.write(block)
            digest.update(block)
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["checksums"]["ballast.npy"] = digest.hexdigest()
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return snapshot_id


def measure(folder, url, items, megabytes):
    data, port, env = folder / "main", free_port(), KEYS | {"INTENTLY_REDIS_URL": url}
    install(data)
    with closing(CatalogDatabase(data / "catalog.db")) as catalog:
        catalog.put(
            Item(item_id=f"sku-{one}", title=f"Thing {one % 999}", price=one % 90)
            for one in range(items)
        )
    first, snapshots = (
        train_and_publish(Settings(data=data), silent)[0],
        Snapshots(data / "snapshots"),
    )
    second, large = large_snapshot(snapshots, 0), large_snapshot(snapshots, megabytes)
    size = sum(path.stat().st_size for path in (snapshots.folder / first).iterdir())
    print(
        f"{items:,} items; a snapshot has {size / 1e6:.0f} MB, and the large one {megabytes} more"
    )
    with ExitStack() as stack:
        main, start = stack.enter_context(main_instance(data, SECRET, env, port)), time.monotonic()
        with follower_of(main.address, folder / "copy", SECRET, env) as follower:
            show("First start", [time.monotonic() - start])
            before, changes = cpu_seconds(main.process.pid), Changes(main, follower)
            time.sleep(10)
            print(
                f"The idle main instance: {(cpu_seconds(main.process.pid) - before) / 10:.1%} CPU"
            )
            show("Catalog change", [changes.catalog() for _ in range(10)])
            show("Erasure", [changes.erasure() for _ in range(8)])
            show("New snapshot", [changes.snapshot(second)])
            show("Rollback", [changes.snapshot(one) for one in (first, second, first)])

            snapshots.promote(large)
            start, during = time.monotonic(), []
            while follower.ask()["snapshot"] != large:
                during.append(changes.erasure() if len(during) in (1, 3, 5) else changes.catalog())
            show("Catalog change or erasure during the large download", during)
            show("The large snapshot", [time.monotonic() - start])
            changes.snapshot(first)
            shutil.rmtree(snapshots.folder / large)

            def currency():
                return follower.ask(fields=["currency"])["items"][0]["currency"]

            taken = []
            for code in ("EUR", "CHF", "USD"):
                stack.close()
                changed = env | {"INTENTLY_CURRENCY": code}
                stack.enter_context(main_instance(data, SECRET, changed, port))
                taken.append(seconds_until(lambda code=code: currency() == code))
            show("Setting, from the restarted main instance's first reply", taken)
            for count in (10_000, 100_000):
                show(f"{count:,} items changed at once", [changes.many_items(count)])


if __name__ == "__main__":
    items, megabytes = [*map(int, sys.argv[1:]), *(1_000_000, 2000)[len(sys.argv) - 1 :]]
    with TemporaryDirectory() as scratch, redis_server(scratch) as url:
        measure(Path(scratch), url, items, megabytes)
