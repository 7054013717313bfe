import weakref

import numpy as np
import pytest

from intently.app.jobs.replay_spec import ReplaySpec
from intently.offline.progress import Report, silent
from intently.offline.replay.run import replay_table
from intently.offline.train import training
from intently.offline.train.trainer import TooLittleData, Trainer, in_order, run
from intently.offline.train.training import train
from intently.settings import Training
from intently.storage.database.catalog import CatalogDatabase
from tests.support.shop import Shop, table
from tests.support.small_shop import EVENTS

QUICK = Training(factors=4, iterations=3, embedding_effort=0.1)


def test_a_new_trainer_runs_after_what_it_needs_wherever_it_is_listed(monkeypatch):
    def train_sizes(bpr, log):
        raise TooLittleData(f"It saw {len(bpr.items)} factors for {len(log.items)} items.")

    trainer = Trainer("sizes", train_sizes, ["bpr", "log"], "Sizes")
    monkeypatch.setattr(training, "TRAINERS", [trainer, *training.TRAINERS])
    assert "It saw 18 factors for 18 items." in Shop(EVENTS).summary.notes


def test_pairs_are_counted_before_the_histories_are_made():
    labels = []
    report = Report(lambda stage, *_: labels.append(stage))
    training.train_models(table(EVENTS).lazy(), CatalogDatabase(), QUICK, report)
    pairs = ("Related items", "Co-occurrence", "Links")
    assert max(map(labels.index, pairs)) < labels.index("Histories")


def test_a_result_that_is_not_kept_is_freed_after_its_last_use():
    trainers = [
        Trainer("large", np.zeros, ["size"], ""),
        Trainer("watch", weakref.ref, ["large"], ""),
        Trainer("freed", lambda watch: watch() is None, ["watch"], ""),
    ]
    assert run(trainers, {"size": 3}, {"freed"}, silent) == ({"freed": True}, [])


def test_a_need_that_cannot_be_met_is_named():
    with pytest.raises(ValueError, match="egg, hen"):
        in_order([Trainer("hen", id, ["egg"], ""), Trainer("egg", id, ["hen"], "")], [])


def test_split_reports_give_shares_of_the_whole():
    shares = []
    first, second = Report(lambda *told: shares.append(told[-1]), end=0.8).split(1, 3)
    first("", 1, 2)
    second("", 0, 0)
    second.split(1, 1)[1]("", 1, 3)
    assert shares == pytest.approx([0.1, 0.2, 0.6])


def assert_steady(shares):
    steps = np.diff([0, *shares, 1])
    assert steps.min() > -1e-9
    assert steps.max() < 0.3


def test_a_trainings_progress_rises_steadily_to_the_end(simulated):
    shares = []
    report = Report(lambda *told: shares.append(told[-1]))
    train(simulated[0].lazy(), CatalogDatabase(), QUICK, report)
    assert_steady(shares)


def test_a_replays_progress_rises_through_every_subsample(simulated, tmp_path):
    spec = ReplaySpec(
        protocol="session",
        strategies=["poprank"],
        density=[1, 2],
        subsamples=2,
        subsample_purchases=200,
    )
    shares = []
    report = Report(lambda *told: shares.append(told[-1]))
    replay_table(spec, QUICK, simulated[0].lazy(), [], tmp_path, report)
    assert_steady(shares)
