"""The main instance goes down, and comes back changed."""

import shutil
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from intently.app.earnings.inbox import Inbox
from intently.app.errors import UserError
from intently.app.following.joining import joined
from intently.app.settings import Settings
from tests.follow.instances import follower_of, main_instance
from tests.support.servers import AS_PUBLIC, KEYS, SECRET, free_port, wait_for
from tests.support.shop import event
from tests.support.small_shop import install

FROM_A_PAGE = AS_PUBLIC | {"Origin": "https://elsewhere.example"}
BROWSER = "anon_" + "5a" * 16
CHANGED = {
    "INTENTLY_PLACEMENTS": '{"hats": {"filter": {"category": "hat"}, "n": 1}}',
    "INTENTLY_PUBLIC_FIELDS": '["category", "currency"]',
    "INTENTLY_CURRENCY": "CHF",
    "INTENTLY_PUBLIC_PURCHASES": "false",
    "INTENTLY_ALLOWED_ORIGINS": '["https://shop.example"]',
}


def pullers(api):
    children = Path(f"/proc/{api.process.pid}/task").glob("*/children")
    lines = [
        Path(f"/proc/{pid}/cmdline").read_text()
        for task in children
        for pid in task.read_text().split()
    ]
    assert not any("offline.worker" in line for line in lines)
    return sum("cli.puller" in line for line in lines)


def what_a_page_may_do(api):
    titles = api.post("/v1/recommendations", json={"fields": ["title"]}, headers=FROM_A_PAGE)
    bought = api.post("/v1/events", json=event(BROWSER, "purchase", "mug-3"), headers=FROM_A_PAGE)
    return titles.is_success, bought.is_success, "access-control-allow-origin" in titles.headers


def first_hat(api):
    query = {"placement": "hats", "fields": ["category", "currency"]}
    [hat] = api.post("/v1/recommendations", json=query).json().get("items", [{}])
    return hat.get("category"), hat.get("currency")


def settle(condition):
    """Wait until it holds for many requests in a row, whichever process answers them."""
    wait_for(lambda: all(condition() for _ in range(10)))


def test_a_follower_serves_and_restarts_alone_and_then_takes_what_changed(tmp_path, redis_url):
    data, copy, port = tmp_path / "main", tmp_path / "copy", free_port()
    address, env = f"http://127.0.0.1:{port}", KEYS | {"INTENTLY_REDIS_URL": redis_url}
    snapshot = install(data)
    shutil.copy(data / "catalog.db", tmp_path / "backup.db")
    with ExitStack() as stack:
        main = stack.enter_context(main_instance(data, SECRET, env, port))
        with follower_of(address, copy, SECRET, env) as follower:
            assert follower.ask()["snapshot"] == snapshot
            main.patch("/v1/items/mug-0", json={"brand": "Lost"}).raise_for_status()
            wait_for(lambda: follower.ids(filter={"brand": "Lost"}) == ["mug-0"])
            wait_for(lambda: follower.get("/readyz").json()["status"] == "ok")
            stack.close()
            wait_for(lambda: "does not answer" in follower.get("/readyz").text)
            follower.track(event("v", "view", "hat-2"))
            unsent = follower.ask()["recommendation_id"]

    sound = {"data": copy, "follow": address, "redis_url": redis_url, "secret_key": SECRET}
    for change, message in (
        ({"secret_key": "another"}, "other keys"),
        ({"public_key": "another"}, "other keys"),
        ({"redis_url": redis_url[:-1] + "1"}, "not the one that was shared"),
    ):
        with pytest.raises(UserError, match=message), joined(Settings(**sound | change)):
            pass

    with follower_of(address, copy, SECRET, env, "--workers", 2) as follower:
        follower.headers["Connection"] = "close"  # so that either process may answer
        assert pullers(follower) == 1
        assert follower.ids(visitor_id="v", strategy="recent", n=1) == ["hat-2"]
        assert follower.ids(filter={"brand": "Lost"}) == ["mug-0"]
        assert what_a_page_may_do(follower) == (True, True, True)
        ready = wait_for(lambda: (found := follower.get("/readyz").json())["problems"] and found)
        assert (ready["status"], ready["snapshot"]) == ("degraded", snapshot)
        gauge = 'intently_follower_stale_seconds{part="catalog"} '
        stale = float(follower.get("/metrics").text.partition(gauge)[2].split()[0])
        assert 0 < ready["stale_seconds"]["catalog"] < stale < 3600

        # Restored, and then changed until its version is the follower's again.
        for path in data.glob("catalog.db*"):
            path.unlink()
        shutil.copy(tmp_path / "backup.db", data / "catalog.db")
        with main_instance(data, SECRET, env | CHANGED, port) as main:
            main.patch("/v1/items/mug-1", json={"brand": "Lost"}).raise_for_status()
            settle(lambda: follower.ids(filter={"brand": "Lost"}) == ["mug-1"])
            settle(lambda: what_a_page_may_do(follower) == (False, False, False))
            settle(lambda: first_hat(follower) == ("hat", "CHF"))
            wait_for(lambda: follower.get("/readyz").json()["status"] == "ok")
            with closing(Inbox(Settings(data=data))) as inbox:
                wait_for(lambda: unsent.encode() in b"".join(inbox.oldest(10**9)[0]))

        # Replaced by a new shop, which has no snapshot and hashes with another key.
        with main_instance(tmp_path / "new", SECRET, env, port) as main:
            main.put("/v1/items", json=[{"item_id": "only"}]).raise_for_status()
            settle(lambda: follower.ids() == ["only"] and follower.ask()["snapshot"] is None)
            wait_for(lambda: not list((copy / "snapshots").iterdir()))
            key = (main.data / "pseudonyms.json").read_text()
            wait_for(lambda: (copy / "pseudonyms.json").read_text() == key)
    assert "ran into a fault" not in follower.log.read_text()
