"""A made-up shop with twelve ranges. A visit stays within one range, and nobody has searched."""

import numpy as np
import pytest

from intently.core.fields import DAY, MINUTE
from intently.core.shop import Shop as ShopSettings
from intently.core.snapshot.summary import Recalls
from intently.offline.train.ranker import training
from tests.support.shop import NOW, Shop, event

RANGES = {
    "apron": "Textiles",
    "backpack": "Luggage",
    "candle": "Decoration",
    "coffee": "Groceries",
    "gloves": "Accessories",
    "jacket": "Outerwear",
    "lamp": "Lighting",
    "mug": "Drinkware",
    "notebook": "Stationery",
    "sandals": "Footwear",
    "tent": "Camping",
    "whistle": "Safety",
}
_NAMES = "Alpine Breezy Classic Dusky Everyday Fjord Granite Harbour Island Juniper Kestrel Lunar"
SIZE = 12
SETTINGS = ShopSettings(placements={"steady": {"base": "for_you", "explore": False}})


def product(kind, name, title, **more):
    described = {"title": f"{title} {kind.title()}", "category": RANGES[kind], "price": 20}
    return {"item_id": f"{kind}-{name}", **described, **more}


ITEMS = [product(kind, *named) for kind in RANGES for named in enumerate(_NAMES.split())]


def kinds(ids):
    return [one.partition("-")[0] for one in ids]


def visits(count=900, days=90):
    """Until NOW. Each is by a new visitor, and low numbers are the more popular."""
    random, events = np.random.default_rng(0), []
    chances = 1 / (3 + np.arange(SIZE))
    for number in range(count):
        kind, time = random.choice(list(RANGES)), NOW - days * DAY * (count - number) // count
        *viewed, bought = random.choice(SIZE, 4, replace=False, p=chances / chances.sum())
        steps = [("view", one) for one in viewed] + [("purchase", random.choice([*viewed, bought]))]
        events += [
            event(f"v{number}", type_, f"{kind}-{one}", timestamp=time + at * MINUTE)
            for at, (type_, one) in enumerate(steps)
        ]
    return events


def with_ranker(events, items):
    """A shop that keeps its ranker, though on so plain a log the blend may do as well."""
    recalls, nothing = training.recalls, Recalls(all=0, discovery=0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(training, "recalls", lambda *both: recalls(*both) if both[1] else nothing)
        shop = Shop(events, items)
    assert shop.models.ranker
    return shop


def views(visitor, *ids):
    return [event(visitor, "view", one) for one in ids]
