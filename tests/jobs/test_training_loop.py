from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from intently.cli.train import run_training
from intently.clock import now
from intently.core.errors import UserError
from intently.core.fields import DAY
from intently.offline.archive.archive import Archive
from intently.offline.ingest.importing import import_files
from intently.offline.progress import silent
from intently.offline.train import gate
from intently.offline.train.publish import ROLLED_BACK, train_and_publish
from intently.offline.worker import training_job
from intently.offline.worker.schedule import RETRY, SOONEST, train_if_due
from intently.offline.worker.tasks import PeriodicTasks
from intently.storage.database.jobs import Jobs
from intently.storage.snapshots import Snapshots
from tests.support.servers import AS_PUBLIC, api_server, wait_for
from tests.support.shop import Shop, event
from tests.support.small_shop import EVENTS, ITEMS, write_files
from tests.support.storage import storage_at


@pytest.mark.parametrize("storage_env", ["folder"], indirect=True)  # test_whole_shop has a cluster
def test_a_new_shop_learns_from_its_traffic_with_nobody_at_hand(tmp_path, storage_env):
    env = storage_env | {"INTENTLY_DRAIN_SECONDS": "0.3"}
    with api_server(tmp_path, env=env, worker=True) as api:
        api.track(event("a", "view", "x"), event("b", "view", "x"), event("b", "view", "y"))
        first = wait_for(lambda: api.ask()["snapshot"])
        assert api.ids(strategy="poprank") == ["x", "y"]

        api.track(*(event(visitor, "view", "y") for visitor in "cd"))
        assert api.post("/v1/trainings", headers=AS_PUBLIC).status_code == 403
        job = api.post("/v1/trainings").headers["location"]
        ended = wait_for(lambda: (found := api.get(job).json())["ended_at"] and found)
        assert (ended["status"], ended["result"]["counts"]["events"]) == ("done", 5)
        wait_for(lambda: api.ask()["snapshot"] == ended["result"]["snapshot"])
        assert api.ids(strategy="poprank") == ["y", "x"]

        assert api.post(f"/v1/snapshots/{first}/promote").json()["current"]
        listed = api.get("/v1/snapshots").json()["snapshots"]
        assert [one["current"] for one in listed] == [False, True]
        assert api.post("/v1/snapshots/none/promote").status_code == 404
        wait_for(lambda: api.ask()["snapshot"] == first)


def test_the_first_training_is_queued_as_soon_as_a_round_has_archived_events(tmp_path):
    with storage_at(tmp_path) as storage:
        with api_server(tmp_path) as api:
            api.track(event("a", "view", "x"))
        storage.settings.drain_seconds = 3600
        with closing(PeriodicTasks(storage)) as tasks:
            tasks._archive._next = 0  # the first round is due, and the next an hour later
            assert wait_for(lambda: tasks.step() or Jobs(storage).latest("training"))


def test_training_is_daily_and_one_at_a_time(storage, other, first):
    assert not train_if_due(storage, now() + DAY // 2)
    other.settings.train_hours = 0
    assert not train_if_due(other, now() + 9 * DAY)
    other.settings.train_hours = 24
    with ThreadPoolExecutor() as pool:
        queued = pool.map(train_if_due, [storage, other], [now() + DAY] * 2)
    assert len(list(filter(None, queued))) == 1
    assert not train_if_due(storage, now() + 2 * DAY)


def test_an_archive_that_has_doubled_trains_sooner_but_a_failure_does_not_loop(tmp_path, jobs):
    storage, log = jobs.storage, tmp_path / "first.csv"
    assert not train_if_due(storage, now())
    log.write_text("timestamp,visitor_id,type,item_id\n2024-01-01,v,view,x\n")
    import_files(storage, [log], None)
    jobs.fail(jobs.get(train_if_due(storage, now())), "refused")
    assert not train_if_due(storage, now() + SOONEST)
    jobs.fail(jobs.get(train_if_due(storage, now() + RETRY)), "refused")
    import_files(storage, [write_files(tmp_path)[0]], None)
    assert not train_if_due(storage, now())
    assert train_if_due(storage, now() + SOONEST)


def test_the_schedule_respects_a_rollback_until_someone_trains(storage, jobs, first):
    snapshots = Snapshots(storage)
    train_and_publish(storage, silent)
    assert train_if_due(storage, now() + 2 * DAY)
    snapshots.promote(first)
    training_job.run(jobs, jobs.claim())
    assert snapshots.current() == first
    assert not train_if_due(storage, now() + 2 * DAY)
    run_training(storage, [], None)
    assert snapshots.current() == snapshots.ids()[-1]
    assert train_if_due(storage, now() + 2 * DAY)


@pytest.mark.parametrize(
    ("storage_env", "moment"),
    [
        ("folder", "before it is asked for"),
        ("folder", "while it waits"),
        ("cluster", "while it runs"),
    ],
    indirect=["storage_env"],
)
def test_train_now_ends_only_an_earlier_rollback(jobs, other, storage_env, first, moment):
    def roll_back(at):
        if at == moment:
            api.post(f"/v1/snapshots/{first}/promote").raise_for_status()

    class Interrupted(Jobs):
        def advance(self, *_):
            roll_back("while it runs")

    train_and_publish(jobs.storage, silent)
    with api_server(other.settings.data, env=storage_env) as api:
        roll_back("before it is asked for")
        job = api.post("/v1/trainings").headers["location"]
        roll_back("while it waits")
        training_job.run(Interrupted(jobs.storage), jobs.claim())
        result, kept = api.get(job).json()["result"], api.get("/v1/snapshots").json()
    held = moment.startswith("while")
    [current] = [one["id"] for one in kept["snapshots"] if one["current"]]
    assert (current, kept["held"]) == (first if held else result["snapshot"], held)
    assert (result["promoted"], ROLLED_BACK in result["notes"]) == (not held, held)


def test_the_command_does_not_undo_a_rollback_made_while_it_waits(storage, other, first, capsys):
    train_and_publish(storage, silent)
    events, _ = write_files(storage.settings.data / "again")
    with ThreadPoolExecutor() as pool, other.leases.hold("training"):
        written = Archive(other).manifest().version
        training = pool.submit(run_training, storage, [events], None)
        wait_for(lambda: Archive(other).manifest().version > written)
        Snapshots(other).promote(first)
    training.result()
    assert (Snapshots(other).current(), len(Snapshots(other).ids())) == (first, 3)
    said = capsys.readouterr()
    assert "is stored" in said.out
    assert "because of a rollback" in said.err


def test_a_snapshot_with_far_fewer_events_is_refused_unless_forced(storage, first):
    with Archive(storage).writing() as change:
        change.undo(1)
    with pytest.raises(UserError, match=f"0 events, and the current one has {len(EVENTS)}"):
        train_and_publish(storage, silent)
    assert Snapshots(storage).ids() == [first]
    assert train_and_publish(storage, silent, force=True)[1].counts["events"] == 0


def test_models_that_are_not_finite_or_not_checked_have_faults():
    shop = Shop(EVENTS, ITEMS)
    assert list(gate.faults(shop.models, shop.summary, shop.catalog)) == []
    unchecked = shop.summary.model_copy(update={"auto": None})
    assert list(gate.faults(shop.models, unchecked, shop.catalog)) == ["auto did not check itself"]
    broken = replace(shop.models.bpr, biases=shop.models.bpr.biases * np.nan)
    (fault,) = gate.faults(replace(shop.models, bpr=broken), shop.summary, shop.catalog)
    assert "bpr.biases" in fault
