"""A stand-in for the main instance, over TLS, that stalls, breaks off or sends bad data."""

import asyncio
import json
import ssl
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from xxhash import xxh3_128

from intently.app.errors import UserError
from intently.app.following.formats import FORMATS
from intently.app.following.main import Main
from intently.app.following.probe import check_shared, is_there
from intently.app.following.protocol import CHUNK_BYTES, Mismatch, Shared, State, Unreachable
from intently.app.following.snapshots import SnapshotPull
from intently.app.following.terms import Terms, read_terms
from intently.app.settings import Settings
from intently.cli.puller import puller_beside
from tests.support.redis_setups import Tls, cluster
from tests.support.servers import wait_for

ARRAY = bytes(range(256)) * (CHUNK_BYTES // 100)
STATE = {
    "release": "0.1.0",
    "formats": FORMATS,
    "settings": Shared.given_in(Settings.model_construct()),
    "public_keys": ["public"],
    "secret_keys": [],
    "snapshot": "1",
    "snapshots": ["1"],
    "catalog": "",
    "erasures": "",
}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path.endswith("probe"):
            found = asyncio.run(is_there(self.server.settings, json.loads(body)["token"]))
            self.send(json.dumps({"found": found}).encode())
        else:
            self.send(json.dumps(self.server.state).encode())

    def do_GET(self):
        if self.path.endswith("manifest.json"):
            self.send(json.dumps({"checksums": self.server.checksums}).encode())
        elif self.path.endswith(".npy"):
            start = int(self.headers.get("Range", "bytes=0-")[6:-1])
            self.server.starts.append(start)
            self.server.may_send.wait()
            self.send(self.server.array[start:], 206 if start else 200, self.server.most_bytes)
        else:
            self.send(b"", 503)

    def send(self, body, status=200, most_bytes=None):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[:most_bytes])

    def log_message(self, *_):
        pass


@pytest.fixture
def site(tmp_path, monkeypatch):
    tls, context = Tls.make(tmp_path), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*tls)
    monkeypatch.setenv("SSL_CERT_FILE", str(tls.certificate))
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as site:
        site.socket = context.wrap_socket(site.socket, server_side=True)
        site.state, site.checksums = dict(STATE), {"array.npy": xxh3_128(ARRAY).hexdigest()}
        site.array, site.most_bytes, site.starts, site.may_send = ARRAY, None, [], threading.Event()
        site.may_send.set()
        address = f"https://127.0.0.1:{site.server_port}"
        site.settings = Settings(data=tmp_path / "data", follow=address, secret_key="secret")
        threading.Thread(target=site.serve_forever, args=(0.02,), daemon=True).start()
        yield site
        site.may_send.set()
        site.shutdown()


def pull_snapshot(site):
    with closing(Main(site.settings, FORMATS)) as main:
        SnapshotPull(site.settings, main, lambda _: True, lambda _: None)(main.state())


def in_use(site):
    return sorted(path.name for path in (site.settings.data / "snapshots").glob("[!.]*"))


def test_a_download_that_breaks_off_is_not_used_and_goes_on_where_it_stopped(site):
    site.most_bytes = 2 * CHUNK_BYTES + 5
    with pytest.raises(Unreachable):
        pull_snapshot(site)
    assert in_use(site) == []
    pull_snapshot(site)
    assert site.starts == [0, 2 * CHUNK_BYTES - 1]
    assert in_use(site) == ["1", "current"]
    assert (site.settings.data / "snapshots/1/array.npy").read_bytes() == ARRAY


def test_a_file_that_fails_its_checksum_is_fetched_again_and_never_used(site):
    site.array = ARRAY[::-1]
    with pytest.raises(UserError, match="fails its checksum"):
        pull_snapshot(site)
    assert in_use(site) == []
    site.array = ARRAY
    pull_snapshot(site)
    (copy := site.settings.data / "snapshots/1/array.npy").write_bytes(b"damaged on this disk")
    pull_snapshot(site)
    assert copy.read_bytes() == ARRAY


@pytest.mark.parametrize("name", ["../../out.npy", "..", "a/b.npy", "1\n"])
def test_names_from_the_main_instance_never_lead_out_of_the_folder(site, name):
    site.checksums = {name: xxh3_128(ARRAY).hexdigest()}
    with pytest.raises(UserError, match="damaged manifest"):
        pull_snapshot(site)
    site.state["snapshot"] = name
    with pytest.raises(Mismatch):
        pull_snapshot(site)
    assert site.starts == in_use(site) == []


@pytest.mark.parametrize(
    "change",
    [{"formats": FORMATS | {"snapshot": 2}}, {"settings": STATE["settings"] | {"new_guard": True}}],
)
def test_a_later_release_is_named_when_its_data_cannot_be_read(site, change):
    site.state |= change | {"release": "9.0.0"}
    with pytest.raises(Mismatch, match=r"runs release 9\.0\.0.*Run the same release"):
        pull_snapshot(site)


def test_a_certificate_that_is_not_trusted_is_refused(site, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE")
    with pytest.raises(Unreachable, match="certificate verify failed"):
        pull_snapshot(site)


def test_settings_arrive_while_a_snapshot_is_downloading(site):
    site.may_send.clear()
    Terms(settings={}, public_keys=[], secret_keys=[]).after(State(**STATE)).save(site.settings)
    with puller_beside(site.settings, FORMATS):
        wait_for(lambda: site.starts)
        site.state["settings"] = STATE["settings"] | {"currency": "CHF"}
        wait_for(lambda: read_terms(site.settings).settings["currency"] == "CHF")
        assert (site.starts, in_use(site)) == ([0], [])


def test_a_cluster_is_known_to_be_shared(site, tmp_path):
    (tmp_path / "cluster").mkdir()
    with cluster(tmp_path / "cluster") as setup, closing(Main(site.settings, FORMATS)) as main:
        sharing = Settings(data=tmp_path, redis_url=setup.url)
        with pytest.raises(Mismatch, match="another Redis, or none"):
            check_shared(sharing, main)
        site.settings = sharing
        check_shared(sharing, main)
