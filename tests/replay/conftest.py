import polars as pl
import pytest

from intently.app.catalog.item import Item
from intently.app.jobs.replay_spec import ReplaySpec
from intently.app.settings import Training
from intently.offline.logs.catalog import read_catalog
from intently.offline.logs.events import read_events
from intently.offline.replay.run import replay_table
from intently.offline.simulate.shop import write_shop
from tests.support.shop import table


@pytest.fixture
def run(tmp_path):
    def replay(events, items=(), **spec):
        events = events if isinstance(events, pl.DataFrame) else table(events)
        items = [Item.model_validate(item) for item in items]
        training = Training(factors=8, iterations=10)
        return replay_table(ReplaySpec(**spec), training, events.lazy(), items, tmp_path)

    return replay


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """The events and items of a small simulated shop."""
    folder = tmp_path_factory.mktemp("simulated")
    files = write_shop(folder / "shop", events=20_000, visitors=1_000, items=200)
    return read_events([files.events], folder).collect(), list(read_catalog(files.catalog))
