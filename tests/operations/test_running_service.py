"""One instance with two processes, under a path prefix: its metrics, its log and its keys."""

import json
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import httpx
import jwt
import pytest
from prometheus_client.parser import text_string_to_metric_families

from intently.core.errors import UserError
from intently.storage.database.keys import load_keys, retire_key, rotate_key
from tests.support.command import COMMAND, intently
from tests.support.servers import running, wait_for
from tests.support.shop import event
from tests.support.small_shop import install
from tests.support.storage import storage_at


class Instance:
    def __init__(self, storage, address, log):
        self.storage, self.address, self.log = storage, address, log
        self._transport = httpx.HTTPTransport(limits=httpx.Limits(max_keepalive_connections=0))

    def send(self, method, path, key=None, headers=(), **options):
        """Each on a new connection, so that both processes get some."""
        headers = {
            "Authorization": f"Bearer {key or load_keys(self.storage).secret}",
            **dict(headers),
        }
        client = httpx.Client(transport=self._transport, timeout=60)
        return client.request(method, self.address + path, headers=headers, **options)

    def ask(self, key=None, **query):
        return self.send("POST", "/v1/recommendations", key, json=query)

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.send("GET", "/metrics").text)
        return sum(
            sample.value
            for family in families
            for sample in family.samples
            if sample.name == f"intently_{name}" and labels.items() <= sample.labels.items()
        )

    def lines(self):
        return [json.loads(line) for line in self.log.read_text().splitlines() if line[0] == "{"]


@pytest.fixture(scope="module")
def instance(tmp_path_factory):
    data = tmp_path_factory.mktemp("data")
    install(data)
    log = data / "stderr"
    env = os.environ | {"INTENTLY_ROOT_PATH": "/recs", "INTENTLY_LOG_REQUESTS": "true"}
    command = [*COMMAND, "serve", "--port", 0, "--data", data, "--workers", 2, "--no-worker"]
    with (
        storage_at(data) as storage,
        log.open("w") as errors,
        running(command, env=env, stdout=subprocess.PIPE, stderr=errors, text=True) as process,
    ):
        found = Instance(storage, process.stdout.readline().split()[-1], log)

        def both_answer():
            with ThreadPoolExecutor(8) as pool:
                list(pool.map(lambda _: found.send("GET", "/healthz"), range(8)))
            return len({line["process"] for line in found.lines() if "route" in line}) == 2

        wait_for(both_answer)
        yield found


def test_metrics_sum_every_process_whichever_one_is_asked(instance):
    def view(number):
        views = [{"type": "view", "item_id": "hat-1"}]
        return instance.ask(visitor_id=f"v{number}", events=views, strategy="recent", n=50)

    with ThreadPoolExecutor(8) as pool:
        assert all(one.is_success for one in pool.map(view, range(40)))
    instance.ask(strategy="poprank")
    labels = {"route": "/v1/recommendations", "status": "200", "strategy": "recent"}
    wait_for(lambda: instance.metric("request_seconds_count", **labels) == 40)
    for _ in range(5):
        assert instance.metric("request_seconds_count", **labels) == 40
        assert instance.metric("short_lists_total", placement="for_you") == 40
    assert instance.metric("events_total") == instance.metric("stream_backlog") == 40
    assert (instance.metric("store_up"), instance.metric("degraded_lists_total")) == (1, 0)
    assert instance.metric("snapshot_age_seconds") > 0
    public = load_keys(instance.storage).public
    assert instance.send("GET", "/metrics", public).status_code == 403


def test_the_log_finds_a_request_by_its_id_and_holds_no_key_id_or_search_word(instance):
    keys, given = load_keys(instance.storage), "ab12" * 8
    search = event("visitor-hush", "search", "hush words")
    instance.send("POST", "/v1/events", json=search)
    instance.send("POST", f"/v1/events?key={keys.public}", keys.public, json=search)
    instance.send("GET", "/hush", headers={"X-Request-Id": "visitor-hush"})
    made = instance.send("POST", "/v1/events", json={"hush": 1}).headers["x-request-id"]
    missing = instance.send("GET", "/v1/items/hush", headers={"X-Request-Id": given})
    assert missing.headers["x-request-id"] == given

    def line(request_id):
        return wait_for(lambda: [one for one in instance.lines() if request_id in one.values()])[0]

    assert (line(made)["route"], line(made)["status"]) == ("/v1/events", 422)
    assert line(given)["route"].startswith("/v1/items/{")
    text = instance.log.read_text()
    assert [word for word in ("hush", keys.secret, keys.public) if word in text] == []


@pytest.mark.parametrize("prefix", ["", "/recs"])
def test_a_proxy_may_strip_the_prefix_or_leave_it(instance, prefix):
    origin = {"Origin": "https://shop.test"}
    listed = instance.send("POST", f"{prefix}/v1/recommendations", headers=origin)
    assert listed.json()["items"] and listed.headers["access-control-allow-origin"] == "*"
    assert "/recs/openapi.json" in instance.send("GET", f"{prefix}/docs").text
    queued = instance.send("POST", f"{prefix}/v1/trainings")
    assert queued.headers["location"] == f"/recs/v1/trainings/{queued.json()['id']}"


def test_keys_change_without_a_failed_request_and_the_old_ones_then_stop(instance):
    storage, old, done = instance.storage, load_keys(instance.storage), Event()
    token = jwt.encode({"sub": "customer-1", "exp": int(time.time()) + 3600}, old.secret)

    def browse():
        statuses = set()
        while not done.is_set():
            statuses.add(instance.ask(old.public, user_token=token).status_code)
            time.sleep(0.1)
        return statuses

    with ThreadPoolExecutor(1) as pool:
        browsing = pool.submit(browse)
        try:
            printed = intently("keys", "--rotate", "secret", "--data", storage.settings.data).stdout
            rotate_key(storage, "public")
            new = load_keys(storage)
            assert new.secret in printed and {new.secret, new.public}.isdisjoint(old)
            for key in (*new.working("secret"), *new.working("public")):
                assert instance.ask(key, user_token=token).status_code == 200
        finally:
            done.set()
        assert browsing.result() == {200}
    with pytest.raises(UserError, match="--retire public"):
        rotate_key(storage, "public")
    retire_key(storage, "secret")
    retire_key(storage, "public")
    for key in (old.secret, old.public):
        assert {instance.ask(key).status_code for _ in range(5)} == {401}
    assert instance.ask(new.public, user_token=token).status_code == 403


def test_keys_from_the_settings_are_changed_there(tmp_path):
    with storage_at(tmp_path, secret_key="new", other_secret_key="old") as storage:
        assert load_keys(storage).working("secret") == ["new", "old"]
        with pytest.raises(UserError, match="INTENTLY_OTHER_SECRET_KEY"):
            rotate_key(storage, "secret")
