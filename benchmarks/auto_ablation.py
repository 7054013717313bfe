"""What each of `auto`'s sources is worth: the ranker is taught again without it.

    python benchmarks/auto_ablation.py EVENTS [CATALOG]

It uses only the events before `timeline`'s default cut, and holds out their last two stretches.
"""

import sys
from dataclasses import replace
from functools import cache
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from intently.app.catalog.database import CatalogDatabase
from intently.app.lists import Lists
from intently.app.settings import Training
from intently.app.snapshot.signals import Links
from intently.offline.cases import timeline
from intently.offline.logs.catalog import read_catalog
from intently.offline.logs.events import read_events
from intently.offline.train.models import train_models
from intently.offline.train.ranker.boosting import fit, to_trees
from intently.offline.train.ranker.lessons import choose_goal, stretches
from intently.offline.train.ranker.training import recalls


def without_links(models, dropped):
    links = models.links.items
    kept = ~dropped(links.owners() >= len(models.popularity))
    lists = Lists.group(links.owners()[kept], links.values[kept], len(links))
    return replace(models, links=Links(lists, np.ascontiguousarray(models.links.shares[kept])))


WITHOUT = {
    "nothing": lambda models: models,
    "item links": lambda models: without_links(models, lambda is_word: ~is_word),
    "word links": lambda models: without_links(models, lambda is_word: is_word),
    "sknn": lambda models: replace(models, sessions=None),
    "ease": lambda models: replace(models, ease=None),
    "bpr": lambda models: replace(models, bpr=None),
    "fch*": lambda models: replace(models, peers=None),
    "the catalog": lambda models: models,
}


def main(log, catalog_file=None):
    catalog = CatalogDatabase()
    if catalog_file:
        catalog.put(read_catalog(Path(catalog_file)))
    with TemporaryDirectory() as scratch:
        events = read_events([Path(log)], Path(scratch)).collect().sort("timestamp")
    cut = timeline.cut_time(events, timeline.TRAINING_SHARE)
    events = events.filter(pl.col("timestamp") < cut).lazy()

    @cache
    def before(cut):
        earlier = events.filter(pl.col("timestamp") < cut)
        return train_models(earlier, catalog, Training(iterations=25), for_auto_only=True)[0]

    for name, drop in WITHOUT.items():
        items = CatalogDatabase() if name == "the catalog" else catalog
        found = list(
            stretches(events, items, *choose_goal(events), lambda cut, d=drop: d(before(cut)), 0)
        )
        held_out, earlier = ([*chain(*part)] for part in (found[:2], found[2:]))
        ranker, blend = recalls(held_out, to_trees(fit(earlier, 0, 1))), recalls(held_out, None)
        print(
            f"without {name:12} ranker {ranker.all:.3f} {ranker.discovery:.3f}   "
            f"blend {blend.all:.3f} {blend.discovery:.3f}   ({len(held_out):,} cases)",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
