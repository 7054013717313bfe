import pytest

from tests.support.servers import api_server
from tests.support.small_shop import install


@pytest.fixture(scope="session")
def api(tmp_path_factory):
    """One server on the small shop, for tests that change nothing but their own visitors."""
    data = tmp_path_factory.mktemp("data")
    install(data)
    with api_server(data) as client:
        yield client
