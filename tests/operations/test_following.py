"""How servers follow changes, and what they do while the database or the objects fail."""

import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from intently.core.catalog.item import Item
from intently.core.snapshot.summary import Summary
from intently.storage.database.catalog import CatalogDatabase
from intently.storage.database.changes import awaiting_servers
from intently.storage.database.snapshots import Current
from intently.storage.snapshots import Snapshots
from tests.support.command import intently
from tests.support.servers import AS_PUBLIC, api_server, wait_for
from tests.support.shop import Shop, event
from tests.support.small_shop import EVENTS, ITEMS
from tests.support.storage import storage_at

PRICE = {"candidates": ["hat-1"], "fields": ["price"]}
NEEDING_THE_DATABASE = [
    ("PUT", "/v1/items"),
    ("DELETE", "/v1/visitors/customer-9"),
    ("POST", "/v1/replays"),
    ("POST", "/v1/trainings"),
    ("POST", "/v1/snapshots/any/promote"),
    ("GET", "/v1/earnings"),
]


@pytest.fixture(scope="module")
def trained():
    return Shop(EVENTS, ITEMS)


def install(storage, trained):
    """Two snapshots, of which the first is current. Returns the second."""
    trained.catalog.copy_to(CatalogDatabase(storage))
    snapshots = Snapshots(storage)
    snapshots.promote(snapshots.add(trained.models, Summary()))
    return snapshots.add(trained.models, Summary())


def price(api):
    return api.ask(**PRICE)["items"][0]["price"]


def problems(api):
    found = api.get("/readyz").raise_for_status().json()
    assert (found["status"] == "ok") == (not found["problems"])
    return " ".join(found["problems"])


def knows(api, person):
    return bool(api.ids(visitor_id=person, placement="buy_again"))


@contextmanager
def paused(server):
    children = subprocess.run(["pgrep", "-P", str(server.process.pid)], capture_output=True)
    pids = [server.process.pid, *map(int, children.stdout.split())]
    subprocess.run(["kill", "-STOP", *map(str, pids)])
    try:
        yield
    finally:
        subprocess.run(["kill", "-CONT", *map(str, pids)])


@contextmanager
def killed(server):
    server.kill()
    try:
        yield
    finally:
        server.start()


def test_a_change_holds_for_the_next_request(tmp_path, storage, storage_env, trained):
    second, data = install(storage, trained), storage.settings.data
    with (
        api_server(data, env=storage_env) as one,
        api_server(tmp_path / "other" if storage_env else data, env=storage_env) as other,
    ):

        def holds(check):
            assert check(one)
            assert wait_for(lambda: check(other)) if storage_env else check(other)

        for amount in range(1, 6):
            one.patch("/v1/items/hat-1", json={"price": amount}).raise_for_status()
            holds(lambda api, amount=amount: price(api) == amount)
        holds(lambda api: knows(api, "customer-3"))
        one.delete("/v1/visitors/customer-3").raise_for_status()
        holds(lambda api: not knows(api, "customer-3"))
        one.post(f"/v1/snapshots/{second}/promote").raise_for_status()
        assert one.ask()["snapshot"] == second
        wait_for(lambda: other.ask()["snapshot"] == second)
        holds(lambda api: price(api) == 5 and not knows(api, "customer-3"))


def test_lists_come_from_the_old_catalog_until_a_large_import_returns(tmp_path, trained):
    feed = [Item(item_id=f"new-{number}", title=f"New {number}") for number in range(20_000)]

    def load(storage):
        with awaiting_servers(storage):
            CatalogDatabase(storage).put([*feed, Item(item_id="hat-1", price=1)])

    with storage_at(tmp_path) as storage, ThreadPoolExecutor(1) as pool:
        install(storage, trained)
        with api_server(tmp_path) as api:
            loading, meanwhile = pool.submit(load, storage), []
            while not loading.done():
                if storage.leases.held("catching-up"):
                    meanwhile.append(price(api))
            loading.result()
            assert (meanwhile[0], price(api)) == (11, 1)


@pytest.mark.parametrize("outage", [killed, paused])
def test_without_the_database_lists_and_events_go_on(
    tmp_path, cluster_env, postgres, trained, outage
):
    with storage_at(tmp_path, cluster_env) as storage:
        install(storage, trained)
    query = {"visitor_id": "customer-9", "explain": True, "fields": ["title", "price"]}
    order = event("anon_" + "a" * 32, "purchase", "hat-1", order_id="1")
    with api_server(tmp_path, env=cluster_env) as api:
        before = [item | {"score": 0} for item in api.ask(**query)["items"]]
        with outage(postgres):
            assert api.patch("/v1/items/hat-1", json={"price": 1}).status_code == 503
            wait_for(lambda: "database" in problems(api) or "PostgreSQL" in problems(api))
            assert [item | {"score": 0} for item in api.ask(**query)["items"]] == before
            assert api.post("/v1/events", json=order, headers=AS_PUBLIC).json()["accepted"] == 1
            assert api.post("/v1/trainings").status_code == 503
            assert api.get("/v1/earnings").status_code == 503
            for method, path in NEEDING_THE_DATABASE:
                wrong = api.request(method, path, headers={"Authorization": "Bearer wrong"})
                public = api.request(method, path, headers=AS_PUBLIC)
                assert (wrong.status_code, public.status_code) == (401, 403), path
            assert "intently_database_up 0" in api.get("/metrics").text
            assert api.post("/console/data/traffic").json()["events"][0]["title"] == "Hat 1"
        wait_for(lambda: not problems(api))
        api.patch("/v1/items/hat-1", json={"price": 2}).raise_for_status()
        assert price(api) == 2


def test_a_snapshot_that_cannot_be_fetched_holds_up_nothing(tmp_path, cluster_env, s3, trained):
    with storage_at(tmp_path / "worker", cluster_env) as storage:
        second = install(storage, trained)
        with api_server(tmp_path / "api", env=cluster_env) as api:
            with paused(s3):
                with Current.changing(storage.database) as current:
                    first, current.id = current.id, second
                api.patch("/v1/items/hat-1", json={"price": 1}).raise_for_status()
                assert (price(api), api.ask()["snapshot"]) == (1, first)
                assert api.post(f"/v1/snapshots/{second}/promote").status_code == 503
                assert "does not answer" in problems(api)
                with api_server(tmp_path / "late", env=cluster_env) as late:
                    assert (price(late), late.ask()["snapshot"]) == (1, None)
            wait_for(lambda: api.ask()["snapshot"] == second and not problems(api))
            assert price(api) == 1


def test_a_deleted_data_folder_is_not_ok(tmp_path, store_env):
    with api_server(tmp_path / "data", env=store_env) as api:
        assert not problems(api)
        shutil.rmtree(tmp_path / "data")
        assert "deleted" in problems(api)
        assert api.put("/v1/items", json=ITEMS).status_code == 503


def test_serve_refuses_another_shops_live_store_or_objects(tmp_path, redis_url):
    objects = {"INTENTLY_STORAGE_URL": (tmp_path / "objects").as_uri()}
    redis = {"INTENTLY_REDIS_URL": redis_url}
    with api_server(tmp_path / "first", env=objects | redis):
        pass
    for name, env in (("second", objects), ("third", redis)):
        command = "serve", "--port", 0, "--no-worker", "--data", tmp_path / name
        assert "another shop" in intently(*command, env=env, status=2).stderr
