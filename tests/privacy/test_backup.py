import asyncio
import threading
from contextlib import closing
from itertools import count

import pytest
import redis

from intently.app.service import Service
from intently.clock import now
from intently.core.erasures import Erasures
from intently.core.errors import UserError
from intently.core.events import Event
from intently.core.profile.entries import to_write
from intently.core.query import Query
from intently.offline.archive.archive import Archive
from intently.offline.archive.draining import drain
from intently.offline.backup import back_up
from intently.offline.ingest.importing import import_files
from intently.offline.restore import restore
from intently.settings import Settings
from intently.storage.database.jobs import Jobs
from intently.storage.database.keys import load_keys, retire_key, rotate_key
from intently.storage.live import open_store
from tests.support.command import intently
from tests.support.servers import api_server, wait_for
from tests.support.shop import event
from tests.support.small_shop import install, write_files

ASKS = [
    {"user_id": "customer-4"},
    {"user_id": "ada", "visitor_id": "phone", "session_id": "s"},
    {"visitor_id": "phone", "placement": "recently_viewed"},
    {"placement": "similar", "item_ids": ["mug-1"]},
]


def archived(data):
    return Archive(data / "archive").scan().collect()


async def lists_of(settings, asks):
    service = Service(settings)
    replies = [await service.engine.recommend(Query(**ask), now()) for ask in asks]
    await service.close()
    return [[item["item_id"] for item in reply["items"]] for reply in replies]


def test_a_backup_made_under_traffic_restores_the_same_lists_and_archive(tmp_path, store_env):
    data, copy, restored = tmp_path / "data", tmp_path / "copy", tmp_path / "restored"
    url = store_env.get("INTENTLY_REDIS_URL")
    install(data)
    acknowledged, stop = [], threading.Event()

    def traffic():
        for number in count():
            api.track(event(f"crowd-{number % 7}", "view", "bag-0", event_id=str(number)))
            acknowledged.append(str(number))
            if number % (2 if number < 30 else 8) == 0:  # so that files are merged meanwhile
                drain(Settings(data=data, redis_url=url))
            if stop.wait(0.05 if number > 30 else 0):
                return

    with api_server(data, env=store_env) as api:
        api.patch("/v1/items/mug-0", json={"available": False}).raise_for_status()
        job = api.post("/v1/trainings").json()["id"]
        sender = threading.Thread(target=traffic)
        sender.start()
        try:
            wait_for(lambda: len(acknowledged) > 30)
            api.track(
                event("phone", "view", "hat-3", session_id="s"),
                event("phone", "cart", "hat-4", session_id="s", user_id="ada"),
                event("gone", "view", "hat-5"),
                event("never-trained", "view", "hat-5"),
            )
            before, lists = set(acknowledged), [api.ids(**ask) for ask in ASKS]
            intently("backup", copy, "--data", data, env=store_env)
            assert sender.is_alive()
        finally:
            stop.set()
            sender.join()
    with closing(Erasures(Settings(data=data))) as erasures:
        erasures.erase({"gone": now(), "never-trained": now()})
    drain(Settings(data=data, redis_url=url))
    if url:
        with redis.from_url(url) as lost:
            lost.flushall()

    intently("restore", copy, "--erasures", data / "erasures", "--data", restored, env=store_env)
    settings = Settings(data=restored, redis_url=url)
    erased = [{"user_id": one, "placement": "recently_viewed"} for one in ("gone", "never-trained")]
    assert asyncio.run(lists_of(settings, ASKS + erased)) == [*lists, [], []]
    assert lists[2] == ["hat-3"]
    with closing(Jobs(settings)) as jobs:
        assert jobs.status(job) == "failed"
    drain(settings)
    original, found = archived(data).drop("position"), archived(restored).drop("position")
    assert found["key"].is_unique().all()
    assert set(found.rows()) <= set(original.rows())
    lost = original.join(found, on="key", how="anti")["event_id"]
    assert set(lost) <= set(acknowledged) - before


def test_a_mistake_changes_nothing(tmp_path):
    data, copy, restored = tmp_path / "data", tmp_path / "copy", tmp_path / "restored"
    settings = Settings(data=data)
    with pytest.raises(UserError, match="is no data folder"):
        back_up(settings, copy)
    import_files(settings, [write_files(tmp_path / "files")[0]], None)
    with closing(Jobs(settings)) as jobs:
        jobs.results(done := jobs.add("replay", "{}")).mkdir()
        (jobs.results(done) / "report.html").write_text("a report")
        jobs.end(done, "done")
    with pytest.raises(UserError, match="inside the data folder"):
        back_up(settings, data / "copy")
    back_up(settings, copy)
    with pytest.raises(UserError, match="is not empty"):
        back_up(settings, copy)
    with pytest.raises(UserError, match="is not empty"):
        restore(copy, data, None)
    assert "--erasures" in intently("restore", copy, "--data", restored, status=2).stderr

    Erasures(Settings(data=tmp_path / "other")).close()
    with pytest.raises(UserError, match=r"another pseudonyms\.json"):
        restore(copy, restored, tmp_path / "other" / "erasures")
    assert restore(copy, restored, None).events == len(archived(data))
    assert (restored / "jobs" / "results" / done / "report.html").read_text() == "a report"

    next((copy / "archive").glob("*.parquet")).write_bytes(b"cut")
    with pytest.raises(UserError, match="missing or altered"):
        restore(copy, tmp_path / "third", None)
    (copy / "backup.json").unlink()
    with pytest.raises(UserError, match="no whole backup"):
        restore(copy, tmp_path / "third", None)


def test_a_key_that_was_retired_since_the_backup_stays_retired(tmp_path):
    settings = Settings(data=tmp_path / "data")
    import_files(settings, [write_files(tmp_path / "files")[0]], None)
    leaked = load_keys(settings).secret
    back_up(settings, tmp_path / "copy")
    rotate_key(settings, "secret")
    retire_key(settings, "secret")
    restore(tmp_path / "copy", tmp_path / "restored", settings.data / "erasures")
    assert leaked not in load_keys(Settings(data=tmp_path / "restored"))


def test_an_event_that_a_restore_lost_can_be_sent_again(tmp_path, redis_url, monkeypatch):
    def send(settings):
        async def exchange():
            store = open_store(settings, patient=True)
            await store.exchange([to_write(view.record(now()))])
            await store.close()

        asyncio.run(exchange())
        return drain(settings)

    monkeypatch.setenv("INTENTLY_REDIS_URL", redis_url)
    settings, view = Settings(data=tmp_path / "data"), Event(**event("v", "view", "x", event_id=1))
    import_files(settings, [write_files(tmp_path / "files")[0]], None)
    back_up(settings, tmp_path / "copy")
    assert send(settings) == 1
    restore(tmp_path / "copy", tmp_path / "restored", None)
    assert send(Settings(data=tmp_path / "restored")) == 1
