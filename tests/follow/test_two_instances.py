"""A follower beside a main instance that runs under a root path, with keys of its own making."""

import json
import time
from contextlib import closing

import httpx
import pytest

from intently.app.earnings.inbox import Inbox
from intently.app.errors import UserError
from intently.app.following.joining import joined
from intently.app.keys import load_keys, retire_key, rotate_key
from intently.app.privacy.pseudonyms import Pseudonyms
from intently.app.settings import Settings, load_settings
from intently.app.snapshot.folder import Snapshots
from intently.app.snapshot.format import Summary
from tests.follow.instances import SHOP, follower_of, listed, main_instance
from tests.support.command import intently
from tests.support.servers import free_port, redis_server, wait_for
from tests.support.shop import event
from tests.support.small_shop import install


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """In the middle of a change of secret keys, so that the follower can have both."""
    folder = tmp_path_factory.mktemp("pair")
    install(folder / "main")
    rotate_key(Settings(data=folder / "main"), "secret")
    keys = load_keys(Settings(data=folder / "main"))
    with redis_server(folder) as url:
        shared = {"INTENTLY_REDIS_URL": url}
        env = shared | SHOP | {"INTENTLY_ROOT_PATH": "/recs", "INTENTLY_LOG_REQUESTS": "true"}
        with main_instance(folder / "main", keys.secret, env) as main:
            main.redis_url, main.keys, main.address = url, keys, f"{main.address}/recs"
            env = shared | {"INTENTLY_OTHER_SECRET_KEY": keys.secret}
            with follower_of(main.address, folder / "copy", keys.other_secret, env) as follower:
                follower.headers = main.headers
                yield main, follower


def test_two_instances_give_one_visitor_the_same_lists(pair):
    main, follower = pair
    arms = set()
    for number in range(16):
        visitor = f"customer-{number}"
        pair[number % 2].track(event(visitor, "view", f"hat-{number % 6}"))
        for query in (
            {"fields": ["title", "url", "currency"], "explain": True},
            {"strategy": "bpr+fm"},
            {"placement": "cheap"},
            {"placement": "similar", "item_ids": ["mug-1"]},
            {"placement": "home"},
        ):
            query |= {"visitor_id": visitor, "at": time.time() + 1}  # since scores fade
            theirs, ours = listed(main, **query), listed(follower, **query)
            assert ours["items"] and ours == theirs
        arms.add(ours["arm"])
        assert follower.ids(visitor_id=visitor, strategy="recent", n=1) == [f"hat-{number % 6}"]
    assert arms == {"old", "new"}


def test_catalog_changes_arrive_without_a_new_copy(pair):
    main, follower = pair
    main.put("/v1/items", json=[{"item_id": "cap", "brand": "Zed", "price": 5}]).raise_for_status()
    wait_for(lambda: follower.ids(filter={"brand": "Zed"}) == ["cap"])
    main.patch("/v1/items/cap", json={"available": False}).raise_for_status()
    main.delete("/v1/items/bag-5").raise_for_status()
    wait_for(lambda: not {"cap", "bag-5"} & set(follower.ids(n=50, strategy="poprank")))
    assert "new copy of the catalog" not in follower.log.read_text()


def test_an_erasure_hides_the_history_in_the_followers_snapshot(pair):
    main, follower = pair
    query = {"visitor_id": "customer-17", "placement": "recently_viewed"}
    assert follower.ids(**query)
    main.delete("/v1/visitors/customer-17").raise_for_status()
    wait_for(lambda: not follower.ids(**query))


def test_new_snapshots_and_rollbacks_are_followed_and_old_ones_deleted(pair):
    main, follower = pair
    theirs, ours = Snapshots(main.data / "snapshots"), Snapshots(follower.data / "snapshots")
    first = theirs.current()
    later = [theirs.add(theirs.load(first).models, Summary()) for _ in range(2)]
    for snapshot in (*later, first):
        theirs.promote(snapshot)
        wait_for(lambda snapshot=snapshot: follower.ask()["snapshot"] == snapshot)
    wait_for(lambda: ours.ids() == [first, later[1]])
    (theirs.folder / later[1]).rename(main.data / "expired")
    wait_for(lambda: ours.ids() == [first])


def test_lists_that_a_follower_serves_are_recorded_on_the_main_instance(pair):
    main, follower = pair
    list_id = follower.ask(visitor_id="shopper", placement="home")["recommendation_id"]
    follower.post("/v1/events/shown", json={"recommendation_ids": [list_id]}).raise_for_status()
    settings = Settings(data=main.data)

    def recorded(part):
        with closing(Inbox(settings)) as inbox:
            return [one for batch in inbox.oldest(10**9)[0] for one in json.loads(batch)[part]]

    wait_for(lambda: list_id in recorded("shown"))
    row = next(row for row in recorded("served") if row[0] == list_id)
    assert row[6] == Pseudonyms(settings)("shopper").hex()


def test_other_routes_are_refused_with_the_main_instances_address(pair):
    main, follower = pair
    served = set()
    for path, methods in main.get("/openapi.json").json()["paths"].items():
        for method in methods:
            response = follower.request(method, path)
            if response.status_code == 421:
                assert main.address in response.json()["detail"]
            else:
                served.add(path)
    assert follower.get("/console").status_code == 421
    pages = {"/v1/events", "/v1/events/shown", "/v1/recommendations", "/intently.js"}
    assert served == pages | {"/healthz", "/readyz", "/metrics"}


def test_only_the_secret_key_reads_what_followers_copy_and_only_snapshots_files(pair):
    main, _ = pair
    snapshot = main.ask()["snapshot"]
    for path in ("erasures", "catalog", f"snapshots/{snapshot}/manifest.json"):
        assert main.get(f"/v1/following/{path}").is_success
        public = {"Authorization": f"Bearer {main.keys.public}"}
        assert main.get(f"/v1/following/{path}", headers=public).status_code == 403
    for path in ("%2e%2e/keys.json", f"{snapshot}/%2e%2e", f"{snapshot}/*"):
        assert main.get(f"/v1/following/snapshots/{path}").status_code == 404
    assert main.keys.other_secret not in main.post("/v1/following/state", json={}).text
    assert main.post("/v1/following/served", content=b"{}").status_code == 422


def test_polls_stay_out_of_the_main_instances_log(pair):
    main, _ = pair
    main.ask()
    wait_for(lambda: '/v1/recommendations", "status": 200' in main.log.read_text())
    assert '/v1/following/state", "status": 200' not in main.log.read_text()


def test_a_follower_does_not_start_where_it_could_do_harm(pair, tmp_path):
    main, follower = pair
    sound = {"data": tmp_path / "new", "follow": main.address, "redis_url": main.redis_url}
    sound["secret_key"] = main.keys.secret
    for change, message in (
        ({"secret_key": "another"}, "has other keys"),
        ({"secret_key": main.keys.public}, "has other keys"),
        ({"public_key": "another"}, "has other keys"),
        ({"secret_key": None}, "needs the main instance's secret key"),
        ({"redis_url": None}, "needs the main instance's Redis"),
        ({"redis_url": main.redis_url[:-1] + "1"}, "uses another Redis"),
        ({"data": main.data}, "is no follower's folder"),
        ({"data": follower.data}, "Another follower uses"),
        ({"follow": follower.address}, "is itself a follower"),
        ({"follow": f"{main.address}/more"}, "Check its address and root_path"),
        ({"follow": f"http://127.0.0.1:{free_port()}"}, "no copy to serve yet"),
    ):
        with pytest.raises(UserError, match=message), joined(Settings(**sound | change)):
            pass
    assert {path.name for path in sound["data"].iterdir()} <= {"following.lock"}
    env = {"INTENTLY_REDIS_URL": main.redis_url, "INTENTLY_SECRET_KEY": "another"}
    done = intently("serve", "--follow", main.address, "--data", sound["data"], env=env, status=2)
    assert "has other keys" in done.stderr


def test_no_other_command_uses_a_followers_folder_or_settings(pair, tmp_path):
    main, follower = pair
    env = {"INTENTLY_REDIS_URL": main.redis_url}
    for command in (["worker"], ["train"], ["serve"], ["backup", tmp_path / "backup"]):
        done = intently(*command, "--data", follower.data, env=env, status=2)
        assert "is a follower's folder" in done.stderr
    assert not (follower.data / "archive").exists()
    with pytest.raises(UserError, match="a follower only serves"):
        load_settings(data=tmp_path, follow=main.address)
    with pytest.raises(UserError, match="follow: an address is like"):
        load_settings(may_follow=True, data=tmp_path, follow="http://name:password@main")


def test_keys_change_without_a_restart_and_retired_ones_stop_working(pair):
    main, follower = pair
    settings = Settings(data=main.data)

    def status(key):
        headers = {"Authorization": f"Bearer {key}"}
        return follower.post("/v1/recommendations", headers=headers).status_code

    old = load_keys(settings)
    rotate_key(settings, "public")
    wait_for(lambda: status(load_keys(settings).public) == 200)
    assert status(old.public) == status(old.other_secret) == 200
    retire_key(settings, "public")
    retire_key(settings, "secret")
    wait_for(lambda: status(old.public) == status(old.other_secret) == 401)
    assert status(old.secret) == 200
    main.patch("/v1/items/mug-2", json={"brand": "Later"}).raise_for_status()
    wait_for(lambda: follower.ids(filter={"brand": "Later"}) == ["mug-2"])

    rotate_key(settings, "secret")
    retire_key(settings, "secret")
    wait_for(lambda: status(old.secret) == 401)
    assert status(load_keys(settings).public) == 200
    ready = f"{follower.address}/readyz"
    wait_for(lambda: "has other keys" in httpx.get(ready, trust_env=False).text)
