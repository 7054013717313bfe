"""Processes are killed under traffic, and every acknowledged event is archived exactly once."""

import os
import signal
import socket
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from intently.offline.archive.archive import Archive
from intently.offline.archive.draining import drain
from intently.settings import Settings
from intently.storage.snapshots import Snapshots
from tests.support.command import COMMAND
from tests.support.dying import die_in, republish
from tests.support.servers import SECRET, api_server, free_port, running, wait_for
from tests.support.traffic import Traffic


@pytest.fixture(params=["sqlite", "redis"])
def env(request):
    return (
        {"INTENTLY_REDIS_URL": request.getfixturevalue("durable").url}
        if request.param == "redis"
        else {}
    )


def test_the_api_and_the_drain_are_killed_and_then_sigterm_finishes_a_request(data, env):
    settings, port = Settings(data=data, redis_url=env.get("INTENTLY_REDIS_URL")), free_port()
    halfway = ("redis_nodes:Nodes.call", 20) if env else ("sqlite:SqliteStore._delete", 1)
    with api_server(data, "--port", port, env=env) as first, Traffic(first) as traffic:
        for place, call in [
            ("intently.storage.database.archive:Manifest.save", 1),  # written, and not listed
            (f"intently.storage.live.{halfway[0]}", halfway[1]),  # listed, and not wholly trimmed
        ]:
            traffic.flows()
            die_in(place, drain, settings, call=call)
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
    drain(settings)
    traffic.assert_archived_once(data)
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

    def more_is_archived():
        before = Archive(data / "archive").manifest().events
        wait_for(lambda: Archive(data / "archive").manifest().events > before)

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
    drain(Settings(data=data, redis_url=durable.url))
    traffic.assert_archived_once(data)
    assert (set(traffic.events), set(traffic.lists)) == ({200, 503}, {200})


def test_a_training_that_is_killed_as_it_publishes_changes_nothing(data):
    snapshots = Snapshots(data / "snapshots")
    first = snapshots.current()
    die_in("intently.storage.snapshot_format:sync", republish, snapshots.folder, call=5)
    assert snapshots.ids() == [first]
    die_in("intently.storage.files:sync", republish, snapshots.folder)
    assert snapshots.current() == first
    assert republish(snapshots.folder) == snapshots.current() != first
    assert [snapshots.load(one).id for one in snapshots.ids()] == snapshots.ids()
