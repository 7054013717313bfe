"""The upgrade from format 1.

`format-1-ranker.tar.xz` was made by the first release, from a simulated shop on Redis:
- `data` has a trained ranker, a held rollback, a refused training, a catalog feed, an erasure of
  `gone`, two guests with the `user_id` 0, and a queued replay with an upload;
- `redis.json` has the commands that fill a Redis as the release left it;
- `backup` was made just before the last two events;
- `lists.json` has queries, and the lists that the release gave for `data` and for `backup`.
"""

import fcntl
import json
import shutil
import sqlite3
import subprocess
import tarfile
from contextlib import closing

import polars as pl
import pytest
import redis

from intently.app.console.checks import latest_checks
from intently.app.jobs.job import CASES, ReplayRequest
from intently.cli.terminal import open_storage
from intently.core.errors import UserError
from intently.offline.archive.archive import Archive
from intently.offline.archive.draining import drain
from intently.offline.worker.outdated import train_if_outdated
from intently.settings import load_settings
from intently.storage.database.erasures import read_erasures
from intently.storage.database.jobs import Jobs, Tasks
from intently.storage.database.keys import load_keys
from intently.storage.database.schema import metadata
from intently.storage.database.snapshots import list_snapshots
from intently.storage.snapshots import Snapshots
from intently.upgrade.folder import upgrade
from tests.formats.opening import HERE, copy_of, lists_of
from tests.support.command import COMMAND, intently
from tests.support.dying import die_in
from tests.support.storage import storage_at
from tests.support.traces import traces


@pytest.fixture
def ranked(tmp_path, redis_url):
    with tarfile.open(HERE / "format-1-ranker.tar.xz") as packed:
        packed.extractall(tmp_path, filter="data")
    with redis.from_url(redis_url) as client:
        for command in json.loads((tmp_path / "redis.json").read_bytes()):
            client.execute_command(*(part.encode("latin-1") for part in command))
    return load_settings(data=tmp_path / "data", redis_url=redis_url)


@pytest.fixture
def old(tmp_path):
    return load_settings(data=copy_of("format-1", tmp_path / "data"))


def assert_the_lists_are_the_releases(storage, folder, part):
    expected = json.loads((folder / "lists.json").read_bytes())
    lists = lists_of(storage, expected["queries"], expected[part]["time"])
    for query, found, released in zip(
        expected["queries"], lists, expected[part]["lists"], strict=True
    ):
        if query.get("strategy", "auto") != "auto" or query.get("placement") == "recently_viewed":
            assert found == released, query
        else:  # ours to improve, but from the same models and profile
            assert len(found) == len(released), query
            assert len(set(found) & set(released)) >= len(released) * 0.4, query


def files_of(data):
    return {path: path.read_bytes() for path in data.rglob("*") if path.is_file()}


def content_of(settings):
    """Its files' names and its tables' sizes."""
    with open_storage(settings) as storage, storage.database.reading() as connection:
        rows = {
            name: len(connection.execute(table.select()).all())
            for name, table in metadata.tables.items()
            if name not in ("leases", "state")
        }
        results = [job.results for job in Jobs(storage).latest("replay")]
    names = [str(path.relative_to(settings.data)) for path in files_of(settings.data)]
    for folder in results:  # its name is random
        names = [name.replace(folder, "results") for name in names]
    return sorted(names), rows


def test_a_snapshot_and_a_redis_of_the_release_serve_and_its_ranker_gives_way(ranked, tmp_path):
    with open_storage(ranked) as storage:
        assert_the_lists_are_the_releases(storage, tmp_path, "data")
        snapshots = Snapshots(storage)
        assert snapshots.load(snapshots.current()).models.ranker is None
        check = snapshots.manifest(snapshots.current()).auto
        assert (check.uses, bool(check.missing_features)) == ("blend", True)
        assert not train_if_outdated(storage)  # the shop has rolled back, which holds
        snapshots.promote(list_snapshots(storage)[0][-1].id)
        assert train_if_outdated(storage)
        assert drain(storage) == 2


def test_the_rollback_the_refusal_the_feeds_mark_and_the_upload_are_kept(ranked):
    mark = (ranked.data / "feed/last-read").read_text()
    with open_storage(ranked) as storage:
        (first, second), current = list_snapshots(storage)
        assert (current.id, current.held, first.events, second.events) == (
            *(first.id, True),
            *(5000, 5005),
        )
        assert first.origin.missed(read_erasures(storage))
        assert latest_checks(storage).snapshot is None
        assert Tasks.read(storage.database).feed == mark
        jobs = Jobs(storage)
        jobs.delete_unneeded()
        (upload,) = ReplayRequest.model_validate_json((job := jobs.claim()).request).events
        assert len(pl.read_csv(jobs.upload(job, upload.file))) == 1500


def test_guests_lose_their_placeholder(ranked):
    with open_storage(ranked) as storage:
        guests = Archive(storage).scan().filter(pl.col("visitor_id").str.starts_with("guest"))
        assert guests.collect()["user_id"].to_list() == [None, None]


def test_a_backup_of_the_release_restores_into_each_form(ranked, tmp_path, storage_env):
    upgrade(ranked)
    with open_storage(ranked) as storage:
        drain(storage)  # its Redis is now marked, and what the backup lacks is lost
    before, new = files_of(tmp_path / "backup"), tmp_path / "new"
    latest = ranked.data / "erasures"
    intently("restore", tmp_path / "backup", "--erasures", latest, "--data", new, env=storage_env)
    with storage_at(new, storage_env) as storage:
        assert_the_lists_are_the_releases(storage, tmp_path, "backup")
        assert list_snapshots(storage).pointer.held
        assert load_keys(storage).secret == "made-up-secret"
        assert storage.settings.catalog_feed
    assert files_of(tmp_path / "backup") == before


def test_what_the_old_files_held_of_people_is_gone(old):
    assert traces(old.data, "nobody")  # in a retired part
    (old.data / "archive/9-killed.parquet").write_bytes(b"")
    with open_storage(old) as storage:
        manifest, erasures = Archive(storage).manifest(), read_erasures(storage)
        assert storage.objects.keys("archive") == sorted(f"archive/{x}" for x in manifest.listed)
        assert (manifest.purged.erasures, erasures.version) == (1, 2)
        # The sweep deletes a part that has left the manifest only if its number is lower.
        assert all(int(name.split("-")[0]) < manifest.version for name in manifest.listed)
        (replay,) = Jobs(storage).latest("replay")
        people = set(pl.read_parquet(Jobs(storage).result(replay, CASES))["visitor_id"])
        assert "customer-5" in people
        assert not {"customer-3", "customer-4"} & people
    assert not {"earnings.db", "served.db"} & {path.name for path in old.data.iterdir()}
    assert "catalog.db" not in traces(old.data, "Mug 1")


def test_what_the_release_would_open_first_tells_it_to_stop(old):
    upgrade(old)
    with open_storage(old) as storage:
        drain(storage)  # it sweeps the archive
    for name in ("catalog.db", "jobs.db"):
        with closing(sqlite3.connect(old.data / name)) as database:
            assert database.execute("PRAGMA user_version").fetchone() == (2,)
    for name in ("keys.json", "pseudonyms.json"):
        assert json.loads((old.data / name).read_bytes())["format"] == 2
    assert (old.data / "archive/manifest.json").is_dir()


@pytest.mark.parametrize(
    ("place", "call"),
    [
        ("intently.upgrade.convert:fill", 1),
        ("intently.upgrade.convert:_jobs", 1),
        ("intently.upgrade.convert:credit", 1),
        ("intently.upgrade.folder:sync", 1),
        ("intently.upgrade.folder:sync", 2),
        ("intently.upgrade.folder:_delete", 3),
        ("intently.upgrade.archive:clear_placeholders", 1),
        ("intently.upgrade.folder:sync", 3),
    ],
)
def test_an_upgrade_that_was_killed_runs_again(old, tmp_path, place, call):
    die_in(place, upgrade, old, call=call)
    assert (old.data / "following.json").exists()  # the release keeps out meanwhile
    whole = load_settings(data=copy_of("format-1", tmp_path / "whole"))
    assert content_of(old) == content_of(whole)


def test_processes_that_start_together_upgrade_once(old, tmp_path):
    command, pipes = [*COMMAND, "keys", "--data", old.data], subprocess.PIPE
    started = [subprocess.Popen(command, stdout=pipes, stderr=pipes, text=True) for _ in range(3)]
    printed = [process.communicate() for process in started]
    assert all("made-up-secret" in keys for keys, _ in printed), printed
    assert sum("Upgraded" in notes for _, notes in printed) == 1


def test_a_release_that_is_still_running_keeps_its_folder(old):
    with closing(sqlite3.connect(old.data / "jobs.db")) as idle_worker:
        idle_worker.execute("SELECT * FROM jobs").fetchall()
        assert "is still using" in intently("keys", "--data", old.data, status=2).stderr
    with (old.data / "importing.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with pytest.raises(UserError, match="is still using"):
            upgrade(old)
    assert not (old.data / "following.json").exists()
    assert upgrade(old)


@pytest.mark.parametrize("name", ["archive/manifest.json", "keys.json", "erasures", "earnings.db"])
def test_a_damaged_folder_is_left_as_it_was(old, name):
    (old.data / name).write_bytes(b"damaged" * 100)
    before = files_of(old.data)
    with pytest.raises(UserError, match="damaged"):
        upgrade(old)
    assert files_of(old.data) == before


@pytest.mark.parametrize(
    ("name", "url"),
    [("database_url", "postgresql://127.0.0.1:1/shop"), ("storage_url", "file://{}/objects")],
)
def test_an_old_folder_is_not_left_behind_for_other_storage(old, tmp_path, name, url):
    with pytest.raises(UserError, match="`intently backup` without them"):
        open_storage(load_settings(data=old.data, **{name: url.format(tmp_path)}))


def test_a_followers_folder_is_refused(old):
    (old.data / "following.json").write_text('{"format": 1}')
    with pytest.raises(UserError, match="was a follower's folder"):
        open_storage(old)


def test_a_folder_that_mixes_formats_or_has_lost_its_database_is_refused(old):
    upgrade(old)
    (old.data / "intently.db").rename(aside := old.data.parent / "aside")
    with pytest.raises(UserError, match="has lost its database"):
        open_storage(old)
    aside.rename(old.data / "intently.db")
    (old.data / "archive/manifest.json").rmdir()
    shutil.copy(HERE / "format-1/archive/manifest.json", old.data / "archive")
    with pytest.raises(UserError, match="holds both"):
        open_storage(old)
