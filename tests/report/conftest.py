from random import Random

import pytest

from intently.app.jobs.replay_spec import ReplaySpec
from intently.core.catalog.item import Item
from intently.offline.replay.run import replay_table
from intently.settings import Training
from tests.support.shop import QUICK, event, table


@pytest.fixture(scope="session")
def replayed(tmp_path_factory):
    """Replays a simulated shop whose visitors view four items and buy the last of them."""

    def run(title="Title {}", buying=True, shoppers=60, **spec):
        random, events = Random(0), []
        for number in range(shoppers):
            visitor, viewed = f"shopper-{number}", random.sample(range(30), 4)
            events += [event(visitor, "view", f"sku-{item}") for item in viewed]
            events += [event(visitor, "purchase", f"sku-{viewed[-1]}")] * buying
        items = [Item(item_id=f"sku-{n}", title=title.format(n)) for n in range(30) if title]
        training, scratch = Training(**QUICK), tmp_path_factory.mktemp("replay")
        return replay_table(ReplaySpec(**spec), training, table(events).lazy(), items, scratch)

    return run


@pytest.fixture(scope="session")
def timeline(replayed):
    return replayed(strategies=["poprank", "auto"], split=0.5, length=3)


@pytest.fixture(scope="session")
def session(replayed):
    reveal = [{"v": 0, "p": 2}, {"v": 4, "p": 2}]
    spec = {"strategies": ["poprank", "recent"], "density": [1], "k": 20, "reveal": reveal}
    return replayed(protocol="session", **spec)


@pytest.fixture(scope="session")
def given_n(replayed):
    """The shop has no searches, and nobody has 12 ratings: many figures are null."""
    return replayed(protocol="given-n", n=[2, 3, 12], draws=1)
