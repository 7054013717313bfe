"""Two APIs behind the cluster's proxy, and two workers, each with a disk of its own.

Under traffic, every part is killed in turn.
"""

import itertools
import os
import shutil
import signal
import threading
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import redis as redis_client

from intently.offline.archive.archive import Archive
from tests.support.cluster import S3, Postgres, Server, started
from tests.support.command import COMMAND, intently
from tests.support.needs import program
from tests.support.servers import KEYS, SECRET, Api, free_port, redis_server, running, wait_for
from tests.support.shop import event
from tests.support.small_shop import write_files
from tests.support.storage import storage_at

BALANCER = Path(__file__).parents[2] / "deploy" / "balancer.conf"


def client(port):
    headers = {"Authorization": f"Bearer {SECRET}"}
    return Api(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=60, trust_env=False)


class Replica(Server):
    """An API, or with no port a worker. It starts each time on an empty disk."""

    def __init__(self, folder, env, port=None):
        super().__init__()
        self._folder, self._env, self.port = folder, env, port

    def _launched(self):
        shutil.rmtree(self._folder, ignore_errors=True)
        command = ["serve", "--no-worker", "--port", self.port] if self.port else ["worker"]
        return running([*COMMAND, *command, "--data", self._folder], env=os.environ | self._env)

    def _answers(self):
        with client(self.port or 0) as api:
            return not self.port or api.get("/readyz").is_success


class Traffic(threading.Thread):
    """A list with an event, again and again. A request that fails is not sent again."""

    def __init__(self, port):
        super().__init__()
        self.sent, self.acknowledged, self.replies = set(), set(), Counter()
        self.stop, self._port = threading.Event(), port

    def run(self):
        with client(self._port) as api:
            for number in itertools.count():
                self.sent.add(name := f"e{number}")
                view = event(f"visitor-{number % 50}", "view", f"mug-{number % 5}", event_id=name)
                query = {"visitor_id": view["visitor_id"], "events": [view], "fields": ["title"]}
                reply = api.post("/v1/recommendations", json=query)
                listed = reply.is_success and reply.json()["items"][0]["title"]
                self.replies["listed" if listed else reply.status_code] += 1
                if listed and reply.json()["events_stored"]:
                    self.acknowledged.add(name)
                if self.stop.wait(0.01):
                    return

    def flows(self):
        enough = len(self.acknowledged) + 100
        wait_for(lambda: len(self.acknowledged) >= enough)


@contextmanager
def balancer(folder, ports):
    port, ours = free_port(), BALANCER.read_text()
    ours = ours.replace("listen 8000", f"listen 127.0.0.1:{port}")
    for number, theirs in enumerate(ports, 1):
        ours = ours.replace(f"api-{number}:8000", f"127.0.0.1:{theirs}")
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    scratch = "".join(f"{kind}_temp_path {folder};" for kind in kinds)
    (folder / "nginx.conf").write_text(
        f"daemon off; master_process off; pid {folder}/pid; error_log stderr crit; events {{}}"
        f"http {{ {scratch}\n{ours} }}"
    )
    with running([program("nginx"), "-c", folder / "nginx.conf"]), client(port) as api:
        wait_for(lambda: api.get("/healthz").is_success)
        yield port


def test_losing_any_part_loses_no_acknowledged_event(tmp_path, monkeypatch):
    with ExitStack() as stack:
        postgres, s3 = stack.enter_context(started(Postgres)), stack.enter_context(started(S3))
        for name, value in s3.env.items():
            monkeypatch.setenv(name, value)
        redis = stack.enter_context(ExitStack())
        durable = [tmp_path, "--appendonly", "yes", "--appendfsync", "always"]
        redis_port = free_port()
        urls = {
            "INTENTLY_REDIS_URL": redis.enter_context(redis_server(*durable, port=redis_port)),
            "INTENTLY_DATABASE_URL": postgres.new_database(),
            "INTENTLY_STORAGE_URL": "s3://intently/shop",  # as in the compose file, a new bucket
        }
        assert httpx.get(f"{s3.endpoint}/healthz", trust_env=False).is_success
        events, catalog = write_files(tmp_path)
        intently("train", events, "--catalog", catalog, "--data", tmp_path / "own", env=urls)
        env = urls | KEYS | {"INTENTLY_DRAIN_SECONDS": "2", "INTENTLY_TRAIN_HOURS": "0"}
        apis = [Replica(tmp_path / f"api-{n}", env, free_port()) for n in (1, 2)]
        workers = [Replica(tmp_path / f"worker-{n}", env) for n in (1, 2)]
        for replica in (*apis, *workers):
            replica.start()
            stack.callback(replica.kill)
        first, second = (stack.enter_context(client(one.port)) for one in apis)
        traffic = Traffic(stack.enter_context(balancer(tmp_path, [one.port for one in apis])))
        traffic.start()
        stack.callback(traffic.join)
        stack.callback(traffic.stop.set)
        traffic.flows()

        for api in apis:
            api.kill()
            traffic.flows()
            api.start()
            time.sleep(2)  # for so long, the balancer avoids a replica that has failed
        assert traffic.replies.total() - traffic.replies["listed"] <= len(apis)  # those in flight
        traffic.replies.clear()

        job = first.post("/v1/trainings").raise_for_status().headers["location"]
        wait_for(lambda: second.get(job).json()["status"] == "running")
        for worker in workers:
            worker.kill()
            traffic.flows()
            worker.start()
        assert wait_for(lambda: second.get(job).json()["ended_at"])
        snapshot = second.get(job).json()["result"]["snapshot"]
        wait_for(lambda: first.ask()["snapshot"] == second.ask()["snapshot"] == snapshot)

        postgres.kill()
        traffic.flows()
        assert first.patch("/v1/items/mug-0", json={"available": False}).status_code == 503
        wait_for(lambda: second.get("/readyz").json()["status"] == "degraded")
        postgres.start()
        wait_for(lambda: first.patch("/v1/items/mug-0", json={"available": False}).is_success)
        assert "mug-0" not in first.ids(n=99)
        wait_for(lambda: "mug-0" not in second.ids(n=99))

        s3.kill()
        traffic.flows()
        upload = {"events": ("log.csv", events.read_bytes())}
        assert first.post("/v1/replays", files=upload).status_code == 503
        s3.start()

        with redis_client.from_url(urls["INTENTLY_REDIS_URL"]) as connection:
            os.kill(connection.info()["process_id"], signal.SIGKILL)
        redis.close()
        wait_for(lambda: first.ask(visitor_id="visitor-1")["degraded"])
        redis.enter_context(redis_server(*durable, port=redis_port))
        traffic.flows()
        traffic.stop.set()
        traffic.join()
        assert set(traffic.replies) == {"listed"}

        wait_for(lambda: "intently_stream_backlog 0.0" in first.get("/metrics").text)
        archive = Archive(stack.enter_context(storage_at(tmp_path / "own", urls)))
        with archive.reading():
            archived = Counter(archive.scan().select("event_id").drop_nulls().collect().to_series())
        print(f"{len(traffic.acknowledged)} acknowledged, {len(archived)} archived")
        assert traffic.acknowledged <= archived.keys() <= traffic.sent
        assert set(archived.values()) == {1}
