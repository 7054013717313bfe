"""Load on a server, and what it costs the server's process."""

import asyncio
import os
import random
import subprocess
import time
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import httptools
import numpy as np
import uvloop

from tests.support.servers import SECRET

_SCRIPT = Path(__file__).with_name("bodies.lua")
_CONNECTIONS = 16


class Flat(NamedTuple):
    """A server that is never idle."""

    per_second: float
    cpu: float  # microseconds a request


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def megabytes(pid):
    """The process's own memory, and the pages of files that it maps and shares."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    found = dict(line.split()[:2] for line in lines if line.startswith("Rss"))
    return int(found["RssAnon:"]) / 1000, int(found["RssFile:"]) / 1000


def flat_out(pid, url, bodies, seconds, scratch):
    file = scratch / "bodies"
    file.write_text("\n".join(bodies))
    command = ["wrk", "-t1", f"-c{_CONNECTIONS}", f"-d{seconds}s", "--timeout=10s", f"-s{_SCRIPT}"]
    before = cpu_seconds(pid)
    done = subprocess.run([*command, url, "--", file, SECRET], check=True, capture_output=True)
    spent = cpu_seconds(pid) - before
    requests, microseconds, failed = map(int, done.stdout.splitlines()[-1].split())
    if failed:
        raise SystemExit(f"{failed} of {requests} requests to {url} failed.")
    return Flat(requests / microseconds * 1e6, spent / requests * 1e6)


def paced(port, bodies, per_second, seconds):
    """p50 and p99 in milliseconds, when requests arrive at random whatever the server does.

    wrk cannot do that: it waits for each reply, so a stall would hide the requests that it delays.
    """
    head = f"POST /v1/recommendations HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {SECRET}\r\n"
    head += "Content-Type: application/json\r\nContent-Length: "
    chosen = islice(bodies, int(per_second * seconds))
    requests = [f"{head}{len(body)}\r\n\r\n{body}".encode() for body in chosen]
    return np.percentile(uvloop.run(_paced(port, requests, per_second)), [50, 99]) * 1000


async def _paced(port, requests, per_second):
    loop, idle, waits = asyncio.get_running_loop(), asyncio.LifoQueue(), []
    for _ in range(256):
        await loop.create_connection(lambda: _Connection(idle, waits), "127.0.0.1", port)
    due, chance = time.perf_counter(), random.Random(0)
    for request in requests:
        due += chance.expovariate(per_second)
        if (early := due - time.perf_counter()) > 0:
            await asyncio.sleep(early)
        # The timer is coarse. Only a wait for a free connection is the server's doing.
        since = due if idle.empty() else time.perf_counter()
        (await idle.get()).send(request, since)
    while len(waits) < len(requests):
        await asyncio.sleep(0.01)
    if None in waits:
        raise SystemExit("A request failed.")
    return waits


class _Connection(asyncio.Protocol):
    def __init__(self, idle, waits):
        self._idle, self._waits = idle, waits
        self._parser = httptools.HttpResponseParser(self)

    def connection_made(self, transport):
        self._transport = transport
        self._idle.put_nowait(self)

    def send(self, request, since):
        self._since = since
        self._transport.write(request)

    def data_received(self, data):
        self._parser.feed_data(data)

    def on_message_complete(self):
        answered = self._parser.get_status_code() == 200
        self._waits.append(time.perf_counter() - self._since if answered else None)
        self._idle.put_nowait(self)
