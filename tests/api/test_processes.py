"""Servers that start, stop and share a store."""

from tests.support.servers import api_server, free_port, redis_server, wait_for
from tests.support.shop import event
from tests.support.small_shop import install


def test_a_server_starts_empty_picks_up_a_snapshot_and_forgets_nothing(tmp_path, store_env):
    with api_server(tmp_path, env=store_env) as api:
        assert (api.ask()["snapshot"], api.ids()) == (None, [])
        api.track(event("early", "view", "hat-2"))
        snapshot = install(tmp_path, store_env)
        wait_for(lambda: api.ask()["snapshot"] == snapshot)
        before = api.ids(visitor_id="early", strategy="bpr+fm", n=3)
        assert sorted(before) == ["hat-0", "hat-2", "hat-4"]
        api.process.kill()
    with api_server(tmp_path, "--workers", 2, env=store_env) as api:
        assert api.ids(visitor_id="early", strategy="bpr+fm", n=3) == before


def test_the_next_list_from_another_process_reflects_an_event(tmp_path, store_env):
    install(tmp_path)
    with api_server(tmp_path, env=store_env) as one, api_server(tmp_path, env=store_env) as other:
        for number in range(6):
            writer, reader = (one, other) if number % 2 else (other, one)
            writer.track(event("v", "view", f"hat-{number}"))
            assert reader.ids(visitor_id="v", strategy="recent", n=1) == [f"hat-{number}"]


def test_without_redis_lists_come_and_events_are_refused_until_it_is_back(tmp_path):
    install(tmp_path)
    port = free_port()
    with api_server(tmp_path, env={"INTENTLY_REDIS_URL": f"redis://127.0.0.1:{port}"}) as api:
        view = event("v", "view", "hat-2")
        response = api.post("/v1/events", json=view)
        assert (response.status_code, response.headers["retry-after"]) == (503, "1")
        reply = api.ask(visitor_id="v", events=[view], strategy="recent")
        assert (reply["degraded"], reply["events_stored"]) == (True, False)
        assert reply["items"][0]["item_id"] == "hat-2"
        assert api.get("/readyz").json()["status"] == "degraded"
        with redis_server(tmp_path, port=port):
            wait_for(lambda: api.post("/v1/events", json=view).is_success)
