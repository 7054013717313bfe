from dataclasses import replace

import numpy as np
import pytest

from intently.clock import now
from intently.core.errors import UserError
from intently.core.fields import DAY
from intently.offline.archive.archive import Archive
from intently.offline.ingest.importing import import_files
from intently.offline.progress import silent
from intently.offline.train import gate
from intently.offline.train.publish import train_and_publish
from intently.offline.worker.schedule import RETRY, SOONEST, train_if_due
from intently.settings import Settings
from intently.storage.snapshots import Snapshots
from tests.support.servers import AS_PUBLIC, api_server, wait_for
from tests.support.shop import Shop, event
from tests.support.small_shop import EVENTS, ITEMS, install, write_files


def test_a_new_shop_learns_from_its_traffic_with_nobody_at_hand(tmp_path):
    with api_server(tmp_path, env={"INTENTLY_DRAIN_SECONDS": "0.3"}, worker=True) as api:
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


def test_training_is_daily_and_one_at_a_time(tmp_path, jobs):
    settings = Settings(data=tmp_path)
    assert not train_if_due(settings, jobs, now())
    install(tmp_path)
    assert not train_if_due(settings, jobs, now() + DAY // 2)
    assert not train_if_due(Settings(data=tmp_path, train_hours=0), jobs, now() + 9 * DAY)
    assert train_if_due(settings, jobs, now() + DAY)
    assert not train_if_due(settings, jobs, now() + 2 * DAY)


def test_an_archive_that_has_doubled_trains_sooner_but_a_failure_does_not_loop(tmp_path, jobs):
    settings, log = Settings(data=tmp_path), tmp_path / "first.csv"
    log.write_text("timestamp,visitor_id,type,item_id\n2024-01-01,v,view,x\n")
    import_files(settings, [log], None, silent)
    jobs.end(train_if_due(settings, jobs, now()), "failed")
    assert not train_if_due(settings, jobs, now() + SOONEST)
    jobs.end(retry := train_if_due(settings, jobs, now() + RETRY), "failed")
    assert retry
    import_files(settings, [write_files(tmp_path)[0]], None, silent)
    assert not train_if_due(settings, jobs, now())
    assert train_if_due(settings, jobs, now() + SOONEST)


def test_the_schedule_respects_a_rollback_until_someone_trains(tmp_path, jobs):
    settings, first, _ = Settings(data=tmp_path), install(tmp_path), install(tmp_path)
    snapshots = Snapshots(tmp_path / "snapshots")
    snapshots.promote(first)
    assert not train_if_due(settings, jobs, now() + 2 * DAY)
    train_and_publish(settings, silent, scheduled=True)
    assert snapshots.current() == first
    assert train_and_publish(settings, silent)[0] == snapshots.current()
    assert train_if_due(settings, jobs, now() + 2 * DAY)


def test_a_snapshot_with_far_fewer_events_is_refused_unless_forced(tmp_path):
    settings, first = Settings(data=tmp_path), install(tmp_path)
    with Archive(tmp_path / "archive").writing() as change:
        change.undo(1)
    with pytest.raises(UserError, match=f"0 events, and the current one has {len(EVENTS)}"):
        train_and_publish(settings, silent)
    assert Snapshots(tmp_path / "snapshots").ids() == [first]
    assert train_and_publish(settings, silent, force=True)[1].counts["events"] == 0


def test_models_that_are_not_finite_or_not_checked_have_faults():
    shop = Shop(EVENTS, ITEMS)
    assert list(gate.faults(shop.models, shop.summary, shop.catalog)) == []
    unchecked = shop.summary.model_copy(update={"auto": None})
    assert list(gate.faults(shop.models, unchecked, shop.catalog)) == ["auto did not check itself"]
    broken = replace(shop.models.bpr, biases=shop.models.bpr.biases * np.nan)
    (fault,) = gate.faults(replace(shop.models, bpr=broken), shop.summary, shop.catalog)
    assert "bpr.biases" in fault
