import asyncio
import threading
from itertools import count

import polars as pl
import pytest
import redis

from intently.app.jobs.job import CASES
from intently.cli.terminal import open_storage
from intently.clock import now
from intently.core.errors import UserError
from intently.core.events import Event
from intently.core.profile.entries import to_write
from intently.offline import backup as backing_up
from intently.offline.archive.archive import Archive
from intently.offline.archive.draining import drain
from intently.offline.backup import back_up
from intently.offline.ingest.importing import import_files
from intently.offline.replay.erasing import erase_from_replays
from intently.offline.restore import restore
from intently.settings import load_settings
from intently.storage.database.erasures import erase, read_erasures
from intently.storage.database.jobs import Jobs
from intently.storage.database.keys import load_keys, retire_key, rotate_key
from intently.storage.database.schema import metadata
from intently.upgrade.folder import upgrade
from tests.formats.opening import copy_of, lists_of
from tests.support.command import intently
from tests.support.dying import die_in
from tests.support.servers import api_server, wait_for
from tests.support.shop import event
from tests.support.small_shop import install, write_files
from tests.support.storage import storage_at

QUERIES = [
    {"user_id": "customer-4"},
    {"user_id": "ada", "visitor_id": "phone", "session_id": "s"},
    {"visitor_id": "phone", "placement": "recently_viewed"},
    {"placement": "similar", "item_ids": ["mug-1"]},
]


def archived(storage):
    return Archive(storage).scan().drop("position").collect()


def rows_of(storage):
    with storage.database.reading() as connection:
        return {
            name: sorted(map(repr, connection.execute(table.select())))
            for name, table in metadata.tables.items()
            if name not in ("leases", "state")
        }


def add_result(storage, text):
    jobs = Jobs(storage)
    jobs.add("training", "{}")
    with storage.scratch() as folder:
        (folder / "result.json").write_text(text)
        jobs.finish(job := jobs.claim(), folder)
    jobs.release(job)
    return jobs.get(job.id)


@pytest.fixture
def new_env(storage_env, request):
    """Empty storage of the same form, with the same Redis."""
    if not storage_env:
        return {}
    return storage_env | {
        "INTENTLY_DATABASE_URL": request.getfixturevalue("postgres").new_database(),
        "INTENTLY_STORAGE_URL": request.getfixturevalue("s3").new_prefix(),
    }


@pytest.fixture
def shop(tmp_path):
    with storage_at(tmp_path / "data") as storage:
        import_files(storage, [write_files(tmp_path / "files")[0]], None)
        yield storage


def test_a_backup_made_under_traffic_restores_the_same_lists_and_archive(
    tmp_path, storage, storage_env, new_env
):
    data, copy, restored = storage.settings.data, tmp_path / "copy", tmp_path / "restored"
    install(data, storage_env)
    acknowledged, stop = [], threading.Event()

    def traffic():
        for number in count():
            api.track(event(f"crowd-{number % 7}", "view", "bag-0", event_id=str(number)))
            acknowledged.append(str(number))
            if number % (2 if number < 30 else 8) == 0:  # so that files are merged meanwhile
                drain(storage)
            if stop.wait(0.05 if number > 30 else 0):
                return

    with api_server(data, env=storage_env) as api:
        api.patch("/v1/items/mug-0", json={"available": False}).raise_for_status()
        job = api.post("/v1/trainings").json()["id"]
        sender = threading.Thread(target=traffic)
        sender.start()
        try:
            wait_for(lambda: len(acknowledged) > 30)
            api.track(
                event("phone", "view", "hat-3", session_id="s"),
                event("phone", "cart", "hat-4", session_id="s", user_id="ada"),
                event("never-trained", "view", "hat-5"),
            )
            before = set(acknowledged)
            intently("backup", copy, "--data", data, env=storage_env)
            assert sender.is_alive()
        finally:
            stop.set()
            sender.join()
        erased = [
            {"user_id": one, "placement": "recently_viewed"}
            for one in ("customer-17", "never-trained")  # the snapshot holds the first
        ]
        assert all(api.ids(**query) for query in erased)
        for query in erased:
            api.delete(f"/v1/visitors/{query['user_id']}").raise_for_status()
        lists = [api.ids(**query) for query in QUERIES]
    drain(storage)
    if url := storage_env.get("INTENTLY_REDIS_URL"):
        with redis.from_url(url) as lost:
            lost.flushall()

    storage.objects.evict(["erasures"])
    latest = storage.objects.local("erasures")
    intently("restore", copy, "--erasures", latest, "--data", restored, env=new_env)
    with storage_at(restored, new_env) as again:
        assert lists_of(again, QUERIES + erased, now()) == [*lists, [], []]
        assert lists[2] == ["hat-3"]
        assert Jobs(again).get(job).status == "failed"
        drain(again)
        original, found = archived(storage), archived(again)
    assert found["key"].is_unique().all()
    assert set(found.rows()) <= set(original.rows())
    lost = original.join(found, on="key", how="anti")["event_id"]
    assert set(lost) <= set(acknowledged) - before


def test_a_shop_moves_to_postgresql_and_s3_and_back(tmp_path, cluster_env):
    data = copy_of("format-1", tmp_path / "data")
    intently("backup", tmp_path / "first", "--data", data)
    with storage_at(data) as folder:
        then = read_erasures(folder).records[-1].made
        lists, keys = lists_of(folder, QUERIES, then), load_keys(folder)

    def move(backup, to, env):
        intently("restore", backup, "--no-later-erasures", "--data", tmp_path / to, env=env)
        return storage_at(tmp_path / to, env)

    with move(tmp_path / "first", "replica", cluster_env), storage_at(tmp_path / "first") as first:
        cluster = storage_at(tmp_path / "other-replica", cluster_env)
        assert rows_of(cluster) == rows_of(first)
    with cluster:
        assert (lists_of(cluster, QUERIES, then), load_keys(cluster)) == (lists, keys)
        assert not (tmp_path / "replica/keys.json").exists()
        # New rows are numbered after the copied ones.
        job = add_result(cluster, "a result")
        erase(cluster, {"someone": 1})
        erase_from_replays(cluster)
        back_up(cluster, tmp_path / "second")
        with move(tmp_path / "second", "home", {}) as home:
            assert rows_of(home) == rows_of(cluster)
            assert lists_of(home, QUERIES, then) == lists
            assert Jobs(home).result(job, "result.json").read_text() == "a result"


def test_those_who_were_erased_since_are_out_of_saved_replays(tmp_path):
    def people(storage):
        (replay,) = Jobs(storage).latest("replay")
        return set(pl.read_parquet(Jobs(storage).result(replay, CASES))["visitor_id"])

    with open_storage(load_settings(data=copy_of("format-1", tmp_path / "data"))) as storage:
        back_up(storage, tmp_path / "copy")
        erase(storage, {"customer-5": now()})
        found = restore(tmp_path / "copy", tmp_path / "new", tmp_path / "data/erasures", upgrade)
        with storage_at(tmp_path / "new") as restored:
            assert (people(storage) - people(restored), found.later_erasures) == ({"customer-5"}, 1)


def test_a_result_that_is_deleted_during_a_backup_is_left_out_whole(shop, tmp_path, monkeypatch):
    job, named_objects = add_result(shop, "a result"), backing_up.named_objects

    def after_the_deletion(*arguments):
        Jobs(shop).delete(job)
        Jobs(shop).delete_unneeded()
        return named_objects(*arguments)

    monkeypatch.setattr(backing_up, "named_objects", after_the_deletion)
    back_up(shop, tmp_path / "copy")
    with storage_at(tmp_path / "copy") as copy:
        assert Jobs(copy).get(job.id) is None


@pytest.mark.parametrize("place", ["_refill", "copy_tables"])
def test_a_restore_that_was_killed_runs_again(shop, tmp_path, storage_env, place):
    back_up(shop, tmp_path / "copy")
    (new := tmp_path / "new").mkdir()
    urls = {name.removeprefix("INTENTLY_").lower(): url for name, url in storage_env.items()}
    (new / "intently.toml").write_text("".join(f'{name} = "{url}"\n' for name, url in urls.items()))
    arguments = tmp_path / "copy", new, None, upgrade
    die_in(f"intently.offline.restore:{place}", restore, *arguments)
    assert restore(*arguments).events == len(archived(shop))
    with storage_at(new) as restored:
        assert restored.database.is_sqlite != bool(storage_env)
        assert archived(restored).equals(archived(shop))
    with pytest.raises(UserError, match="is not empty"):
        restore(*arguments)


def test_a_restore_overwrites_no_database_and_no_objects(shop, tmp_path, cluster_env, postgres, s3):
    back_up(shop, tmp_path / "copy")
    with storage_at(tmp_path / "cluster", cluster_env) as other:
        keys = other.objects.keys("")
        command = "restore", tmp_path / "copy", "--no-later-erasures", "--data", tmp_path / "new"
        for changed, cause in (
            ({"INTENTLY_STORAGE_URL": s3.new_prefix()}, "holds a shop"),
            ({"INTENTLY_DATABASE_URL": postgres.new_database()}, "storage_url is not empty"),
        ):
            assert cause in intently(*command, env=cluster_env | changed, status=2).stderr
        assert other.objects.keys("") == keys


def test_a_mistake_changes_nothing(shop, tmp_path):
    data, copy, restored = shop.settings.data, tmp_path / "copy", tmp_path / "restored"
    assert "is no data folder" in intently("backup", copy, "--data", restored, status=2).stderr
    with pytest.raises(UserError, match="inside the data folder"):
        back_up(shop, data / "copy")
    back_up(shop, copy)
    with pytest.raises(UserError, match="is not empty"):
        back_up(shop, copy)
    with pytest.raises(UserError, match="is not empty"):
        restore(copy, data, None, upgrade)
    assert "--erasures" in intently("restore", copy, "--data", restored, status=2).stderr

    with storage_at(tmp_path / "other") as other:
        erase(other, {"someone": 1})
    with pytest.raises(UserError, match="another shop's erasures"):
        restore(copy, restored, tmp_path / "other" / "erasures", upgrade)
    assert not any(restored.iterdir())
    assert restore(copy, restored, data / "erasures", upgrade).events == len(archived(shop))

    next((copy / "archive").glob("*.parquet")).write_bytes(b"cut")
    with pytest.raises(UserError, match="missing or altered"):
        restore(copy, tmp_path / "third", None, upgrade)
    (copy / "backup.json").unlink()
    with pytest.raises(UserError, match="no whole backup"):
        restore(copy, tmp_path / "third", None, upgrade)

    next((data / "archive").glob("*.parquet")).unlink()
    with pytest.raises(UserError, match="is missing"):
        back_up(shop, tmp_path / "fourth")
    assert not any((tmp_path / "fourth").iterdir())


def test_a_key_that_was_retired_since_the_backup_stays_retired(shop, tmp_path):
    leaked = load_keys(shop).secret
    back_up(shop, tmp_path / "copy")
    rotate_key(shop, "secret")
    retire_key(shop, "secret")
    restore(tmp_path / "copy", tmp_path / "restored", shop.settings.data / "erasures", upgrade)
    with storage_at(tmp_path / "restored") as restored:
        assert leaked not in load_keys(restored) == load_keys(shop)


def test_a_new_database_does_not_overwrite_the_recovery_copy_of_a_lost_ones_keys(shop):
    load_keys(shop)
    shop.close()
    data = shop.settings.data
    before = (data / "keys.json").read_bytes()
    (data / "intently.db").unlink()
    intently("keys", "--data", data, status=2)
    assert (data / "keys.json").read_bytes() == before


def test_an_event_that_a_restore_lost_can_be_sent_again(tmp_path, redis_url, monkeypatch):
    def send(storage):
        async def exchange():
            store = storage.live(patient=True)
            await store.exchange([to_write(view.record(now()))])
            await store.close()

        asyncio.run(exchange())
        return drain(storage)

    monkeypatch.setenv("INTENTLY_REDIS_URL", redis_url)
    view = Event(**event("v", "view", "x", event_id=1))
    with storage_at(tmp_path / "data") as storage:
        back_up(storage, tmp_path / "copy")
        assert send(storage) == 1
    restore(tmp_path / "copy", tmp_path / "restored", None, upgrade)
    with storage_at(tmp_path / "restored") as restored:
        assert send(restored) == 1
