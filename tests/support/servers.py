"""Real Redis and real API processes, on loopback."""

import itertools
import os
import signal
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress

import httpx
import redis

from tests.support.command import COMMAND
from tests.support.forking import forked_command
from tests.support.needs import program

SECRET, PUBLIC, CONNECTOR = "test-secret", "test-public", "test-connector"
KEYS = {
    "INTENTLY_SECRET_KEY": SECRET,
    "INTENTLY_PUBLIC_KEY": PUBLIC,
    "INTENTLY_CONNECTOR_KEY": CONNECTOR,
}
AS_CONNECTOR = {"Authorization": f"Bearer {CONNECTOR}"}
AS_PUBLIC = {"Authorization": f"Bearer {PUBLIC}"}


# Each process of a test run has its own ports. They lie below those that the system hands out,
# and so do the ports 10,000 higher, which a Redis cluster and SeaweedFS also take.
_FIRST_PORT = 12_000 + int(os.environ.get("PYTEST_XDIST_WORKER", "gw7")[2:]) % 8 * 1000
_TURNS = itertools.count(os.getpid())  # so that two runs at once start apart


def free_port():
    """A port that stays free until its server starts, however late, or starts again."""
    for turn in itertools.islice(_TURNS, 1000):
        port = _FIRST_PORT + turn % 1000
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise OSError("no port is free")


def wait_for(condition, seconds=120):
    """The condition's first true value. A server that is not listening yet counts as false."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(httpx.TransportError, redis.ConnectionError):
            if found := condition():
                return found
        time.sleep(0.05)
    raise TimeoutError("the condition never held")


@contextmanager
def running(command, **options):
    """A process in a group of its own, so that its children end with it."""
    with subprocess.Popen(list(map(str, command)), start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(20)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@contextmanager
def redis_server(folder, *options, port=None):
    port = port or free_port()
    command = [program("redis-server"), "--bind", "127.0.0.1", "--port", port, "--dir", folder]
    with running([*command, "--save", "", *options], stdout=subprocess.DEVNULL):
        url = f"redis://127.0.0.1:{port}/0"
        with redis.from_url(url) as client:
            wait_for(client.ping)
        yield url


class Api(httpx.Client):
    process = None

    def track(self, *events):
        return self.post("/v1/events", json=list(events)).raise_for_status().json()

    def ask(self, **query):
        return self.post("/v1/recommendations", json=query).raise_for_status().json()

    def ids(self, **query):
        return [item["item_id"] for item in self.ask(**query)["items"]]


@contextmanager
def api_server(data, *flags, env=None, worker=False):
    """`intently serve`, and a client that holds the secret key. With a worker or other flags it
    is started as a user would, and otherwise forked."""
    env = os.environ | KEYS | {"INTENTLY_DRAIN_SECONDS": "3600"} | (env or {})
    arguments = ["serve", "--data", data, *([] if worker else ["--no-worker"])]
    with ExitStack() as stack:
        if worker or flags:
            command = [*COMMAND, *arguments, "--port", 0, *flags]
            process = stack.enter_context(running(command, env=env, stdout=subprocess.PIPE))
            address = process.stdout.readline().split()[-1].decode()
        else:
            port = free_port()
            process = stack.enter_context(forked_command([*arguments, "--port", port], env))
            address = f"http://127.0.0.1:{port}"
        headers = {"Authorization": f"Bearer {env['INTENTLY_SECRET_KEY']}"}
        with Api(base_url=address, headers=headers, timeout=60, trust_env=False) as api:
            api.process = process
            wait_for(lambda: api.get("/readyz").is_success)
            yield api
