import shutil

import pytest

from tests.support.redis_setups import DURABLE, Server
from tests.support.small_shop import install


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    install(folder := tmp_path_factory.mktemp("trained"))
    return folder


@pytest.fixture
def data(trained, tmp_path):
    """A data folder with the small shop's archive, catalog and snapshot."""
    return shutil.copytree(trained, tmp_path / "data")


@pytest.fixture
def durable(tmp_path):
    """Redis as the compose file runs it."""
    with Server(tmp_path, *DURABLE) as server:
        yield server
