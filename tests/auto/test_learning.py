from functools import partial

import numpy as np
import polars as pl
import pytest

from intently.core.auto.layout import current_layout
from intently.core.auto.ranker import walk
from intently.core.fields import DAY
from intently.offline.train.ranker import boosting, training
from intently.offline.train.ranker.examples import choose_goal, folds
from intently.offline.train.training import train_models
from intently.settings import Training
from intently.storage.database.catalog import CatalogDatabase
from tests.support.shop import QUICK, Shop


def latest_examples(events, cut):
    def before(cut):
        earlier = events.lazy().filter(pl.col("timestamp") < cut)
        return train_models(earlier, catalog, Training(**QUICK), for_auto_only=True)[0]

    catalog = CatalogDatabase()
    return next(folds(events.lazy(), catalog, "purchases", [cut], before, 0))


@pytest.fixture(scope="module")
def events(simulated):
    return simulated[0]


@pytest.fixture(scope="module")
def cut(events):
    return int(events["timestamp"].quantile(0.8))


@pytest.fixture(scope="module")
def examples(events, cut):
    return latest_examples(events, cut)


@pytest.mark.usefixtures("few_folds")
@pytest.mark.parametrize(
    ("missing", "goal"),
    [([], "purchases"), (["purchase"], "carts"), (["purchase", "cart"], "next views")],
)
def test_it_learns_from_the_strongest_goal_that_the_log_has(simulated, trained, missing, goal):
    events, items = simulated[0].filter(~pl.col("type").is_in(missing)), simulated[1]
    shop = Shop(events.head(3000 if missing[1:] else 20_000), items) if missing else trained
    check = shop.summary.auto
    assert check.goal == goal
    lead = check.ranker.all + check.ranker.discovery - check.blend.all - check.blend.discovery
    is_kept = lead > -training.NOISE / check.held_out_cases**0.5
    assert (check.uses == "ranker") == (shop.models.ranker is not None) == is_kept
    assert f"{check.ranker.all:.3f}" in str(check)
    assert len(shop.ids()) == 10


@pytest.mark.parametrize("size", [200, 6000], ids=["few visits", "few purchases"])
def test_a_small_log_gets_the_blend(simulated, size):
    shop = Shop(simulated[0].head(size), simulated[1])
    assert (shop.summary.auto.uses, shop.models.ranker) == ("blend", None)


def test_a_log_of_one_day_with_no_times_gets_the_blend(events):
    shop = Shop(events.with_columns(timestamp=pl.lit(20_000 * DAY)))
    assert "too short" in shop.summary.auto.reason


def test_a_log_with_dates_and_no_times_has_cuts(events):
    goal, cuts = choose_goal(events.with_columns(pl.col("timestamp") // DAY * DAY).lazy())
    assert (goal, len(cuts)) == ("purchases", 6)


@pytest.mark.usefixtures("few_folds")
def test_a_ranker_that_does_worse_than_the_blend_is_not_used(simulated, monkeypatch):
    def upside_down(booster):
        trees = boosting.to_trees(booster)
        trees.leaves[:] *= -20
        return trees

    monkeypatch.setattr(training, "to_trees", upside_down)
    shop = Shop(*simulated)
    assert (shop.summary.auto.uses, shop.models.ranker) == ("blend", None)
    assert shop.summary.auto.ranker.all < shop.summary.auto.blend.all


def test_features_know_nothing_of_what_was_bought_later(events, cut, examples):
    last = events.filter(type="purchase").sort("timestamp")["timestamp"][-30]
    later = (pl.col("timestamp") >= last) & (pl.col("type") == "purchase")
    changed = events.with_columns(item_id=pl.when(later).then(pl.lit("other")).otherwise("item_id"))
    pairs = list(zip(examples, latest_examples(changed, cut), strict=True))
    first = next(at for at, (a, b) in enumerate(pairs) if a.wanted.sum() != b.wanted.sum())
    assert first > 100
    assert all(np.array_equal(a.features, b.features) for a, b in pairs[: first + 1])


def test_the_walk_gives_lightgbms_scores(examples):
    booster = boosting.fit(examples, 0, 1)
    features = np.concatenate([example.features for example in examples[:100]])
    assert features.shape[1] == len(current_layout().names)
    walked = partial(walk, boosting.to_trees(booster))(np.ascontiguousarray(features.T))
    assert walked.std() > 0.1
    np.testing.assert_allclose(walked, booster.predict(features), atol=1e-5)
