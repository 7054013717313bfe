"""deploy/nginx.conf on real nginx, with only its ports and paths changed."""

import ssl
import subprocess
from pathlib import Path

import httpx
import pytest

from tests.support.needs import program
from tests.support.servers import (
    AS_PUBLIC,
    PUBLIC,
    SECRET,
    api_server,
    free_port,
    running,
    wait_for,
)
from tests.support.shop import event

CONF = Path(__file__).parents[2] / "deploy" / "nginx.conf"
VIEW = event("anon_" + "5a" * 16, "view", "hat-1")
ALLOWANCE = 6


@pytest.fixture(scope="module")
def visit(tmp_path_factory):
    """Gives a client of nginx that comes from its own address on loopback."""
    folder, port = tmp_path_factory.mktemp("nginx"), free_port()
    certify = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test "
    certify += "-addext subjectAltName=IP:127.0.0.1 -keyout privkey.pem -out fullchain.pem"
    subprocess.run([program("openssl"), *certify.split()], cwd=folder, check=True)
    trust = ssl.create_default_context(cafile=folder / "fullchain.pem")
    env = {"INTENTLY_RATE_LIMIT": str(ALLOWANCE), "INTENTLY_TRUSTED_PROXIES": '["127.0.0.1"]'}
    with api_server(folder / "data", env=env) as api:
        ours = CONF.read_text().replace(":8000", f":{api.base_url.port}")
        ours = ours.replace("listen 443", f"listen 127.0.0.1:{port}")
        ours = ours.replace("/etc/ssl/intently", str(folder)).replace("/var/log/nginx", str(folder))
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        scratch = "".join(f"{kind}_temp_path {folder};" for kind in kinds)
        (folder / "nginx.conf").write_text(
            f"daemon off; master_process off; pid {folder}/pid; error_log stderr; events {{}}"
            f"http {{ {scratch}\n{ours} }}"
        )

        def client(address):
            transport = httpx.HTTPTransport(verify=trust, local_address=address)
            return httpx.Client(
                base_url=f"https://127.0.0.1:{port}", transport=transport, headers=AS_PUBLIC
            )

        with running([program("nginx"), "-c", folder / "nginx.conf"]):
            with client("127.0.0.1") as first:
                wait_for(lambda: first.get("/intently.js").is_success)
            yield client


def test_pages_get_the_script_send_events_and_get_lists(visit):
    with visit("127.0.0.2") as page:
        assert "customElements" in page.get("/intently.js").text
        beacon = page.post(f"/v1/events?key={PUBLIC}", json=VIEW, headers={"Authorization": ""})
        assert beacon.json()["accepted"] == 1
        query = {"visitor_id": VIEW["visitor_id"], "placement": "recently_viewed"}
        listed = page.post("/v1/recommendations", json=query, headers={"Origin": "https://a.test"})
        assert listed.json()["items"][0]["item_id"] == "hat-1"
        assert listed.headers["access-control-allow-origin"] == "*"
        assert page.post("/v1/events/shown", content="{").status_code == 422


@pytest.mark.parametrize(
    "path",
    ["/console", "/metrics", "/docs", "/readyz", "/v1/snapshots", "/v1/events/%2e%2e/snapshots"],
)
def test_nothing_else_is_reachable_even_with_the_secret_key(visit, path):
    with visit("127.0.0.3") as page:
        response = page.get(path, headers={"Authorization": f"Bearer {SECRET}"})
        assert (response.status_code, response.headers["content-type"]) == (404, "text/html")


def test_a_flood_stops_one_client_whatever_it_claims_and_no_other(visit):
    with visit("127.0.0.4") as flood, visit("127.0.0.5") as other:
        answers = [
            flood.post("/v1/events", json=VIEW, headers={"X-Forwarded-For": f"192.0.2.{number}"})
            for number in range(3 * ALLOWANCE)
        ]
        assert [one.status_code for one in answers[:ALLOWANCE]] == [200] * ALLOWANCE
        refused = [one for one in answers if one.status_code == 429]
        assert len(refused) > ALLOWANCE and int(refused[0].headers["retry-after"]) >= 1
        assert other.post("/v1/recommendations").status_code == 200
        as_server = {"Authorization": f"Bearer {SECRET}"}
        assert flood.post("/v1/recommendations", headers=as_server).status_code == 200
