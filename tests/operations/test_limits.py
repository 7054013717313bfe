"""What a client can make the process hold, on a real server with little memory and few files."""

import json
import resource
import socket
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from intently.app import connections
from intently.app.bodies import MAX_ARRIVING_BYTES
from tests.support.servers import AS_PUBLIC, PUBLIC, api_server
from tests.support.small_shop import install

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it sets another process's limits")

SPARE_BYTES, FILES = 200_000_000, 256
HEALTH = b"GET /healthz HTTP/1.1\r\nHost: a\r\n\r\n"
POST = f"POST /v1/events?key={PUBLIC} HTTP/1.1\r\nHost: a\r\n".encode()
UNKNOWN = {f"{number:x}": 0 for number in range(100_000)}


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    install(data := tmp_path_factory.mktemp("data"))
    # The flag starts it as a user would. A forked one has files and memory of the test's making.
    with api_server(data, "--workers", 1, env={"INTENTLY_RATE_LIMIT": "0"}) as client:
        pid = client.process.pid
        resource.prlimit(pid, resource.RLIMIT_NOFILE, (FILES, FILES))
        used = int(Path(f"/proc/{pid}/status").read_text().partition("VmData:")[2].split()[0])
        resource.prlimit(pid, resource.RLIMIT_DATA, (1024 * used + SPARE_BYTES,) * 2)
        yield client
        assert len(client.ids()) == 10


@pytest.fixture
def connect(api):
    def opened(sent=b""):
        one = stack.enter_context(socket.create_connection(("127.0.0.1", api.base_url.port), 60))
        with suppress(ConnectionError):
            one.sendall(sent)
        return one

    with ExitStack() as stack:
        yield opened


def until_closed(connection):
    received = b""
    with suppress(ConnectionResetError):
        while part := connection.recv(65536):
            received += part
    return received


@pytest.mark.parametrize(
    ("route", "body", "cause"),
    [
        ("recommendations", {"filter": {f"a{n}": [[]] * 1000 for n in range(325)}}, "3,000 lists"),
        ("recommendations", {"filter": {f"a{n}": [None] * 100 for n in range(325)}}, "20 cond"),
        ("recommendations", {"filter": {"brand": ["x" * 300] * 1000}}, "250,000 characters"),
        ("recommendations", {"rules": {"at_most": dict.fromkeys("abcdef", 0)}}, "5 attributes"),
        ("recommendations", {"options": {"priority": [[0] * 400_000]}}, "70,000 values"),
        ("recommendations", UNKNOWN, "20,000 fields"),
        ("events/shown", UNKNOWN, "20,000 fields"),
        ("events", [{}] * 300_000, "1,000 events"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_body_of_countless_parts_is_refused_for_that_alone(api, route, body, cause):
    content = json.dumps(body, separators=(",", ":"))
    reply = api.post(f"/v1/{route}", content=content, headers=AS_PUBLIC)
    assert reply.status_code == 422
    [error] = reply.json()["errors"]
    assert cause in error["message"]


def test_a_refusal_is_short(api):
    reply = api.post("/v1/recommendations", json={f"{n}{'x' * 9000}": 0 for n in range(100)})
    assert len(reply.json()["errors"]) == 20 and len(reply.content) < 15_000


@pytest.mark.parametrize("text", ["[{:," * 100, '"[' * 100, "\\", '\\"{{{{\\\\'])
def test_marks_in_a_text_are_no_parts(api, text):
    searches = [{"type": "search", "visitor_id": "v", "value": text}] * 1000
    assert api.track(*searches)["accepted"] == 1000
    assert "3,000 lists" in api.post("/v1/events", json=[text, *[[]] * 3000]).json()["detail"]


def test_the_largest_documented_request_is_answered(api):
    ids = dict.fromkeys(("visitor_id", "session_id", "user_id", "order_id", "event_id"), "a")
    event = ids | {"type": "purchase", "item_id": "mug-0", "price": 1, "quantity": 1}
    values = [f"value-{number}" for number in range(5000)]
    condition = {"in": ["Acme", "mug", *values[:998]], "not": values[:1000]}
    assert api.ids(
        events=[event] * 1000,
        exclude=values,
        candidates=["mug-1", *values[:999]],
        filter={"brand": condition, "category": condition},
    ) == ["mug-1"]


def test_large_filters_are_not_kept_without_end(api):
    values = [f"{number:0240}" for number in range(999)]
    body = json.dumps({"filter": {"item_id": [*values, "?"]}})
    for number in range(500):
        reply = api.post("/v1/recommendations", content=body.replace("?", str(number)))
        assert reply.json()["items"] == []


@pytest.mark.parametrize(
    "start",
    [
        b"GET /healthz?",
        b"GET /healthz HTTP/1.1\r\nCookie: ",
        b"GET /healthz HTTP/1.1\r\n" + b"a: b\r\n" * 300,
        POST + b"Transfer-Encoding: chunked\r\n\r\n1\r\n{\r\n0\r\nTrailer: ",
    ],
    ids=["address", "one header", "many headers", "trailer"],
)
def test_an_endless_head_is_refused(connect, start):
    connection = connect(start)
    with pytest.raises(ConnectionError):
        for _ in range(50):
            connection.sendall(b"x" * 1_000_000)
    assert until_closed(connection).startswith(b"HTTP/1.1 431")


def test_a_browser_with_many_cookies_is_answered_again_and_again(api):
    for _ in range(3):
        assert api.get("/healthz", headers={"Cookie": "x" * 60_000}).status_code == 200


def test_pipelined_requests_do_not_queue(connect):
    replies = until_closed(connect(HEALTH * 1000))
    assert replies.count(b"HTTP/1.1 200") == 1 and b"connection: close" in replies


def test_a_request_that_is_too_slow_is_ended_and_an_idle_connection_is_not(connect):
    idle, head = connect(HEALTH), connect(b"GET /healthz HTTP/1.1\r\n")
    body = connect(POST + b"Content-Length: 100\r\n\r\n{")
    keyless = connect(b"POST /v1/events HTTP/1.1\r\nContent-Length: 100\r\n\r\n{")
    assert until_closed(head).startswith(b"HTTP/1.1 408")
    assert until_closed(body).startswith(b"HTTP/1.1 408")
    assert until_closed(keyless).count(b"HTTP/1.1 ") == 1
    idle.sendall(HEALTH.replace(b"Host: a", b"Connection: close"))
    assert until_closed(idle).count(b"HTTP/1.1 200") == 2


def test_unfinished_bodies_give_way_to_whole_ones(api, connect):
    unfinished = POST + b"Content-Length: 1000000\r\n\r\n" + b" " * 999_999
    first, *_ = [connect(unfinished) for _ in range(MAX_ARRIVING_BYTES // 999_999 + 10)]
    first.settimeout(connections.BODY_SECONDS)
    assert first.recv(12) == b"HTTP/1.1 408"
    assert api.track(*[{"type": "view", "visitor_id": "v", "item_id": "mug-0"}] * 1000)


@pytest.mark.parametrize("sent", [b"", b"GET /", POST + b"Content-Length: 9\r\n\r\n"], ids=len)
def test_more_silent_connections_than_files_leave_the_service_answering(connect, sent):
    for _ in range(2 * FILES):
        connect(sent)
    assert connect(HEALTH).recv(12) == b"HTTP/1.1 200"
