import gc
import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from intently.app.engine import Engine
from intently.core.errors import UserError
from intently.core.serving import Snapshot
from intently.core.strategies import STRATEGIES
from intently.offline.train.training import train
from intently.settings import Training
from intently.storage.snapshots import KEPT, Snapshots
from tests.support.shop import Shop, event, table
from tests.support.small_shop import EVENTS, ITEMS
from tests.support.storage import storage_at


@pytest.fixture
def shop():
    return Shop(EVENTS, ITEMS)


@pytest.fixture
def snapshots(storage):
    return Snapshots(storage)


def overwrite(storage, key, content):
    with storage.scratch() as folder:
        (folder / "file").write_bytes(content)
        storage.objects.put(key, folder / "file")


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


def test_a_promotion_and_the_service_may_load_a_snapshot_at_once(snapshots, shop):
    def let_the_other_run(*_):  # as the finalizer of any garbage may
        time.sleep(1e-5)

    def load(depth):
        return load(depth - 1) if depth else snapshots.load(added).id

    added, thresholds = snapshots.add(shop.models, shop.summary), gc.get_threshold()
    gc.callbacks.append(let_the_other_run)
    gc.set_threshold(5, 10**6, 10**6)
    try:
        with ThreadPoolExecutor(2) as threads:
            assert set(threads.map(load, range(6))) == {added}
    finally:
        gc.set_threshold(*thresholds)
        gc.callbacks.remove(let_the_other_run)


@pytest.mark.parametrize("name", ["popularity.npy", "manifest.json"])
def test_a_damaged_snapshot_does_not_become_current(storage, snapshots, shop, name):
    good, bad = (snapshots.add(shop.models, shop.summary) for _ in range(2))
    snapshots.promote(good)
    key = f"snapshots/{bad}/{name}"
    overwrite(storage, key, storage.objects.local(key).read_bytes()[:-1] + b"\x01")
    with pytest.raises(UserError, match=f"damaged.*{name}"):
        snapshots.promote(bad)
    assert snapshots.current() == good


def test_a_snapshot_from_a_later_release_is_refused(storage, snapshots, shop):
    added = snapshots.add(shop.models, shop.summary)
    overwrite(storage, f"snapshots/{added}/manifest.json", json.dumps({"format": 99}).encode())
    with pytest.raises(UserError, match="format 99"):
        snapshots.load(added)


def test_old_snapshots_go_but_never_the_current_one(storage, snapshots, shop):
    first = snapshots.add(shop.models, shop.summary)
    snapshots.promote(first)
    later = [snapshots.add(shop.models, shop.summary) for _ in range(KEPT + 1)]
    assert snapshots.ids() == [first, *later[1:]]
    assert {key.split("/")[1] for key in storage.objects.keys("snapshots")} == {first, *later[1:]}


@pytest.mark.parametrize("name", ["popularity.npy", "manifest.json"])
def test_another_machine_fetches_a_snapshot_and_mends_its_copy(tmp_path, cluster_env, shop, name):
    with storage_at(tmp_path / "a", cluster_env) as storage:
        added = Snapshots(storage).add(shop.models, shop.summary)
    with storage_at(tmp_path / "b", cluster_env) as storage:
        storage.objects.local(f"snapshots/{added}/{name}").write_bytes(b"damaged")
        with pytest.raises(UserError, match="damaged"):
            Snapshots(storage).promote(added)
        assert Snapshots(storage).promote(added)


def test_an_item_that_became_a_variant_still_resolves_after_a_training(shop):
    shop.put({"item_id": "hat-1", "group_id": "hat-0"})
    models, _ = train(table(EVENTS).lazy(), shop.catalog, Training(iterations=1))
    shop.engine = Engine(shop.engine.store, Snapshot("new", models), shop.catalog)
    shop.send(event("v", "view", "hat-1"))
    assert shop.ids(visitor_id="v", placement="recently_viewed") == ["hat-0"]
