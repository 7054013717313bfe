"""How long people wait for the commands, the routes, the console and the script. Needs Chromium.

    python -m benchmarks.interfaces WORK_FOLDER [--shops merch,paper] [--only commands,routes]

It works on copies of the shops that `benchmarks.serving` keeps in the same folder.
"""

import argparse
import shutil
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.interfaces import commands, pages, routes
from benchmarks.serving import shops
from benchmarks.serving.traffic import Traffic
from tests.support.storage import storage_at

# Each takes a data folder and some of its visitors' views, and yields names and seconds.
PARTS = {
    "commands": commands.timed,
    "console": pages.console,
    "script": pages.script,
    "routes": routes.timed,
}


def measure(name, work, parts):
    with TemporaryDirectory(dir=work) as folder:
        data = Path(shutil.copytree(shops.trained(name, work), Path(folder, "data")))
        with storage_at(data) as storage:
            views = next(Traffic(storage).openings())
        for part in parts:
            yield from PARTS[part](data, views)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--shops", default="merch,paper")
    parser.add_argument("--only", default=",".join(PARTS))
    given, rows = parser.parse_args(), defaultdict(list)
    names = given.shops.split(",")
    for shop in names:
        for what, seconds in measure(shop, given.work, given.only.split(",")):
            rows[what].append(f"{seconds * 1000:,.0f}")
    print(f"| ms | {' | '.join(names)} |\n|{' --- |' * (len(names) + 1)}")
    for what, cells in rows.items():
        print(f"| {what} | {' | '.join(cells)} |")
