"""What a training costs, against `implicit`'s own BPR fit inside the same run.

    python -m benchmarks.training WORK [--shops tenth paper]

Each shop is trained once, with default settings, in a new process and in a copy of its data folder.
"""

import argparse
import resource
import shutil
import sys
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from inspect import iscoroutinefunction
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.serving.shops import REAL, SIMULATED, imported

FIT, RANKER = "implicit's fit", "auto's ranker"


def clocks():
    return np.array([time.perf_counter(), time.process_time()])


def measure(data):
    """Wall and CPU seconds in all, the same for each stage and the ranker's, and peak bytes."""
    from implicit.cpu.bpr import BayesianPersonalizedRanking

    from intently.offline.progress import silent
    from intently.offline.train import publish, training
    from intently.offline.train.products import IndexedProducts
    from intently.offline.train.ranker import examples
    from intently.offline.train.ranker import training as ranker
    from intently.settings import Settings
    from intently.storage.snapshots import Snapshots
    from intently.storage.storage import Storage

    spent, inside = defaultdict(lambda: np.zeros(2)), []

    @contextmanager
    def within(stage):
        place, started = (RANKER in inside, stage), clocks()
        inside.append(stage)
        yield
        inside.pop()
        spent[place] += clocks() - started

    def timing(function, stage):
        async def awaited(*arguments):
            with within(stage):
                return await function(*arguments)

        return awaited if iscoroutinefunction(function) else within(stage)(function)

    def timed(owner, name, stage):
        setattr(owner, name, timing(getattr(owner, name), stage))

    timed(BayesianPersonalizedRanking, "fit", FIT)
    timed(training, "train_ranker", RANKER)
    timed(publish, "find_outliers", "checks")
    timed(publish, "run_checks", "checks")
    timed(IndexedProducts, "read", "catalog index")
    timed(IndexedProducts, "index_of", "catalog index")
    timed(training, "code", "coding the log")
    timed(training, "before", "coding the log")
    timed(examples, "_examples", "playing the cases")
    timed(ranker, "fit", "LightGBM")
    timed(Snapshots, "add", "writing")
    training.TRAINERS[:] = [
        replace(trainer, train=timing(trainer.train, trainer.name)) for trainer in training.TRAINERS
    ]

    started = clocks()
    with Storage(Settings(data=data)) as storage:
        publish.train_and_publish(storage, silent)
    unit = 1 if sys.platform == "darwin" else 1024
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
    return clocks() - started, dict(spent), peak


def run(shop, work):
    source = imported(shop, work)
    with TemporaryDirectory(dir=work) as folder:
        data = Path(folder)
        shutil.copytree(source, data, dirs_exist_ok=True)
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            return process.submit(measure, data).result()


def show(shop, total, spent, peak):
    fit = spent[False, FIT]
    print(f"\n{shop}: peak memory {peak / 1e9:.2f} GB")
    print(f"{'':28}{'wall s':>8}{'CPU s':>8}{'wall ×':>8}{'CPU ×':>8}")
    rows = {FIT: fit, "all but the ranker": total - spent[False, RANKER], "all": total}
    for past, heading in ((False, "today"), (True, "ranker")):
        rows |= {
            f"  {heading}: {stage}": times
            for (place, stage), times in spent.items()
            if place == past and stage != RANKER
        }
    for name, (wall, cpu) in rows.items():
        print(f"{name:28}{wall:8.1f}{cpu:8.1f}{wall / fit[0]:8.2f}{cpu / fit[1]:8.2f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    shops = [*REAL, *SIMULATED]
    parser.add_argument("--shops", nargs="+", choices=shops, default=["tenth", "paper"])
    parser.add_argument("work", type=Path, help="keeps the imported shops for the next run")
    options = parser.parse_args()
    totals = {}
    for shop in options.shops:
        totals[shop], spent, peak = run(shop, options.work)
        show(shop, totals[shop], spent, peak)
    if totals.keys() >= {"tenth", "paper"}:
        wall, cpu = totals["paper"] / totals["tenth"]
        print(f"\nTen times the events: {wall:.1f} × the wall time, {cpu:.1f} × the CPU time.")


if __name__ == "__main__":
    main()
