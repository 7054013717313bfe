import pytest

from tests.support.servers import api_server
from tests.support.small_shop import install

SETTINGS = """
timezone = "Europe/Berlin"
[placements.from_file]
base = "trending"
n = 2
"""


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    data = tmp_path_factory.mktemp("data")
    install(data)
    (data / "intently.toml").write_text(SETTINGS)
    with api_server(data) as client:
        client.data = data
        yield client


@pytest.fixture
def api(server):
    """A server on the small shop, with nothing stored."""
    yield server
    for rule in server.get("/v1/rules").json()["rules"]:
        server.delete(f"/v1/rules/{rule['name']}").raise_for_status()
    for placement in server.get("/v1/placements").json()["placements"]:
        if placement["source"] == "database":
            server.delete(f"/v1/placements/{placement['name']}").raise_for_status()
