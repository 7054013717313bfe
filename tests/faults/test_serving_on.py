"""While Redis or a snapshot fails, lists go on. benchmarks/outage.py times them."""

import shutil

import pytest

from intently.core.profile.entries import PROFILE_EVENTS
from intently.core.snapshot.summary import Summary
from intently.offline.archive.archive import Archive
from intently.offline.archive.draining import drain
from intently.storage.database.snapshots import Current
from intently.storage.snapshots import Snapshots
from tests.support.dying import republish
from tests.support.redis_setups import DURABLE, Server
from tests.support.servers import api_server, wait_for
from tests.support.shop import event
from tests.support.storage import storage_at
from tests.support.traffic import Traffic


@pytest.fixture(scope="module")
def durable(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("redis"), *DURABLE) as server:
        yield server


@pytest.fixture(scope="module")
def data(trained, tmp_path_factory):
    return shutil.copytree(trained, tmp_path_factory.mktemp("serving") / "data")


@pytest.fixture(scope="module")
def api(data, durable):
    with api_server(data, env={"INTENTLY_REDIS_URL": durable.url}) as api:
        yield api


@pytest.fixture
def storage(data, durable):
    with storage_at(data, redis_url=durable.url) as storage:
        yield storage


def recent(api, visitor, **more):
    reply = api.ask(visitor_id=visitor, strategy="recent", n=1, **more)
    return reply["items"][0]["item_id"], reply["degraded"]


@pytest.mark.parametrize(
    ("outage", "message"), [(Server.down, "cannot be reached"), (Server.paused, "does not answer")]
)
def test_without_redis_lists_are_degraded_and_still_lack_what_sold_out(
    api, durable, outage, message
):
    api.patch("/v1/items/mug-0", json={"available": True}).raise_for_status()
    api.track(event("v", "view", "hat-2"))
    with Traffic(api) as traffic:
        traffic.flows()
        with outage(durable):
            assert api.ids(visitor_id="v", strategy="poprank")[0] == "mug-0"
            api.patch("/v1/items/mug-0", json={"available": False}).raise_for_status()
            for visitor, listed in (("v", 17), ("customer-3", 16)):  # less what they bought
                reply = api.ask(visitor_id=visitor, n=50, max_seen=50)
                assert (reply["degraded"], len(reply["items"])) == (True, listed)
                assert "mug-0" not in [item["item_id"] for item in reply["items"]]
            refused = api.post("/v1/events", json=event("w", "view", "hat-3"))
            assert (refused.status_code, refused.headers["retry-after"]) == (503, "1")
            assert message in refused.json()["detail"]
            assert api.get("/readyz").json()["status"] == "degraded"
        traffic.flows()
    assert set(traffic.lists) == {200}
    wait_for(lambda: recent(api, "v") == ("hat-2", False))


def test_a_full_redis_keeps_lists_personal_and_the_drain_makes_room(api, durable, storage):
    api.track(event("full", "view", "hat-4"))
    bulky = dict.fromkeys(("session_id", "recommendation_id", "order_id"), "x" * 250)
    batch = [event("bulk", "view", "hat-1", **bulky)] * 500
    durable.client.config_set("maxmemory", durable.client.info()["used_memory"] + 3_000_000)
    wait_for(lambda: api.post("/v1/events", json=batch).status_code == 503)
    durable.client.config_set("maxmemory", durable.client.info()["used_memory"] - 1_000_000)

    assert "Redis is full" in api.post("/v1/events", json=batch).json()["detail"]
    wait_for(lambda: recent(api, "full") == ("hat-4", False))
    search = [event("full", "search", "hat")]
    wait_for(lambda: recent(api, "full", events=search) == ("hat-4", True))
    assert not api.ask(visitor_id="full", events=search)["events_stored"]
    assert drain(storage) > 1000
    assert api.track(*search)["accepted"] == 1
    durable.client.config_set("maxmemory", 0)


def test_a_retry_after_the_profile_has_moved_on_is_archived_once(api, storage):
    first = event("busy", "view", "hat-1", event_id="retried")
    for _ in range(2):
        assert api.track(first)["accepted"] == 1
        api.track(*[event("busy", "view", "hat-2")] * PROFILE_EVENTS)
        drain(storage)
    assert len(Archive(storage).scan().filter(event_id="retried").collect()) == 1


def test_snapshots_swap_under_traffic_and_a_bad_one_is_named_and_never_served(api, data, storage):
    def half_copy(folder):
        array = next(folder.glob("*.npy"))
        content = array.read_bytes()
        array.unlink()
        array.write_bytes(content[:-8])
        return array.name

    def garble(folder):
        (folder / "manifest.json").write_text("{")
        return "manifest.json"

    snapshots = Snapshots(storage)
    with Traffic(api) as traffic:
        for _ in range(4):
            good = republish(storage)
            wait_for(lambda good=good: good in traffic.snapshots)
        served = set(traffic.snapshots)
        summary = Summary.model_validate(snapshots.manifest(good).model_dump())
        for spoil in (half_copy, garble):
            bad = snapshots.add(snapshots.load(good).models, summary)
            message = f"is damaged or half copied: {spoil(data / 'snapshots' / bad)}"
            assert message in api.post(f"/v1/snapshots/{bad}/promote").json()["detail"]
            with Current.changing(storage.database) as current:  # as in a copy of the whole folder
                current.id = bad
            wait_for(lambda message=message: message in api.get("/readyz").text)
            traffic.flows()
    assert (traffic.snapshots, set(traffic.lists), set(traffic.events)) == (served, {200}, {200})

    with api_server(data) as restarted:
        assert restarted.ask()["snapshot"] == good
        wait_for(lambda: message in restarted.get("/readyz").text)
