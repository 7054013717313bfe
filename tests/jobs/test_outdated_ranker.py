"""A stored ranker that needs a feature which this release lacks."""

from dataclasses import replace

import numpy as np
import pytest

from intently.core.auto.ranker import DEPTH
from intently.core.snapshot.models import Trees
from intently.core.snapshot.summary import SelfCheck, Summary
from intently.offline.worker.outdated import train_if_outdated
from intently.storage.database.jobs import Jobs
from intently.storage.snapshots import Snapshots
from tests.support.command import intently
from tests.support.servers import api_server, wait_for
from tests.support.small_shop import install
from tests.support.storage import storage_at


@pytest.fixture
def shop(tmp_path):
    install(tmp_path)
    with storage_at(tmp_path) as storage:
        yield storage


def store_ranker(storage, feature):
    """Makes current a snapshot whose one tree splits on `feature`, and returns its id."""
    snapshots, nodes = Snapshots(storage), 2**DEPTH - 1
    trees = Trees(
        [feature, "never used"],
        np.zeros(nodes, np.int32),
        np.zeros((1, nodes), np.float32),
        np.zeros((1, nodes + 1), np.float32),
    )
    models = replace(snapshots.load(snapshots.current()).models, ranker=trees)
    summary = Summary(
        counts=snapshots.manifest(snapshots.current()).counts,
        auto=SelfCheck(uses="ranker", reason="it won", goal="purchases"),
    )
    snapshots.promote(added := snapshots.add(models, summary))
    return added


def test_the_worker_replaces_it_at_its_start_and_until_then_it_is_called_the_blend(shop, tmp_path):
    outdated = store_ranker(shop, "moon_phase")
    line = intently("snapshots", "--data", tmp_path).stdout.splitlines()[-1]
    assert "uses the fixed blend" in line
    assert "lacks (moon_phase)" in line
    with api_server(tmp_path, worker=True) as api:
        wait_for(lambda: api.ask()["snapshot"] != outdated)
        new, old, _ = api.get("/v1/snapshots").json()["snapshots"]
        assert (old["auto"]["uses"], old["auto"]["missing_features"]) == ("blend", ["moon_phase"])
        assert (new["current"], new["auto"]["missing_features"]) == (True, [])
        assert len(api.get("/v1/trainings").json()["trainings"]) == 1


def test_one_training_is_queued_and_only_where_one_is_needed_and_allowed(shop):
    snapshots, jobs = Snapshots(shop), Jobs(shop)
    assert not train_if_outdated(shop)
    usable = store_ranker(shop, "blend")
    assert snapshots.manifest(usable).auto.uses == "ranker"
    assert not train_if_outdated(shop)

    earlier, latest = store_ranker(shop, "moon_phase"), store_ranker(shop, "moon_phase")
    snapshots.promote(earlier)
    assert not train_if_outdated(shop)
    snapshots.promote(latest)
    shop.settings.train_hours = 0
    assert not train_if_outdated(shop)
    shop.settings.train_hours = 24

    queued = train_if_outdated(shop)
    assert queued
    assert not train_if_outdated(shop)
    jobs.fail(jobs.get(queued), "refused")
    assert not train_if_outdated(shop)
