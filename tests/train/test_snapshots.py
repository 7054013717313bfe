import json

import pytest

from intently.app.engine import Engine
from intently.core.errors import UserError
from intently.core.strategies import STRATEGIES
from intently.offline.train.training import train
from intently.settings import Training
from intently.storage.snapshot_format import Snapshot
from intently.storage.snapshots import KEPT, Snapshots
from tests.support.shop import Shop, event, table
from tests.support.small_shop import EVENTS, ITEMS


@pytest.fixture
def shop():
    return Shop(EVENTS, ITEMS)


@pytest.fixture
def snapshots(tmp_path):
    return Snapshots(tmp_path)


@pytest.mark.parametrize("events", [EVENTS, EVENTS[:1]], ids=["all models", "few models"])
def test_a_snapshot_from_disk_gives_the_same_lists(snapshots, events):
    def lists():
        return [shop.ask(visitor_id="customer-0", strategy=name)["items"] for name in STRATEGIES]

    shop = Shop(events, ITEMS)
    shop.send(event("customer-0", "view", "bag-1"))
    before = lists()
    loaded = snapshots.load(snapshots.add(shop.models, shop.summary))
    shop.engine = Engine(shop.engine.store, loaded, shop.catalog)
    assert lists() == before


@pytest.mark.parametrize("name", ["popularity.npy", "manifest.json"])
def test_a_damaged_snapshot_does_not_become_current(snapshots, shop, name):
    good, bad = (snapshots.add(shop.models, shop.summary) for _ in range(2))
    snapshots.promote(good)
    path = snapshots.folder / bad / name
    path.write_bytes(path.read_bytes()[:-1] + b"\x01")
    with pytest.raises(UserError, match=f"damaged.*{name}"):
        snapshots.promote(bad)
    assert snapshots.current() == good


def test_a_snapshot_from_a_later_release_is_refused(snapshots, shop):
    added = snapshots.add(shop.models, shop.summary)
    (snapshots.folder / added / "manifest.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(UserError, match="format 99"):
        snapshots.load(added)


def test_old_snapshots_go_but_never_the_current_one(snapshots, shop):
    first = snapshots.add(shop.models, shop.summary)
    snapshots.promote(first)
    later = [snapshots.add(shop.models, shop.summary) for _ in range(KEPT + 1)]
    assert snapshots.ids() == [first, *later[1:]]


def test_an_item_that_became_a_variant_still_resolves_after_a_training(shop):
    shop.put({"item_id": "hat-1", "group_id": "hat-0"})
    models, _ = train(table(EVENTS).lazy(), shop.catalog, Training(iterations=1))
    shop.engine = Engine(shop.engine.store, Snapshot("new", models), shop.catalog)
    shop.send(event("v", "view", "hat-1"))
    assert shop.ids(visitor_id="v", placement="recently_viewed") == ["hat-0"]
