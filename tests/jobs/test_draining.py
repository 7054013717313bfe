import asyncio

import obstore
import pytest

from intently.core.events import Event
from intently.core.profile.entries import to_write
from intently.offline.archive import draining
from intently.offline.archive.archive import MERGED_AT_ONCE, Archive
from intently.offline.archive.draining import drain
from intently.offline.ingest.importing import import_files
from intently.offline.progress import silent
from tests.support.shop import START, event
from tests.support.storage import storage_at


def with_store(storage, call):
    async def run():
        store = storage.live()
        result = await call(store)
        await store.close()
        return result

    return asyncio.run(run())


def send(storage, *events):
    writes = [to_write(Event(**one).record(START)) for one in events]
    with_store(storage, lambda store: store.exchange(writes))


def archived(storage):
    return Archive(storage).scan().sort("position").collect()


def test_events_reach_the_archive_whole_and_in_order_and_leave_the_stream(storage):
    bought = event("v", "purchase", "007", user_id="c", order_id="1", price=2, quantity=3)
    send(storage, event("c", "search", "Red Hat"), bought)
    assert (drain(storage), drain(storage)) == (2, 0)
    search, purchase = archived(storage).to_dicts()
    assert (search["value"], search["timestamp"]) == ("Red Hat", START)
    assert purchase.items() >= bought.items()
    assert with_store(storage, lambda store: store.backlog(100)).records == []


@pytest.mark.parametrize("archived_first", [False, True])
def test_a_crash_on_either_side_of_the_commit_loses_and_doubles_nothing(
    storage, monkeypatch, archived_first
):
    def crash(*arguments, archive=draining._archive):
        if archived_first:
            archive(*arguments)
        raise KeyboardInterrupt

    send(storage, *(event(f"v{n}", "view", str(n)) for n in range(50)))
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(draining, "_archive", crash)
        drain(storage)
    send(storage, event("v0", "view", "50"))
    drain(storage)
    assert sorted(map(int, archived(storage)["item_id"])) == list(range(51))


def test_small_files_are_merged(storage):
    for number in range(MERGED_AT_ONCE + 1):
        send(storage, event("v", "view", str(number)))
        drain(storage)
    assert len(Archive(storage).manifest().files) == 2
    assert list(map(int, archived(storage)["item_id"])) == list(range(MERGED_AT_ONCE + 1))


def test_an_order_in_both_an_import_and_the_stream_counts_once_and_outlives_an_undo(
    storage, tmp_path
):
    log = tmp_path / "orders.csv"
    log.write_text("timestamp,visitor_id,type,item_id,order_id\n2024-01-01,v,purchase,x,1\n")
    import_files(storage, [log], None, silent)
    send(storage, event("v", "purchase", "x", order_id="1"))
    assert (drain(storage), len(archived(storage))) == (0, 1)
    with Archive(storage).writing() as change:
        assert change.undo(1) == 0
    assert archived(storage)["timestamp"].to_list() == [START]


def test_an_order_that_a_page_reported_gives_way_to_the_shops_own(storage, tmp_path):
    said = Event(**event("browser", "purchase", "x", order_id="1")).record(START, client=1)
    with_store(storage, lambda store: store.exchange([to_write(said)]))
    drain(storage)
    assert archived(storage)["visitor_id"].to_list() == ["browser"]
    log = tmp_path / "orders.csv"
    log.write_text("timestamp,visitor_id,type,item_id,order_id\n2024-01-01,ann,purchase,x,1\n")
    import_files(storage, [log], None, silent)
    assert archived(storage)["visitor_id"].to_list() == ["ann"]


def test_a_worker_fetches_each_part_once_and_not_for_each_drain(tmp_path, cluster_env, monkeypatch):
    fetched, get = [], obstore.get
    monkeypatch.setattr(obstore, "get", lambda store, key: fetched.append(key) or get(store, key))
    for number, machine in enumerate("aaabbab"):
        with storage_at(tmp_path / machine, cluster_env) as storage:  # each round opens it anew
            send(storage, event("v", "view", str(number)))
            drain(storage)
            storage.tidy()
    parts = [key for key in fetched if key.startswith("archive/")]
    assert len(parts) == len(set(parts)) == 6  # all but the last, by the machine that lacked it
