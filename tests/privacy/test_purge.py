"""What the worker deletes, and when."""

import asyncio
import subprocess
import sys

import polars as pl
import pytest

from intently.app.jobs.job import TrainingRequest
from intently.app.jobs.replay_spec import ReplaySpec
from intently.clock import now
from intently.core.erasures import Erasure
from intently.core.errors import UserError
from intently.core.events import Event
from intently.core.fields import DAY, SECOND
from intently.core.profile.entries import to_write
from intently.offline import person
from intently.offline.archive import archive
from intently.offline.archive.archive import Archive
from intently.offline.archive.draining import drain
from intently.offline.ingest.importing import import_files, undo_import
from intently.offline.progress import silent
from intently.offline.replay.run import replay
from intently.offline.train.publish import train_and_publish
from intently.offline.worker.expiry import expire
from intently.offline.worker.schedule import train_if_due
from intently.storage.database import erasures
from intently.storage.database.jobs import Jobs
from intently.storage.database.snapshots import Current, Origin, StoredSnapshot, insert_snapshot
from intently.storage.errors import StorageUnavailable
from intently.storage.snapshots import Snapshots
from tests.support.shop import event
from tests.support.small_shop import EVENTS, install
from tests.support.storage import storage_at
from tests.support.traces import all_traces, object_traces, traces

HOUR = DAY // 24


IN_A_FOLDER = pytest.mark.parametrize("storage_env", [{}], ids=["folder"])


def erase(storage, *people):
    erasures.erase(storage, dict.fromkeys(people, now()))


def import_(storage, *events, days_ago=1):
    file = storage.settings.path("files") / "log.csv"
    file.parent.mkdir(exist_ok=True)
    time = (now() - days_ago * DAY) // DAY * DAY // SECOND
    pl.DataFrame([{"timestamp": time} | one for one in events]).write_csv(file)
    import_files(storage, [file], None)


def send(storage, one, time, from_page=False):
    sent = Event(**one)

    async def write():
        store = storage.live()
        await store.exchange([to_write(sent.record(time, 1 if from_page else None))])
        await store.close()

    asyncio.run(write())
    drain(storage)


def archived(storage):
    return sorted(Archive(storage).scan().collect()["item_id"])


def test_the_archive_hides_the_erased_at_once_and_then_loses_every_copy(storage):
    order = event("till", "purchase", "order", user_id="ada-7", order_id="o1")
    theirs = [event("ada-7", "view", "a"), order]
    import_(storage, event("bo", "view", "b"), *theirs)
    import_(storage, event("bo", "view", "c"), *theirs)  # spares
    send(storage, event("page-3", "purchase", "order", order_id="o1"), now(), from_page=True)
    send(storage, event("ada-7", "purchase", "said", order_id="o2"), now(), from_page=True)
    import_(storage, event("ada-7", "view", "undone"))
    undo_import(storage, 3)  # retired
    before = now()
    erase(storage, "ada-7")
    assert archived(storage) == ["b", "c"]
    assert len(object_traces(storage, "ada-7", "archive")) == 5

    expire(storage, now())
    assert all_traces(storage, "ada-7") == object_traces(storage, "page-3", "archive") == []
    undo_import(storage, 1)
    assert archived(storage) == ["c"]

    def comes_back_and_goes_again(trace):
        assert archived(storage) == ["c"]
        assert all_traces(storage, trace)
        expire(storage, now() + SECOND)
        assert all_traces(storage, trace) == all_traces(storage, "ada-7") == []

    new_browser = event("pc-1", "view", "d"), event("pc-1", "view", "e", user_id="ada-7")
    import_(storage, *theirs, *new_browser)
    comes_back_and_goes_again("pc-1")
    import_(storage, new_browser[0])  # with nothing to tell whose it is
    comes_back_and_goes_again("pc-1")
    send(storage, event("ada-7", "view", "drained-late"), before)
    comes_back_and_goes_again("drained-late")

    send(storage, event("ada-7", "view", "later"), now())
    expire(storage, now() + DAY)
    assert archived(storage) == ["c", "later"]


def test_a_reader_keeps_its_files_until_it_is_done(storage):
    import_(storage, event("ada-7", "view", "a"), event("bo", "view", "b"))
    with Archive(storage).reading():
        events = Archive(storage).scan()
        erase(storage, "ada-7")
        expire(storage, now())
        expire(storage, now())
        assert len(events.collect()) == 2
    expire(storage, now())
    assert all_traces(storage, "ada-7") == []


def test_no_machine_keeps_a_byte_of_an_erased_person(tmp_path, cluster_env):
    with (
        storage_at(tmp_path / "a", cluster_env) as api,
        storage_at(tmp_path / "b", cluster_env) as worker,
    ):
        import_(worker, event("ada-7", "view", "a"), event("bo", "view", "b"))
        send(worker, event("pc-1", "view", "c", user_id="ada-7"), now())
        assert person.erase(api, "ada-7").browser_ids == ["pc-1"]
        expire(worker, now())
        assert traces(api.settings.data, "ada-7")
        api.tidy()
        worker.tidy()
        for text in ("ada-7", "pc-1"):
            assert all_traces(api, text) == traces(worker.settings.data, text) == []
        assert archived(api) == ["b"]


def test_replaced_parts_that_could_not_be_deleted_go_in_the_next_round(storage, monkeypatch):
    import_(storage, event("ada-7", "view", "a"), event("bo", "view", "b"))
    erase(storage, "ada-7")

    def refuse(keys):
        if list(keys):
            raise StorageUnavailable("The objects are down.")

    with monkeypatch.context() as patch, pytest.raises(StorageUnavailable):
        patch.setattr(storage.objects, "delete", refuse)
        expire(storage, now())
    assert object_traces(storage, "ada-7")
    expire(storage, now())
    assert all_traces(storage, "ada-7") == []


@IN_A_FOLDER
def test_a_part_that_was_retired_by_a_clock_a_year_ahead_is_purged_too(storage, monkeypatch):
    import_(storage, event("ada-7", "view", "a"))
    import_(storage, event("bo", "view", "b"))
    with monkeypatch.context() as patch:
        patch.setattr(archive, "now", lambda: now() + 365 * DAY)
        undo_import(storage, 1)
    erase(storage, "ada-7")
    expire(storage, now())
    assert all_traces(storage, "ada-7") == []


@IN_A_FOLDER
def test_with_nothing_due_the_task_loads_no_numeric_library(storage):
    import_(storage, event("ada", "view", "a"), event("bo", "view", "b"))
    erase(storage, "ada")
    expire(storage, now())
    send(storage, event("ada", "view", "later"), now())
    code = """if True:
        import sys
        from intently.clock import now
        from intently.offline.worker.expiry import expire
        from intently.settings import Settings
        from intently.storage.storage import Storage
        expire(Storage(Settings(data=sys.argv[1], retention_days=30)), now())
        print(*{"polars", "numba", "numpy"} & sys.modules.keys())"""
    command = [sys.executable, "-c", code, storage.settings.data]
    assert subprocess.check_output(command, text=True) == "\n"


@pytest.fixture
def month(storage, storage_env):
    with storage_at(storage.settings.data, storage_env, retention_days=30) as same_shop:
        yield same_shop


def test_retention_deletes_old_events_and_is_no_collapse(storage, month):
    import_(storage, *(event(f"v{n}", "view", f"old-{n}") for n in range(9)), days_ago=100)
    import_(storage, event("v", "view", "recent"), days_ago=20)
    import_(storage, event("v", "view", "new"), event("w", "view", "new"))
    train_and_publish(storage, silent)
    expire(storage, now() + 999 * DAY)
    assert len(archived(storage)) == 12

    expire(month, now())
    assert archived(storage) == ["new", "new", "recent"]
    assert train_and_publish(month, silent)[1].counts["events"] == 3
    expire(month, now() + 11 * DAY)
    assert object_traces(storage, "recent", "archive") == []
    undo_import(storage, 3)  # a loss that retention does not explain
    with pytest.raises(UserError, match="it has 0 events, and the current one has 2"):
        train_and_publish(month, silent)


@IN_A_FOLDER
def test_the_last_persons_erasure_still_gets_a_new_snapshot(storage):
    import_(storage, event("ada-7", "view", "a"))
    train_and_publish(storage, silent)
    erase(storage, "ada-7")
    expire(storage, now())
    assert train_if_due(storage, now() + DAY)
    snapshot, _ = train_and_publish(storage, silent)
    assert object_traces(storage, "ada-7", f"snapshots/{snapshot}") == []


def test_no_snapshot_keeps_an_erased_person_beyond_a_month_whatever_the_schedule(
    tmp_path, storage_env
):
    first, _ = install(tmp_path, storage_env), install(tmp_path, storage_env)
    with storage_at(tmp_path, storage_env, train_hours=0) as storage:
        snapshots, jobs = Snapshots(storage), Jobs(storage)
        snapshots.promote(first)
        assert not train_if_due(storage, now() + 99 * DAY)
        erase(storage, "customer-17")
        spec = ReplaySpec(protocol="given-n", strategies=["knn:view"], n=[3], draws=1)
        replayed = replay(spec, storage.settings, storage=storage)
        assert replayed.result.data.events == len(EVENTS) - 19
        assert not train_if_due(storage, now() + 20 * DAY)
        job = jobs.get(train_if_due(storage, now() + 21 * DAY + HOUR))
        request = TrainingRequest.model_validate_json(job.request)
        latest, _ = train_and_publish(
            storage, silent, force=request.force, rollbacks=request.rollbacks
        )
        jobs.cancel(job.id)
        assert not train_if_due(storage, now() + 99 * DAY)

        expire(storage, now() + 28 * DAY)
        assert (len(snapshots.ids()), snapshots.current()) == (3, latest)
        expire(storage, now() + 29 * DAY + HOUR)
        assert snapshots.ids() == [latest]
        assert all_traces(storage, "customer-17") == []


def test_a_snapshots_month_begins_when_it_is_replaced_unless_it_holds_the_erased(storage):
    ages = {"a": 400, "b": 300, "c": 0}
    with storage.database.writing() as connection:
        for name, days in ages.items():
            insert_snapshot(connection, StoredSnapshot(name, now() - days * DAY, 0, Origin()))
        Current(id="c").save(connection)
    expire(storage, now() + 28 * DAY)
    assert Snapshots(storage).ids() == ["b", "c"]
    made_long_ago = Erasure(storage.pseudonyms("ada"), now(), made=now() - 30 * DAY)
    erasures.add_erasures(storage, [made_long_ago])
    expire(storage, now())
    assert Snapshots(storage).ids() == ["c"]


def test_jobs_expire_with_their_uploads_and_results(storage, tmp_path):
    def folder(name):
        (tmp_path / name).mkdir()
        (tmp_path / name / name).write_text("ada-7")
        return tmp_path / name

    jobs = Jobs(storage)
    jobs.add("replay", "{}")
    jobs.add("replay", "{}", folder("upload.csv"))
    jobs.finish(done := jobs.claim(), folder("report.html"))
    jobs.release(done)
    expire(storage, now() + 28 * DAY)
    assert len(object_traces(storage, "ada-7")) == 2
    expire(storage, now() + 29 * DAY + HOUR)
    assert all_traces(storage, "ada-7") == jobs.latest("replay") == []


@IN_A_FOLDER
def test_an_erasure_brings_the_next_training_forward_but_undoes_no_rollback(storage):
    first, _ = install(storage.settings.data), install(storage.settings.data)
    snapshots, jobs, soon = Snapshots(storage), Jobs(storage), now() + HOUR
    assert not train_if_due(storage, soon)
    erase(storage, "customer-17")
    assert not train_if_due(storage, now() + SECOND)
    snapshots.promote(first)
    assert not train_if_due(storage, soon)
    snapshots.promote(snapshots.ids()[-1])
    jobs.cancel(job := train_if_due(storage, soon))
    assert not TrainingRequest.model_validate_json(jobs.get(job).request).force
    train_and_publish(storage, silent)
    assert not train_if_due(storage, now() + 2 * HOUR)
