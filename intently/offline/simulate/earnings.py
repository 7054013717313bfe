"""Simulated weeks of lists, clicks and orders, for the demo's console to show.

The lists are real ones, reused for many visitors. Who clicks and who orders is drawn from the rates
below, which are made up, and high enough for a few thousand visitors to settle an experiment.
"""

import secrets
from collections.abc import Iterator, Mapping
from contextlib import closing
from random import Random
from typing import Any

from intently.app.earnings.recorder import Recorder
from intently.app.engine import Engine, Served
from intently.app.experiments.adoption import adopt
from intently.app.experiments.lifecycle import NewExperiment, start
from intently.core.events import Event
from intently.core.fields import DAY, MINUTE, to_datetime
from intently.core.merchandising import Placement
from intently.core.plan import Plans
from intently.core.query import Query
from intently.core.rules import Rule
from intently.offline.archive.draining import drain, with_store
from intently.offline.earnings.crediting import credit
from intently.storage.database.catalog import CatalogDatabase
from intently.storage.database.merchandising import changing, load_merchandising
from intently.storage.live.protocol import Store
from intently.storage.snapshots import Snapshots
from intently.storage.storage import Storage

AUTHOR = "simulation"
DAYS, VISITORS_A_DAY = 28, 300
# No page of the demo shop shows it, so its holdout never hides a strip from whoever tries the demo.
TESTED = "cart_drawer"

# For each placement: the share of visitors who get its list, and the share of those who click it.
_PLACEMENTS = {
    "for_you": (0.9, 0.2),
    "similar": (0.35, 0.1),
    "bought_together": (0.25, 0.1),
    "trending": (0.2, 0.06),
    TESTED: (0.9, 0.24),
}
_APPEAL = {"popular": 0.15}  # of an arm's list, beside the placement's own
_ORDERS_AFTER_CLICK, _ORDERS_ANYWAY, _REFUNDS = 0.55, 0.02, 0.04
_LISTS_KEPT = 12  # for each placement and arm


def simulate_earnings(
    storage: Storage, products: Mapping[str, Mapping[str, Any]], time: int
) -> None:
    """Give a trained shop rules, two experiments, and `DAYS` of earnings that end at `time`."""
    began, halfway = time - DAYS * DAY, time - DAYS * DAY // 2
    _store_rules(storage, products)
    first = NewExperiment.model_validate(
        {
            "name": "Simulated: best sellers or personal picks",
            "placement": "for_you",
            "arms": {"popular": {"strategy": "poprank"}, "personal": {}},
        }
    )
    second = NewExperiment.model_validate(
        {
            "name": "Simulated: what the cart drawer's list adds",
            "placement": TESTED,
            "arms": {"with the list": {}, "no list": {"holdout": True}},
        }
    )
    traffic = _Traffic(storage, products)
    finished = start(storage, first, AUTHOR, began)
    with_store(storage, lambda store: traffic.run(store, began, halfway))
    adopt(storage, finished.id, "personal", AUTHOR, halfway)
    start(storage, second, AUTHOR, halfway)
    with_store(storage, lambda store: traffic.run(store, halfway, time - 30 * MINUTE))
    drain(storage)
    credit(storage, time)


def _store_rules(storage: Storage, products: Mapping[str, Mapping[str, Any]]) -> None:
    cheap = min(products.values(), key=lambda one: one["price"])
    rules = {
        "Small extra in the drawer": {
            "action": "pin",
            "item_id": cheap["item_id"],
            "position": 2,
            "placements": [TESTED],
        },
        "Room for the own brand": {
            "action": "reserve",
            "filter": {"brand": cheap["brand"]},
            "places": 2,
            "placements": ["trending", TESTED],
        },
    }
    with changing(storage, AUTHOR) as stored:
        stored.placements[TESTED] = Placement(base="cart", n=6)
        stored.rules |= {name: Rule.model_validate(one) for name, one in rules.items()}


class _Traffic:
    def __init__(self, storage: Storage, products: Mapping[str, Mapping[str, Any]]) -> None:
        self._storage, self._random = storage, Random(0)
        self._prices = {name: one["price"] for name, one in products.items()}
        self._items = list(self._prices)

    async def run(self, store: Store, since: int, until: int) -> None:
        """Record the visits between these times, under the merchandising that holds now."""
        storage, random = self._storage, self._random
        snapshots, plans = Snapshots(storage), Plans(load_merchandising(storage))
        with closing(CatalogDatabase(storage)) as catalog:
            engine = Engine(store, snapshots.load(snapshots.ids()[-1]), catalog, storage.settings)
        recorder, events = Recorder(storage), list[Event]()
        kept: dict[tuple[str, str | None], list[Served]] = {}
        for _ in range(VISITORS_A_DAY * (until - since) // DAY):
            visitor, time = f"simulated-{random.getrandbits(48):x}", random.randrange(since, until)
            wanted = [random.choice(self._items)] if random.random() < _ORDERS_ANYWAY else []
            for placement, (reach, click_rate) in _PLACEMENTS.items():
                if random.random() >= reach:
                    continue
                split = plans.splits.get(placement)
                arm = split.arm_of(visitor) if split else None
                query = Query(placement=placement, visitor_id=visitor)
                if len(lists := kept.setdefault((placement, arm), [])) < _LISTS_KEPT:
                    page = query.model_copy(update={"item_ids": [random.choice(self._items)]})
                    lists.append(await engine.serve(page, time, None, plans))
                served = random.choice(lists)
                list_id, items = secrets.token_hex(12), served.reply["items"]
                reply = served.reply.copy()
                reply["recommendation_id"] = list_id
                recorder.served(query, served._replace(reply=reply), time)
                if items and random.random() < click_rate * _APPEAL.get(arm or "", 1):
                    item = items[int(len(items) * random.random() ** 2)]["item_id"]
                    events.append(_event("view", visitor, item, time, recommendation_id=list_id))
                    wanted += [item] * (random.random() < _ORDERS_AFTER_CLICK)
            events += self._order(visitor, wanted, time + 10 * MINUTE, until)
        await engine.track(events, until)
        await recorder.close()

    def _order(self, visitor: str, items: list[str], time: int, until: int) -> Iterator[Event]:
        order = f"order-{visitor}"
        for item in dict.fromkeys(items):
            yield _event("purchase", visitor, item, time, order_id=order, price=self._prices[item])
            if self._random.random() < _REFUNDS and time + 3 * DAY < until:
                yield _event("refund", visitor, item, time + 3 * DAY, order_id=order)


def _event(type_: str, visitor: str, item: str, time: int, **more: Any) -> Event:
    fields = {"type": type_, "visitor_id": visitor, "item_id": item, "timestamp": to_datetime(time)}
    return Event.model_validate(fields | more)
