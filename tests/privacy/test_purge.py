"""What the worker deletes, and when."""

import asyncio
import subprocess
import sys
from contextlib import closing

import polars as pl
import pytest
from intently.offline.archive.readers import reading
from intently.offline.worker.purge import run_at

from intently.app.jobs.job import TrainingRequest
from intently.app.jobs.replay_spec import ReplaySpec
from intently.clock import now
from intently.core.erasures import Erasures
from intently.core.errors import UserError
from intently.core.events import Event
from intently.core.fields import DAY, SECOND
from intently.core.profile.entries import to_write
from intently.offline.archive.archive import Archive
from intently.offline.archive.draining import drain
from intently.offline.ingest.importing import import_files, undo_import
from intently.offline.progress import silent
from intently.offline.replay.run import replay
from intently.offline.train.publish import train_and_publish
from intently.offline.worker.schedule import train_if_due
from intently.settings import Settings
from intently.storage.database.jobs import Jobs
from intently.storage.live import open_store
from intently.storage.snapshots import Snapshots
from tests.support.shop import event
from tests.support.small_shop import EVENTS, install
from tests.support.traces import traces

HOUR = DAY // 24


@pytest.fixture
def settings(tmp_path):
    return Settings(data=tmp_path)


def erase(settings, *people):
    with closing(Erasures(settings)) as erasures:
        erasures.erase(dict.fromkeys(people, now()))


def import_(settings, *events, days_ago=1):
    file = settings.path("files") / "log.csv"
    file.parent.mkdir(exist_ok=True)
    time = (now() - days_ago * DAY) // DAY * DAY // SECOND
    pl.DataFrame([{"timestamp": time} | one for one in events]).write_csv(file)
    import_files(settings, [file], None)


def send(settings, one, time, hearsay=False):
    sent = Event(**one)

    async def write():
        store = open_store(settings)
        await store.exchange([to_write(sent.record(time, 1 if hearsay else None))])
        await store.close()

    asyncio.run(write())
    drain(settings)


def archived(settings):
    return sorted(Archive(settings.data / "archive").scan().collect()["item_id"])


def test_the_archive_hides_the_erased_at_once_and_then_loses_every_copy(settings, tmp_path):
    order = event("till", "purchase", "order", user_id="ada-7", order_id="o1")
    theirs = [event("ada-7", "view", "a"), order]
    import_(settings, event("bo", "view", "b"), *theirs)
    import_(settings, event("bo", "view", "c"), *theirs)  # spares
    send(settings, event("page-3", "purchase", "order", order_id="o1"), now(), hearsay=True)
    send(settings, event("ada-7", "purchase", "said", order_id="o2"), now(), hearsay=True)
    import_(settings, event("ada-7", "view", "undone"))
    undo_import(settings, 3)  # retired
    before = now()
    erase(settings, "ada-7")
    assert archived(settings) == ["b", "c"]
    assert len(traces(tmp_path / "archive", "ada-7")) == 4

    run_at(settings, now())
    assert traces(tmp_path, "ada-7") == traces(tmp_path / "archive", "page-3") == []
    undo_import(settings, 1)
    assert archived(settings) == ["c"]

    def comes_back_and_goes_again(trace):
        assert archived(settings) == ["c"]
        assert traces(tmp_path, trace)
        run_at(settings, now() + SECOND)
        assert traces(tmp_path, trace) == traces(tmp_path, "ada-7") == []

    new_browser = event("pc-1", "view", "d"), event("pc-1", "view", "e", user_id="ada-7")
    import_(settings, *theirs, *new_browser)
    comes_back_and_goes_again("pc-1")
    import_(settings, new_browser[0])  # with nothing to tell whose it is
    comes_back_and_goes_again("pc-1")
    send(settings, event("ada-7", "view", "drained-late"), before)
    comes_back_and_goes_again("drained-late")

    send(settings, event("ada-7", "view", "later"), now())
    run_at(settings, now() + DAY)
    assert archived(settings) == ["c", "later"]


def test_a_reader_keeps_its_files_until_it_is_done(settings, tmp_path):
    import_(settings, event("ada-7", "view", "a"), event("bo", "view", "b"))
    with reading(tmp_path / "archive"):
        events = Archive(tmp_path / "archive").scan()
        erase(settings, "ada-7")
        run_at(settings, now())
        run_at(settings, now())
        assert len(events.collect()) == 2
    run_at(settings, now())
    assert traces(tmp_path, "ada-7") == []


def test_with_nothing_due_the_chore_loads_no_numeric_library(settings, tmp_path):
    import_(settings, event("ada", "view", "a"), event("bo", "view", "b"))
    erase(settings, "ada")
    run_at(settings, now())
    send(settings, event("ada", "view", "later"), now())
    code = """if True:
        import sys
        from intently.settings import Settings
        from intently.offline.worker import purge
        purge.run(Settings(data=sys.argv[1], retention_days=30))
        print(*{"polars", "numba", "numpy"} & sys.modules.keys())"""
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path], text=True) == "\n"


def test_retention_deletes_old_events_and_is_no_collapse(settings, tmp_path):
    import_(settings, *(event(f"v{n}", "view", f"old-{n}") for n in range(9)), days_ago=100)
    import_(settings, event("v", "view", "recent"), days_ago=20)
    import_(settings, event("v", "view", "new"), event("w", "view", "new"))
    train_and_publish(settings, silent)
    run_at(settings, now() + 999 * DAY)
    assert len(archived(settings)) == 12

    month = Settings(data=tmp_path, retention_days=30)
    run_at(month, now())
    assert archived(settings) == ["new", "new", "recent"]
    assert train_and_publish(month, silent)[1].counts["events"] == 3
    run_at(month, now() + 11 * DAY)
    assert traces(tmp_path / "archive", "recent") == []
    undo_import(settings, 3)  # a loss that retention does not explain
    with pytest.raises(UserError, match="it has 0 events, and the current one has 2"):
        train_and_publish(month, silent)


def test_the_last_persons_erasure_still_gets_a_new_snapshot(settings, tmp_path):
    import_(settings, event("ada-7", "view", "a"))
    train_and_publish(settings, silent)
    erase(settings, "ada-7")
    run_at(settings, now())
    with closing(Jobs(settings)) as jobs:
        assert train_if_due(settings, jobs, now() + DAY)
    snapshot, _ = train_and_publish(settings, silent)
    assert traces(tmp_path / "snapshots" / snapshot, "ada-7") == []


def test_no_snapshot_keeps_an_erased_person_beyond_a_month_whatever_the_schedule(tmp_path):
    settings, first, _ = Settings(data=tmp_path, train_hours=0), *map(install, [tmp_path] * 2)
    snapshots = Snapshots(tmp_path / "snapshots")
    snapshots.promote(first)
    with closing(Jobs(settings)) as jobs:
        assert not train_if_due(settings, jobs, now() + 99 * DAY)
        erase(settings, "customer-17")
        spec = ReplaySpec(protocol="given-n", strategies=["knn:view"], n=[3], draws=1)
        assert replay(spec, settings).result.data.events == len(EVENTS) - 19
        assert not train_if_due(settings, jobs, now() + 20 * DAY)
        job = train_if_due(settings, jobs, now() + 21 * DAY + HOUR)
        asked = TrainingRequest.model_validate_json(jobs.request(job)[1])
        latest, _ = train_and_publish(
            settings, silent, force=asked.force, scheduled=asked.scheduled
        )
        jobs.end(job, "done")
        assert not train_if_due(settings, jobs, now() + 99 * DAY)

    run_at(settings, now() + 28 * DAY)
    assert (len(snapshots.ids()), snapshots.current()) == (3, latest)
    run_at(settings, now() + 29 * DAY + HOUR)
    assert snapshots.ids() == [latest]
    assert traces(tmp_path, "customer-17") == []


def test_a_snapshots_month_begins_when_it_is_replaced_unless_it_holds_the_erased(settings):
    folder = settings.path("snapshots")
    ids = ["20200101-000000-a", "20200601-000000-b", "20991201-000000-c"]
    for one in ids:
        (folder / one).mkdir(parents=True)
    (folder / "current").write_text(ids[2])
    run_at(settings, now() + 99 * DAY)
    assert Snapshots(folder).ids() == ids[1:]
    erase(settings, "ada")
    run_at(settings, now() + 30 * DAY)
    assert Snapshots(folder).ids() == ids[2:]


def test_jobs_expire_with_their_uploads_and_results(settings, tmp_path):
    with closing(Jobs(settings)) as jobs:
        done, queued = jobs.add("replay", "{}"), jobs.add("replay", "{}")
        jobs.results(done).mkdir()
        (jobs.results(done) / "report.html").write_text("ada-7")
        (jobs.work(queued) / "upload.csv").write_text("ada-7")
        jobs.end(done, "done")
        run_at(settings, now() + 28 * DAY)
        assert len(traces(tmp_path, "ada-7")) == 2
        settings.path("importing").mkdir()
        (tmp_path / "importing" / "part").write_text("ada-7")
        run_at(settings, now() + 29 * DAY + HOUR)
        assert traces(tmp_path, "ada-7") == jobs.latest("replay", 9) == []


def test_an_erasure_brings_the_next_training_forward_but_undoes_no_rollback(settings, tmp_path):
    first, _ = install(tmp_path), install(tmp_path)
    snapshots, soon = Snapshots(tmp_path / "snapshots"), now() + HOUR
    with closing(Jobs(settings)) as jobs:
        assert not train_if_due(settings, jobs, soon)
        erase(settings, "customer-17")
        assert not train_if_due(settings, jobs, now() + SECOND)
        snapshots.promote(first)
        assert not train_if_due(settings, jobs, soon)
        snapshots.promote(snapshots.ids()[-1])
        jobs.end(job := train_if_due(settings, jobs, soon), "done")
        assert not TrainingRequest.model_validate_json(jobs.request(job)[1]).force
        train_and_publish(settings, silent)
        assert not train_if_due(settings, jobs, now() + 2 * HOUR)
