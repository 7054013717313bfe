import os
from pathlib import Path

import pytest
import redis
from hypothesis import HealthCheck, settings
from threadpoolctl import threadpool_limits

from intently.offline.ingest.catalog.reading import read_catalog
from intently.offline.ingest.events.reading import read_logs
from intently.offline.simulate.shop import write_shop
from tests.support.browser import chromium
from tests.support.cluster import S3, Postgres, started
from tests.support.needs import missing
from tests.support.servers import redis_server
from tests.support.shop import QUICK
from tests.support.storage import storage_at

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

# These files start first, so that no process is left to run one of them alone at the end.
_LONGEST = {"test_reference.py", "test_replicas.py", "test_steering.py", "test_demo_shop.py"}


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.path.name not in _LONGEST)


@pytest.fixture(scope="session", autouse=True)
def _own_settings():
    """None from outside, and a short training of the embedding for every command."""
    # The tests' processes outnumber the cores, so BLAS's threads would only wait for each other.
    with pytest.MonkeyPatch.context() as patch, threadpool_limits(1, "blas"):
        patch.setenv("OPENBLAS_NUM_THREADS", "1")
        for name in [name for name in os.environ if name.startswith("INTENTLY_")]:
            patch.delenv(name)
        patch.setenv("INTENTLY_TRAINING__EMBEDDING_EFFORT", str(QUICK["embedding_effort"]))
        yield


@pytest.fixture(scope="session")
def real_data():
    """The folder of real shops' logs. They belong to their publishers and are not shipped."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("SHOP_LOGS", default))
    if not folder.is_dir():
        missing("the real shop logs are not here; set SHOP_LOGS to their folder")
    return folder


@pytest.fixture(scope="session")
def _redis(tmp_path_factory):
    with redis_server(tmp_path_factory.mktemp("redis")) as url:
        yield url


@pytest.fixture
def redis_url(_redis):
    """An empty Redis."""
    with redis.from_url(_redis) as client:
        client.flushall()
    return _redis


@pytest.fixture(params=["sqlite", "redis"])
def store_env(request):
    """The variables that choose each store in turn."""
    if request.param == "sqlite":
        return {}
    return {"INTENTLY_REDIS_URL": request.getfixturevalue("redis_url")}


@pytest.fixture(scope="session")
def postgres():
    with started(Postgres) as server:
        yield server


@pytest.fixture(scope="session")
def s3():
    with started(S3) as server, pytest.MonkeyPatch.context() as patch:
        for name, value in server.env.items():
            patch.setenv(name, value)
        yield server


@pytest.fixture
def cluster_env(postgres, s3, redis_url):
    """The three URLs of a shop that has no data yet."""
    return {
        "INTENTLY_REDIS_URL": redis_url,
        "INTENTLY_DATABASE_URL": postgres.new_database(),
        "INTENTLY_STORAGE_URL": s3.new_prefix(),
    }


@pytest.fixture(params=["folder", "cluster"])
def storage_env(request):
    """The variables that choose each form of storage in turn."""
    return {} if request.param == "folder" else request.getfixturevalue("cluster_env")


@pytest.fixture
def storage(tmp_path, storage_env):
    """An empty shop, in each form of storage."""
    with storage_at(tmp_path / "data", storage_env) as storage:
        yield storage


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """The events and items of a small simulated shop."""
    folder = tmp_path_factory.mktemp("simulated")
    files = write_shop(folder / "shop", events=20_000, visitors=1_000, items=200)
    return read_logs([files.events], folder)[0].collect(), list(read_catalog(files.catalog))


@pytest.fixture
def few_folds(monkeypatch):
    """Halves the time that a ranker takes, where it need not be a good one."""
    monkeypatch.setattr("intently.offline.train.ranker.examples._MOST_FOLDS", 3)


@pytest.fixture(scope="module")
def browser():
    """Chromium. It ends with the module: while Playwright runs, `asyncio.run` cannot."""
    with chromium() as launched:
        yield launched
