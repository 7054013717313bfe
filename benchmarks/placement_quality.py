"""`similar` and `bought_together` against popularity and plain co-occurrence, on later baskets.

    python benchmarks/placement_quality.py test|tune|lists EVENTS [CATALOG]

`test` trains on the sessions before the last fifth of the purchases, and measures on the rest.
`tune` does the same within those earlier sessions. `lists` prints some lists with reasons.
"""

import random
import sys
from collections import Counter, defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory
from time import thread_time

import narwhals as nw
import numpy as np
import polars as pl

from intently.core.placements.bought_together import bought_together
from intently.core.placements.page import Page
from intently.core.placements.similar import similar
from intently.core.profile.profile import Profile
from intently.core.strategies.eligible import Eligible
from intently.core.strategies.options import DEFAULTS
from intently.core.strategies.scores import RequestContext
from intently.core.strategies.trending import Trending
from intently.offline.archive.sessions import with_sessions
from intently.offline.cases.timeline import cut_time
from intently.offline.ingest.catalog.reading import read_catalog
from intently.offline.ingest.events.reading import read_logs
from intently.offline.train.training import train_models
from intently.settings import Training
from intently.storage.catalog import live_catalog
from intently.storage.database.catalog import CatalogDatabase

N, CASES = 10, 3000


def split(events):
    """No session is on both sides."""
    cut = cut_time(events, 0.8)
    began = pl.col("timestamp").min().over("session")
    return events.filter(pl.col("timestamp") < cut), events.filter(began >= cut)


def load(mode, log, catalog_file=None):
    catalog = CatalogDatabase()
    if catalog_file:
        catalog.put(read_catalog(Path(catalog_file)))
    with TemporaryDirectory() as scratch:
        events = with_sessions(nw.from_native(read_logs([Path(log)], Path(scratch))[0]))
        before, after = split(events.to_native().collect().sort("timestamp", "position"))
    if mode == "tune":
        before, after = split(before)
    settings = Training(factors=2, iterations=1, partners=1)
    models = train_models(before.drop("session").lazy(), catalog, settings)[0]
    return models, live_catalog(catalog, models.catalog), before, after


def baskets(events, type_, catalog):
    basket = pl.col("session").cast(pl.String)
    basket = pl.coalesce("order_id", basket) if type_ == "purchase" else basket
    groups = events.filter(type=type_).group_by(basket.alias("basket"), maintain_order=True)
    found = (catalog.rows(ids).tolist() for ids in groups.agg("item_id")["item_id"].to_list())
    return [list(dict.fromkeys(row for row in rows if row >= 0)) for rows in found]


def cases(later, seeds):
    """Some items of a basket, drawn by chance, and the others, which are to be found."""
    draw = random.Random(0)
    mixed = [draw.sample(rows, len(rows)) for rows in later if len(rows) > seeds]
    return [(rows[:seeds], rows[seeds:]) for rows in draw.sample(mixed, min(CASES, len(mixed)))]


def request_on(models, catalog):
    nobody = Profile(
        models, catalog, owners=[], entries=[], visitor_id=None, session_id=None, time=0
    )
    eligible = Eligible.of(catalog, nobody, catalog.recommendable, unknown_items=False)
    return RequestContext(models, catalog, nobody, DEFAULTS, eligible, N, None)


def served(request, placement):
    def listed(seeds):
        about = np.array(seeds, np.int32)
        scores = placement(request, Page(about, "", padded=True))
        return scores.best(request.eligible.without(about), N).rows

    return listed


def baselines(request, earlier):
    """Both count the kind of basket that is to be predicted; popularity breaks ties."""
    size, holding, partners = len(request.catalog), defaultdict(list), {}
    for rows in map(np.array, earlier):
        for row in rows.tolist():
            holding[row].append(rows)
    popularity = np.array([len(holding[row]) for row in range(size)]) / (len(earlier) + 1)

    def best(scores, seeds):
        eligible = request.eligible.without(np.array(seeds, np.int32))
        return eligible.top(np.arange(size, dtype=np.int32), scores, N).rows

    def together(seeds):
        scores = popularity.copy()
        for seed in seeds:
            if seed not in partners:
                rows = np.concatenate([[seed], *holding[seed]])
                partners[seed] = np.unique(rows, return_counts=True)
            scores[partners[seed][0]] += partners[seed][1]
        return best(scores, seeds)

    return {
        "popularity": lambda seeds: best(popularity, seeds),
        "trending": served(request, lambda request, _: Trending(request)),
        "co-occurrence": together,
    }


def measure(listed, asked):
    """Each case's recall, how often each item was listed, and the microseconds for a list."""
    start = thread_time()
    lists = [listed(seeds).tolist() for seeds, _ in asked]
    micros = (thread_time() - start) / len(asked) * 1e6
    recalls = [
        len({*rows} & {*wanted}) / min(N, len(wanted))
        for rows, (_, wanted) in zip(lists, asked, strict=True)
    ]
    return np.array(recalls), Counter(row for rows in lists for row in rows), micros


def tasks(models):
    return (
        ("similar", similar, "view" if models.has_views else "purchase", 1),
        ("bought_together", bought_together, "purchase", 1),
        ("cart", bought_together, "purchase", 3),
    )


def show(request, count=5):
    catalog = request.catalog

    def title(row):
        return catalog.describe([catalog.ids[row]], 0)[0].get("title", catalog.ids[row])

    for row in random.Random(0).sample(range(len(catalog)), count):
        print(title(row))
        for placement in (similar, bought_together):
            scores = placement(request, Page(np.array([row], np.int32), "", padded=True))
            rows = served(request, placement)([row])[:6].tolist()
            titles = (f"{title(one)} ({scores.reason(one).code})" for one in rows)
            print(f"  {placement.__name__}: {'; '.join(titles)}")


def main(mode, *files):
    models, catalog, before, after = load(mode, *files)
    request = request_on(models, catalog)
    if mode == "lists":
        show(request)
        return
    for name, placement, type_, seeds in tasks(models):
        if not (asked := cases(baskets(after, type_, catalog), seeds)):
            continue
        rivals = {name: served(request, placement)} | baselines(
            request, baskets(before, type_, catalog)
        )
        results = {rival: measure(listed, asked) for rival, listed in rivals.items()}
        print(f"{name}: {len(asked)} cases")
        for rival, (recalls, counts, micros) in results.items():
            lead = results[name][0] - recalls
            print(
                f"  {rival:16} recall@{N} {recalls.mean():.3f}"
                f"  behind by {lead.mean():.3f} ± {1.96 * lead.std() / len(lead) ** 0.5:.3f}"
                f"  coverage {len(counts) / catalog.recommendable.sum():4.0%}"
                f"  commonest item in {max(counts.values()) / len(asked):4.0%}  {micros:.0f} µs"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
