import polars as pl
import pytest

from intently.app.jobs.replay_spec import ReplaySpec
from intently.core.catalog.item import Item
from intently.offline.replay.run import replay_table
from intently.settings import Training
from tests.support.shop import table


@pytest.fixture
def run(tmp_path, few_folds):
    def replay(events, items=(), **spec):
        events = events if isinstance(events, pl.DataFrame) else table(events)
        items = [Item.model_validate(item) for item in items]
        training = Training(factors=8, iterations=10, embedding_effort=0.1)
        return replay_table(ReplaySpec(**spec), training, events.lazy(), items, tmp_path)

    return replay
