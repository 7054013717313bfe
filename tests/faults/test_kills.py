"""Processes are killed under traffic, and every acknowledged event is archived exactly once."""

import os
import signal
import socket
from contextlib import ExitStack, suppress
from pathlib import Path

from intently.offline.archive.archive import Archive
from intently.offline.archive.draining import drain
from intently.storage.snapshots import Snapshots
from tests.support.command import COMMAND
from tests.support.dying import die_in, republish
from tests.support.servers import SECRET, api_server, free_port, running, wait_for
from tests.support.small_shop import install
from tests.support.storage import storage_at
from tests.support.traffic import Traffic


def test_the_api_and_the_drain_are_killed_and_then_sigterm_finishes_a_request(storage, storage_env):
    data, env, port = storage.settings.data, storage_env, free_port()
    install(data, env)
    store = "redis:RedisStore" if env else "sqlite:SqliteStore"
    with api_server(data, "--port", port, env=env) as first, Traffic(first) as traffic:
        for place in [
            "intently.storage.database.archive:Manifest.save",  # written, and not listed
            f"intently.storage.live.{store}.trim",  # listed, and not trimmed
        ]:
            traffic.flows()
            die_in(place, drain, storage)
        first.process.kill()
        first.process.wait()
        with api_server(data, "--port", port, env=env) as second:
            traffic.flows()
            body = b'{"type": "view", "visitor_id": "v", "item_id": "x", "event_id": "last"}'
            with socket.create_connection(("127.0.0.1", port)) as slow, slow.makefile() as replies:
                slow.sendall(
                    f"POST /v1/events HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {SECRET}\r\n"
                    f"Content-Length: {len(body)}\r\nExpect: 100-continue\r\n\r\n".encode()
                )
                assert "100 Continue" in replies.readline() + replies.readline()
                second.process.terminate()
                wait_for(lambda: traffic.events[-1] is None)
                slow.sendall(body)
                assert "200 OK" in replies.readline()
            traffic.sent.add("last")
            traffic.acknowledged.add("last")
            assert second.process.wait(60) in (0, -signal.SIGTERM)
    drain(storage)
    traffic.assert_archived_once(storage)
    assert set(traffic.events) == set(traffic.lists) == {200, None}


def children(pid):
    return [int(one) for one in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def job_process(workers):
    for worker in workers:
        for child in children(worker.pid):
            with suppress(OSError):
                if b"worker.job" in Path(f"/proc/{child}/cmdline").read_bytes():
                    return child
    return None


def test_of_two_workers_one_is_killed_and_so_are_redis_and_a_training(data, durable):
    env = {"INTENTLY_REDIS_URL": durable.url, "INTENTLY_DRAIN_SECONDS": "2"}
    storage = storage_at(data, env)

    def more_is_archived():
        before = Archive(storage).manifest().events
        wait_for(lambda: Archive(storage).manifest().events > before)

    with ExitStack() as stack:
        api = stack.enter_context(api_server(data, env=env))
        traffic = stack.enter_context(Traffic(api))
        command = [*COMMAND, "worker", "--data", data]
        workers = [stack.enter_context(running(command, env=os.environ | env)) for _ in range(2)]
        more_is_archived()
        for _ in range(3):
            with durable.down():
                wait_for(lambda: traffic.events[-1] == 503)
            traffic.flows()

        job = api.post("/v1/trainings").headers["location"]
        os.kill(wait_for(lambda: job_process(workers)), signal.SIGKILL)
        assert "was cut off" in wait_for(lambda: api.get(job).json()["error"])
        wait_for(lambda: children(workers[0].pid))
        workers[0].kill()
        more_is_archived()
        workers[1].terminate()
        assert workers[1].wait(60) == 0
    drain(storage)
    traffic.assert_archived_once(storage)
    assert (set(traffic.events), set(traffic.lists)) == ({200, 503}, {200})
    storage.close()


def test_a_training_that_is_killed_as_it_publishes_changes_nothing(storage, storage_env):
    snapshots, first = Snapshots(storage), install(storage.settings.data, storage_env)
    die_in("intently.storage.objects:Folder.put", republish, storage, call=5)
    assert snapshots.ids() == [first]
    die_in("intently.storage.snapshots:Snapshots.promote", republish, storage)
    assert snapshots.current() == first
    assert republish(storage) == snapshots.current() != first
    assert [snapshots.load(one).id for one in snapshots.ids()] == snapshots.ids()
    assert {key.split("/")[1] for key in storage.objects.keys("snapshots")} == {*snapshots.ids()}
