"""What lists that lean on the catalog's text cost as the catalog grows.

    python benchmarks/text_index.py [ITEMS ...]

The catalogs are simulated: titles of five words from a vocabulary that grows with the catalog, a
category, a brand and a price. There are no events. Each figure is the CPU of one list in the core,
for a different item or query each time, so that no cache helps.
"""

import sys
import time
from string import ascii_lowercase

import numpy as np

from intently.core.answer import answer
from intently.core.catalog.filters import Filters
from intently.core.catalog.item import Product
from intently.core.catalog.live import Changes, LiveCatalog
from intently.core.events import Event
from intently.core.merchandising import Merchandising
from intently.core.plan import Plans
from intently.core.profile.entries import to_write
from intently.core.profile.profile import Profile
from intently.core.query import Query
from intently.core.serving import ServingState, Snapshot
from intently.core.snapshot.models import Models

LISTS, NOW = 300, 2 * 10**15


def products(size, random):
    lengths = random.integers(3, 10, 20 * int(size**0.65))
    words = ["".join(random.choice([*ascii_lowercase], length)) for length in lengths]
    drawn = (len(words) ** random.random((size, 7))).astype(int).tolist()  # Zipf's law
    for number, (category, brand, *title) in enumerate(drawn):
        fields = {
            "item_id": f"item-{number}",
            "title": " ".join(words[word] for word in title),
            "category": words[category % 500],
            "brand": words[brand % 2000],
            "price": 5 + number % 90,
        }
        yield Product(fields["item_id"], fields, [], {})


def cost(state, queries):
    """Microseconds a list. A query's events are its visitor's whole profile."""
    plans, started = Plans(Merchandising()), time.process_time()
    for query, events in queries:
        entries = b"".join(to_write(event.record(NOW)).entry for event in events)
        ids = {"owners": ["v"], "visitor_id": "v", "session_id": None}
        profile = Profile(state.models, state.catalog, entries=[entries], time=NOW, **ids)
        answer(state.models, state.filters, profile, query, plans.plan(query))
    return (time.process_time() - started) / len(queries) * 1e6


def measure(size):
    random, models = np.random.default_rng(0), Models.untrained()
    listed = list(products(size, random))
    catalog = LiveCatalog(models.catalog).updated(Changes("", 1, True, listed, ()))
    started = time.process_time()
    state = ServingState(Snapshot(None, models), models, Filters(catalog)).prepared()
    built = time.process_time()
    renamed = Product("item-0", listed[0].own | {"title": "another title"}, [], {})
    state = state.with_catalog(catalog.updated(Changes("", 2, True, [renamed], ()))).prepared()
    changed = time.process_time()

    some = [listed[at].own for at in random.choice(size, LISTS, replace=False)]
    views = [Event(type="view", visitor_id="v", item_id=one["item_id"]) for one in some]
    words = [" ".join(one["title"].split()[:2]) for one in some]
    kinds = {
        "for_you": [(Query(), views[max(at - 2, 0) : at + 1]) for at in range(LISTS)],
        "search": [(Query(placement="search", query=query), []) for query in words],
        **{
            name: [(Query(placement=name, item_ids=[one["item_id"]]), []) for one in some]
            for name in ("similar", "bought_together")
        },
    }
    cost(state, [(Query(), [])])
    costs = ", ".join(f"{name} {cost(state, queries):,.0f} µs" for name, queries in kinds.items())
    print(
        f"{size:,} items: {costs}; building the index {built - started:.2f} s, "
        f"taking in a new title {changed - built:.2f} s",
        flush=True,
    )


if __name__ == "__main__":
    for size in map(int, sys.argv[1:] or (10_000, 100_000, 1_000_000)):
        measure(size)
