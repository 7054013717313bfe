"""A source and a feature that are written here, and registered with one line each."""

from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest

from intently.core.auto.features import GROUPS
from intently.core.auto.layout import current_layout
from intently.core.auto.parts import RISING, Feature, FeatureGroup, Score, Signal, Source
from intently.core.auto.sources import SOURCES
from intently.core.fields import MINUTE
from intently.core.strategies.reasons import Reason
from intently.storage import snapshot_format
from tests.support.shop import START, Shop, event

ITEMS = 300


def successor(request):
    """Nothing but the ids shows that item n leads to item n + 1, and less to those after it."""
    latest = request.profile.ids(request.profile.now[0][:1].tolist())
    rows = request.catalog.rows([str(int(item) + step) for item in latest for step in range(1, 9)])
    return rows[rows >= 0], 1 / (1 + np.flatnonzero(rows >= 0))


def is_odd(batch, out):
    out[0] = [int(item) % 2 for item in batch.request.profile.ids(batch.rows.tolist())]


NEXT_ID = Signal("next id", lambda request, _: Reason("goes_with", int(request.profile.now[0][0])))
SOURCE = Source([Score("successor", 0.1, NEXT_ID)], successor)
GROUP = FeatureGroup([Feature("is_odd", RISING)], is_odd)


@pytest.fixture
def registries():
    before = [*SOURCES], [*GROUPS]
    yield
    SOURCES[:], GROUPS[:] = before


def test_a_new_source_and_a_new_feature_are_learned_stored_and_served(registries, tmp_path):
    SOURCES.append(SOURCE)
    GROUPS.append(GROUP)

    # Each visitor views a new item, and then buys the next one or a random odd one.
    random, events = np.random.default_rng(0), []
    for number in range(900):
        viewed, time = 1000 + 2 * number, START + number * MINUTE
        bought = viewed + 1 if number % 2 else 2 * int(random.integers(ITEMS // 2)) + 1
        events += [
            event(f"v{number}", "view", str(viewed), timestamp=time),
            event(f"v{number}", "purchase", str(bought), timestamp=time + 1),
            event(f"idle{number}", "cart", str(2 * random.integers(ITEMS // 2)), timestamp=time),
        ]
    shop = Shop(events, [{"item_id": str(number)} for number in range(3000)])
    snapshot_format.write(tmp_path, shop.models, shop.summary, datetime.now(UTC))
    trees = snapshot_format.read(tmp_path).models.ranker
    used = {trees.inputs[index] for index in trees.features}
    assert "is_odd" in used
    assert used & {"successor", "successor_share"}

    first = shop.ask(visitor_id="v", events=[event("v", "view", "2950")], explain=True)["items"][0]
    assert (first["item_id"], first["reason"]["code"]) == ("2951", "goes_with")


def test_a_name_that_is_taken_is_refused(registries):
    GROUPS.append(replace(GROUP, features=[Feature("price")]))
    with pytest.raises(ValueError, match="one name: price"):
        current_layout()


def test_a_source_with_too_few_scores_is_refused(registries, trained):
    SOURCES.append(replace(SOURCE, suggest=lambda _: (np.zeros(2, np.int32), np.ones(1))))
    with pytest.raises(ValueError, match="fewer scores"):
        trained.ids()
