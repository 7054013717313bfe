"""Export and erasure through a real server."""

import asyncio
import time
from urllib.parse import quote

import pytest
import redis

from intently.app import privacy as requests
from intently.clock import now
from intently.core.emails import customer_id
from intently.core.query import Query
from intently.core.strategies import STRATEGIES
from intently.offline.archive.draining import drain
from intently.offline.campaign import write_lists
from intently.offline.progress import silent
from intently.offline.train.publish import train_and_publish
from intently.offline.worker.expiry import expire
from intently.storage.errors import StorageUnavailable
from intently.storage.live.protocol import StoreUnavailable
from intently.storage.snapshots import Snapshots
from tests.support.servers import AS_PUBLIC, api_server, free_port, redis_server, wait_for
from tests.support.shop import event
from tests.support.small_shop import install
from tests.support.storage import storage_at
from tests.support.traces import all_traces, object_traces


@pytest.fixture(scope="module", params=["folder", "cluster"])
def env(request, tmp_path_factory):
    if request.param == "folder":
        yield {}
        return
    postgres, s3 = map(request.getfixturevalue, ("postgres", "s3"))
    with redis_server(tmp_path_factory.mktemp("redis")) as url:
        yield {
            "INTENTLY_REDIS_URL": url,
            "INTENTLY_DATABASE_URL": postgres.new_database(),
            "INTENTLY_STORAGE_URL": s3.new_prefix(),
        }


@pytest.fixture(scope="module")
def storage(tmp_path_factory, env):
    install(data := tmp_path_factory.mktemp("data"), env)
    with storage_at(data, env) as storage:
        yield storage


@pytest.fixture(scope="module")
def api(storage, env):
    with api_server(storage.settings.data, env=env) as api:
        yield api


def address(person):
    return f"/v1/visitors/{quote(person)}"


def things(export):
    return [one.get("item_id") or one["value"] for one in export["events"]]


def lists(api, **who):
    """Every strategy's list with its reasons, and the placements that show a person's own items."""
    queries = [{"strategy": name} for name in STRATEGIES]
    queries += [{"placement": name} for name in ("recently_viewed", "buy_again")]
    return [api.ask(**who, **one, explain=True)["items"] for one in queries]


def test_at_a_shared_computer_each_customer_has_only_their_own(api, storage):
    ada, hour, start = "crm/ada é?", 3600, int(time.time()) - 86_400

    def at(hours, *what, **more):
        return event(*what, timestamp=start + hours * hour, **more)

    api.track(
        at(0, "phone", "search", "Green Mugs"),
        at(1, "phone", "view", "mug-1", user_id=ada),
        at(2, "library", "view", "mug-2"),
        at(2.1, "library", "purchase", "mug-3", user_id=ada, order_id="o1", price=13),
        at(4, "library", "view", "hat-1"),
        at(4.1, "library", "view", "hat-2", user_id="bo"),
        at(5, "bo", "view", "hat-3", user_id="bo"),
        at(6, "bo", "view", "mug-4", user_id=ada),  # under an id that is another customer's
    )
    drain(storage)
    api.track(at(7, "ipad-3", "view", "bag-1"), at(8, "ipad-3", "cart", "bag-2", user_id=ada))

    export = api.get(address(ada)).json()
    assert (export["id"], export["browser_ids"]) == (ada, ["ipad-3", "library", "phone"])
    assert things(export) == ["Green Mugs", "mug-1", "mug-2", "mug-3", "mug-4", "bag-1", "bag-2"]
    assert export["events"][3] | {"timestamp": 0} == event(
        "library", "purchase", "mug-3", user_id=ada, order_id="o1", price=13, timestamp=0
    )
    assert things(api.get(address("library")).json()) == ["mug-2", "hat-1"]

    erased = api.delete(address(ada)).json()
    assert (erased["browser_ids"], erased["degraded"]) == (["ipad-3", "library", "phone"], False)
    assert api.get(address(ada)).json() == {"id": ada, "browser_ids": [], "events": []}
    assert api.ids(visitor_id="ipad-3", placement="recently_viewed") == []
    assert api.ids(user_id="bo", placement="recently_viewed") == ["hat-3", "hat-2"]

    drain(storage)
    assert all_traces(storage, "crm/ada")
    expire(storage, now())
    assert [all_traces(storage, text) for text in ("crm/ada", "ipad-3", "Green", "green")] == [
        []
    ] * 4
    assert object_traces(storage, "library", "archive")  # in the other customer's event


def test_an_erased_customer_is_unknown_even_after_a_rollback_and_can_begin_anew(api, storage):
    who = {"user_id": "customer-9"}
    first, unknown = api.ask()["snapshot"], lists(api, user_id="unknown")
    api.track(event("customer-9", "view", "hat-5", timestamp=int(time.time()) + 1))
    assert lists(api, **who) != unknown
    api.delete("/v1/visitors/customer-9").raise_for_status()
    assert lists(api, **who) == unknown

    mailed = []
    query = Query(placement="buy_again")
    customers = ["customer-9", "customer-8"]
    asyncio.run(write_lists(storage, customers, query, lambda _, got: mailed.append(got["items"])))
    assert [len(items) for items in mailed] == [0, 1]

    time.sleep(1)  # until the event from a clock that was ahead is past
    api.track(event("customer-9", "view", "bag-5"), event("twin", "view", "bag-5"))
    anew, twin = (
        [[item["item_id"] for item in one] for one in lists(api, user_id=person)]
        for person in ("customer-9", "twin")
    )
    assert anew == twin
    assert ["bag-5"] in anew
    second, _ = train_and_publish(storage, silent)
    wait_for(lambda: api.ask()["snapshot"] == second)
    assert api.ids(**who, placement="recently_viewed") == ["bag-5"]
    Snapshots(storage).promote(first)
    wait_for(lambda: api.ask()["snapshot"] == first)
    assert api.ids(**who, placement="recently_viewed") == ["bag-5"]


def test_the_routes_need_the_secret_key_and_a_proper_id(api):
    for method in ("GET", "DELETE"):
        assert api.request(method, "/v1/visitors/customer-1", headers=AS_PUBLIC).status_code == 403
        for bad in ("", "%00", "x" * 300):
            refused = api.request(method, f"/v1/visitors/{bad}")
            assert (refused.status_code, refused.json()["errors"][0]["field"]) == (422, "id")
    assert api.ids(user_id="customer-1", placement="buy_again")


def test_requests_beyond_the_limit_are_refused_at_once(storage, monkeypatch):
    monkeypatch.setattr(requests, "MOST_PENDING", 1)

    async def two():
        shared = requests.PrivacyRequests()
        queries = [shared.run(storage, "export", "ada") for _ in range(2)]
        return await asyncio.gather(*queries, return_exceptions=True)

    met, refused = asyncio.run(two())
    assert b'"events":[]' in met
    assert isinstance(refused, StorageUnavailable)


def test_an_erasure_holds_with_redis_down_and_the_worker_completes_it(tmp_path):
    data, port = tmp_path / "data", free_port()
    url = f"redis://127.0.0.1:{port}/0"
    env, who = {"INTENTLY_REDIS_URL": url}, {"user_id": "customer-9"}
    install(data, env)
    with storage_at(data, env) as storage, api_server(data, env=env) as api:
        with redis_server(tmp_path, "--appendonly", "yes", port=port):
            seen = [event("laptop", "view", "hat-4"), event("laptop", "view", "hat-5", **who)]
            wait_for(lambda: api.post("/v1/events", json=seen).is_success)

        assert api.get("/v1/visitors/customer-9").status_code == 503
        assert api.ids(**who, placement="recently_viewed")
        assert api.delete("/v1/visitors/customer-9").json()["degraded"]
        assert api.ids(**who, placement="recently_viewed") == []
        with pytest.raises(StoreUnavailable):
            expire(storage, now())

        with redis_server(tmp_path, "--appendonly", "yes", port=port), redis.from_url(url) as held:
            wait_for(lambda: not api.ask(**who)["degraded"])
            assert api.ids(**who, placement="recently_viewed") == []
            assert len(held.keys("*profile:*")) == 2
            drain(storage)
            expire(storage, now())
            assert held.keys("*profile:*") == []
            assert (
                all_traces(storage, "laptop")
                == object_traces(storage, "customer-9", "archive")
                == []
            )


def test_an_address_also_stands_for_the_hash_that_an_import_keeps(api):
    email, hashed = "Buyer@shop.test", customer_id("buyer@shop.test")
    api.track(event(hashed, "purchase", "mug-1"), event(email, "view", "mug-2"))
    assert sorted(things(api.get(address(email)).json())) == ["mug-1", "mug-2"]
    api.delete(address(email)).raise_for_status()
    assert api.ids(user_id=hashed, placement="buy_again") == []
