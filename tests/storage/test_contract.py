"""The database, the leases and the objects behave alike in both forms."""

import os
import pickle
import pkgutil
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib import import_module

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from intently.core.errors import UserError
from intently.storage import database
from intently.storage.database import leases
from intently.storage.database.jobs import Tasks
from intently.storage.database.leases import Leases
from intently.storage.database.schema import metadata
from intently.storage.errors import OtherShop, StorageUnavailable
from tests.support.servers import free_port
from tests.support.storage import storage_at


@pytest.fixture
def replica(tmp_path, storage, storage_env):
    """The same shop in another process. With the three URLs, it shares no disk."""
    with storage_at(tmp_path / ("other" if storage_env else "data"), storage_env) as other:
        yield other


@pytest.fixture
def hasty(monkeypatch):
    monkeypatch.setattr(leases, "BEAT_SECONDS", 0.05)


def put(storage, key, content):
    with storage.scratch() as folder:
        (folder / "draft").write_bytes(content)
        storage.objects.put(key, folder / "draft")


def test_the_migrations_make_the_tables_that_the_code_declares(storage):
    for module in pkgutil.iter_modules(database.__path__):
        import_module(f"{database.__name__}.{module.name}")
    with storage.database.reading() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_database_of_a_later_release_is_refused(storage, storage_env):
    with storage.database.writing() as connection:
        connection.execute(sa.text("UPDATE alembic_version SET version_num = '99'"))
    with pytest.raises(UserError, match="later release"):
        storage_at(storage.settings.data, storage_env)


def test_processes_that_start_together_make_one_shop(tmp_path, storage_env):
    program = "from intently.storage.storage import *; print(Storage(Settings()).identity.id)"
    env = {**os.environ, **storage_env, "INTENTLY_DATA": str(tmp_path / "data")}
    started = [
        subprocess.Popen([sys.executable, "-c", program], env=env, stdout=subprocess.PIPE)
        for _ in range(3)
    ]
    ids = {one.communicate()[0] for one in started}
    assert (len(ids), [one.returncode for one in started]) == (1, [0, 0, 0])


def test_writers_of_one_value_take_turns_and_a_failed_one_changes_nothing(storage, replica):
    def count(one):
        with Tasks.changing(one.database) as tasks:
            tasks.feed += "x"

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(count, [storage, replica] * 10))
    with pytest.raises(KeyError), Tasks.changing(storage.database) as tasks:
        tasks.feed = ""
        raise KeyError
    found = Tasks.read(replica.database)
    assert (found.feed, found.version) == ("x" * 20, 20)


def test_a_lease_lasts_while_its_holder_lives_and_no_longer(storage, replica, hasty):
    holder = Leases(storage.database)
    assert holder.take("job:1")
    for _ in range(2 * leases.MISSED_BEATS):
        replica.leases.reap()
        time.sleep(leases.BEAT_SECONDS)
    assert not replica.leases.take("job:1")
    assert replica.leases.held("job") == {"job:1"}
    holder._closed.set()  # as when its process dies: no more beats, and no release
    with replica.leases.hold("job:1"):
        assert not storage.leases.take("job:1")
    assert storage.leases.held("job") == set()


def test_time_in_which_the_database_takes_no_writes_ends_no_lease(storage, replica, hasty):
    def refuse_writes(_connection, _cursor, statement, *_):
        if statement.startswith(("INSERT", "DELETE")):
            raise StorageUnavailable("The disk is full.")

    with storage.database.writing() as connection:  # a holder that cannot beat
        connection.execute(leases.leases.insert().values(name="job:1", holder="other", beat=0))
    sa.event.listen(replica.database.engine, "before_cursor_execute", refuse_writes)
    for _ in range(2 * leases.MISSED_BEATS):
        with suppress(StorageUnavailable):
            replica.leases.reap()
        time.sleep(leases.BEAT_SECONDS)
    sa.event.remove(replica.database.engine, "before_cursor_execute", refuse_writes)
    replica.leases.reap()
    assert replica.leases.held("job") == {"job:1"}


def test_a_fresh_read_replaces_this_machines_copy_of_an_object(storage, replica):
    put(storage, "copy", b"old")
    assert replica.objects.local("copy").read_bytes() == b"old"
    put(storage, "copy", b"new")
    assert replica.objects.local("copy", fresh=True).read_bytes() == b"new"
    storage.objects.delete(["copy"])
    assert not replica.objects.local("copy", fresh=True).exists()


def test_an_object_is_read_and_deleted_from_any_process(storage, replica):
    put(storage, "jobs/work/1/a b%.csv", b"one")
    put(storage, "jobs-other/2", b"two")
    assert replica.objects.keys("jobs") == ["jobs/work/1/a b%.csv"]
    assert (copy := replica.objects.local("jobs/work/1/a b%.csv")).read_bytes() == b"one"
    assert not replica.objects.local("jobs/none").exists()
    storage.objects.delete(["jobs/work/1/a b%.csv", "jobs/none"])
    replica.tidy()
    assert (replica.objects.keys("jobs"), copy.exists()) == ([], False)
    assert replica.objects.local("jobs-other/2").read_bytes() == b"two"


def test_only_a_dead_processs_scratch_files_are_deleted(storage):
    with storage.scratch() as folder:
        (left := folder.with_name("of-a-killed-import")).mkdir()
        storage.tidy()
        assert (folder.exists(), left.exists()) == (True, False)


def test_objects_belong_to_one_shop(tmp_path, storage):
    put(storage, "archive/part", b"")
    theirs = storage.settings.storage_url or storage.settings.data.as_uri()
    with (
        storage_at(tmp_path / "new", storage_url=theirs) as new,
        pytest.raises(OtherShop, match="another shop's"),
    ):
        new.objects.keys("archive")
    moved = storage.settings.model_copy(update={"storage_url": (tmp_path / "empty").as_uri()})
    with type(storage)(moved) as lost, pytest.raises(OtherShop, match="are not here"):
        lost.objects.keys("archive")


def test_a_deleted_data_folder_takes_no_write_and_no_child_makes_it_again(tmp_path):
    with storage_at(tmp_path / "data") as storage:
        for_child = pickle.dumps(storage)
        shutil.rmtree(tmp_path / "data")
        for use in (lambda: storage.leases.take("x"), lambda: pickle.loads(for_child)):
            with pytest.raises(StorageUnavailable, match="deleted"):
                use()
    assert not (tmp_path / "data").exists()


def test_a_server_that_is_down_is_named_without_its_address(tmp_path, s3, monkeypatch):
    closed = f"127.0.0.1:{free_port()}"
    with pytest.raises(StorageUnavailable, match=r"^PostgreSQL cannot be reached\.$"):
        storage_at(tmp_path, database_url=f"postgresql://shop:hidden@{closed}/shop")
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://{closed}")
    with (
        storage_at(tmp_path, storage_url="s3://shops/x") as storage,
        pytest.raises(StorageUnavailable, match="S3 cannot be reached") as refusal,
    ):
        storage.objects.keys("archive")
    assert closed not in str(refusal.value)
