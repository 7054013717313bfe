import asyncio

import pytest

from intently.core.events import Event
from intently.core.profile.entries import to_write
from intently.offline.archive import draining
from intently.offline.archive.archive import MERGED_AT_ONCE, Archive
from intently.offline.archive.draining import drain
from intently.offline.ingest.importing import import_files
from intently.offline.progress import silent
from intently.settings import Settings
from intently.storage.live import open_store
from tests.support.shop import START, event


@pytest.fixture
def settings(tmp_path, store_env):
    return Settings(data=tmp_path, redis_url=store_env.get("INTENTLY_REDIS_URL"))


def with_store(settings, call):
    async def run():
        store = open_store(settings)
        result = await call(store)
        await store.close()
        return result

    return asyncio.run(run())


def send(settings, *events):
    writes = [to_write(Event(**one).record(START)) for one in events]
    with_store(settings, lambda store: store.exchange(writes))


def archived(settings):
    return Archive(settings.data / "archive").scan().sort("position").collect()


def test_events_reach_the_archive_whole_and_in_order_and_leave_the_stream(settings):
    bought = event("v", "purchase", "007", user_id="c", order_id="1", price=2, quantity=3)
    send(settings, event("c", "search", "Red Hat"), bought)
    assert (drain(settings), drain(settings)) == (2, 0)
    search, purchase = archived(settings).to_dicts()
    assert (search["value"], search["timestamp"]) == ("Red Hat", START)
    assert purchase.items() >= bought.items()
    assert with_store(settings, lambda store: store.backlog(100)).records == []


@pytest.mark.parametrize("archived_first", [False, True])
def test_a_crash_on_either_side_of_the_commit_loses_and_doubles_nothing(
    settings, monkeypatch, archived_first
):
    def crash(*arguments, archive=draining._archive):
        if archived_first:
            archive(*arguments)
        raise KeyboardInterrupt

    send(settings, *(event(f"v{n}", "view", str(n)) for n in range(50)))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(draining, "_archive", crash)
        drain(settings)
    send(settings, event("v0", "view", "50"))
    drain(settings)
    assert sorted(map(int, archived(settings)["item_id"])) == list(range(51))


def test_small_files_are_merged(settings):
    for number in range(MERGED_AT_ONCE + 1):
        send(settings, event("v", "view", str(number)))
        drain(settings)
    assert len(Archive(settings.data / "archive").manifest().files) == 2
    assert list(map(int, archived(settings)["item_id"])) == list(range(MERGED_AT_ONCE + 1))


def test_an_order_in_both_an_import_and_the_stream_counts_once_and_outlives_an_undo(settings):
    log = settings.data / "orders.csv"
    log.write_text("timestamp,visitor_id,type,item_id,order_id\n2024-01-01,v,purchase,x,1\n")
    import_files(settings, [log], None, silent)
    send(settings, event("v", "purchase", "x", order_id="1"))
    assert (drain(settings), len(archived(settings))) == (0, 1)
    with Archive(settings.data / "archive").writing() as change:
        assert change.undo(1) == 0
    assert archived(settings)["timestamp"].to_list() == [START]


def test_an_order_that_a_page_reported_gives_way_to_the_shops_own(settings):
    said = Event(**event("browser", "purchase", "x", order_id="1")).record(START, client=1)
    with_store(settings, lambda store: store.exchange([to_write(said)]))
    drain(settings)
    assert archived(settings)["visitor_id"].to_list() == ["browser"]
    log = settings.data / "orders.csv"
    log.write_text("timestamp,visitor_id,type,item_id,order_id\n2024-01-01,ann,purchase,x,1\n")
    import_files(settings, [log], None, silent)
    assert archived(settings)["visitor_id"].to_list() == ["ann"]
